import type { ComponentChildren } from "preact";
import { capital, plural, whole } from "../parts/format";
import { Card, Provisional, Table } from "../parts/layout";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import type { ClassCount } from "../station/types";
import { useSurvey } from "./context";
import { LookedFor } from "./LookedFor";

export function CountCard({ isMosaic, children }: { isMosaic?: boolean; children?: ComponentChildren }) {
  const { count, survey, path } = useSurvey();
  const classes = useResource<Record<string, ClassCount>>(survey.classes.length ? `${path}/counts/classes` : null, {
    topics: ANIMAL_TOPICS,
  }).data;
  const found = Object.entries(count.species).filter(([, tally]) => tally.count || tally.rejected);
  return (
    <Card title="Count" beside={<Provisional when={count.provisional} final={survey.finalised_at} />}>
      <p class="headline">
        <strong class={count.provisional ? "figure provisional" : "figure"}>{whole(count.total)}</strong>
        from {count.gaps > 0 && `${whole(count.frames - count.gaps)} of `}
        {isMosaic && !count.gaps ? "the orthomosaic" : plural(count.frames, isMosaic ? "piece" : "frame")}
      </p>
      <Table
        columns={["Species", "#Count", "#Confirmed"]}
        rows={found.map(([name, tally]) => [capital(name), whole(tally.count), whole(tally.confirmed)])}
      />
      {classes && (
        <Table
          columns={["Class", "#Count", "#Given by a person"]}
          rows={Object.entries(classes).flatMap(([species, { counts, given, unclassed }]) => [
            ...Object.keys(counts).map((name) => [
              `${capital(species)}, ${name}`,
              whole(counts[name]),
              whole(given[name]),
            ]),
            ...(unclassed ? [[`${capital(species)}, no class yet`, whole(unclassed), ""]] : []),
          ])}
        />
      )}
      <LookedFor />
      {count.caveats.length > 0 && (
        <ul class="caveats">
          {count.caveats.map((caveat) => (
            <li>{capital(caveat)}</li>
          ))}
        </ul>
      )}
      {count.gaps > 0 && (
        <details>
          <summary>Why frames were not searched</summary>
          <Table columns={["Frame", "Cause"]} rows={count.first_gaps.map(({ name, reason }) => [name, reason])} />
        </details>
      )}
      {children}
    </Card>
  );
}
