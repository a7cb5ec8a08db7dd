import { useState } from "preact/hooks";
import { area, capital, percent, rough, span, whole } from "../parts/format";
import { Choice } from "../parts/forms";
import { Badge, Card, Empty, Facts, Provisional, Table, Waiting } from "../parts/layout";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { Estimate, Figures, Step } from "../station/types";
import { useSurvey } from "../surveys/context";
import { AvailabilityCard } from "./AvailabilityCard";
import { DensityCard } from "./DensityCard";
import { ExportCard } from "./ExportCard";
import { PublicationCard } from "./PublicationCard";
import { ReviewsCard } from "./ReviewsCard";
import { TrendCard } from "./TrendCard";

export function ResultsPage() {
  const { survey, path, count } = useSurvey();
  const mayOperate = useMayOperate();
  const resource = useResource<Estimate>(count.frames ? `${path}/estimate` : null, {
    topics: [...ANIMAL_TOPICS, "flight"],
  });
  const [species, setSpecies] = useState("");
  const estimate = resource.data;
  if (!estimate)
    return <main>{count.frames ? <Waiting on={resource} /> : <Empty title="No frames, so no results yet" />}</main>;
  const figures = estimate.species.find((one) => one.species === species) ?? estimate.total;
  // A survey that names no species is not about those that the model knows and nobody saw.
  const listed = estimate.species.filter((one) => survey.species.length || one.steps.some(({ total }) => total));
  const names = listed.map((one) => one.species!);
  const classes = (species ? [figures] : listed).flatMap((one) =>
    (one.classes ?? []).map(({ name, count, population }) => [
      `${capital(one.species!)}, ${name}`,
      whole(count),
      whole(population.estimate),
      span(population) ?? "–",
    ]),
  );
  const drawn = estimate.reviews.rounds > 0;
  const standing = <Provisional when={estimate.provisional} final={survey.finalised_at} />;
  const reviews = <ReviewsCard key="reviews" estimate={estimate} species={species} />;
  const picker = listed.length > 1 && (
    <Choice
      label="Species"
      value={species}
      options={[["", "All species"], ...names.map((name) => [name, capital(name)])]}
      onChange={setSpecies}
    />
  );
  return (
    <main class="sheet">
      <div class="columns">
        <Card title="Estimate" beside={picker}>
          <Headline estimate={estimate} figures={figures} />
          {!species && listed.length > 1 && (
            <Table
              columns={["Species", "#Count", "#Estimate", "#95% interval"]}
              rows={listed.map((one) => [
                capital(one.species!),
                whole(one.count),
                whole(one.population.estimate),
                one.none_found ? "none found" : (span(one.population) ?? "–"),
              ])}
            />
          )}
          {classes.length > 0 && <Table columns={["Class", "#Count", "#Estimate", "#95% interval"]} rows={classes} />}
          {estimate.notes.length > 0 && (
            <ul class="caveats">
              {estimate.notes.map((note) => (
                <li>{note}</li>
              ))}
            </ul>
          )}
        </Card>
        {!drawn && reviews}
        <Card title="From the count to the estimate" beside={standing}>
          <Steps steps={figures.steps} provisional={estimate.provisional} drawn={drawn} />
          <p class="note">
            The screener is the quick model that searches each picture first. It passes on windows, the parts that may
            hold an animal, and audits, parts chosen at random that show what it overlooks.
          </p>
        </Card>
        {drawn && reviews}
        <ExportCard provisional={estimate.provisional} species={names} />
        {figures.strata.length > 1 && (
          <Card title="Strata" wide beside={standing}>
            <Table
              columns={["Stratum", "#On searched ground", "#Animals in sight per km²", "#Estimate", "#95% interval"]}
              rows={figures.strata.map((one) => [
                one.name,
                whole(one.corrected_count),
                one.density_per_km2 == null ? "–" : rough(one.density_per_km2),
                whole(one.population.estimate),
                span(one.population) ?? "–",
              ])}
            />
          </Card>
        )}
        <DensityCard species={species} />
        <TrendCard species={species} />
        <AvailabilityCard all={estimate.species} />
        {mayOperate && <PublicationCard species={names} />}
      </div>
    </main>
  );
}

function Headline({
  estimate: { provisional, effort, finalised_at },
  figures,
}: {
  estimate: Estimate;
  figures: Figures;
}) {
  const { population, density_per_km2 } = figures;
  return (
    <>
      <p class="headline estimate">
        <strong class={provisional ? "figure provisional" : "figure"}>{whole(population.estimate)}</strong>
        <span>
          {population.low != null && population.low === population.high ? (
            "Searched in full"
          ) : span(population) ? (
            <>
              95% interval <b>{span(population)}</b>
            </>
          ) : figures.none_found ? (
            "None found, which does not prove it absent"
          ) : (
            "No interval"
          )}
        </span>
        <Provisional when={provisional} final={finalised_at} />
        {finalised_at && !provisional && <Badge kind="confirmed">Finalised</Badge>}
      </p>
      <Facts
        of={[
          ["Standard error", !!population.se && rough(population.se)],
          ["Animals in sight per km²", density_per_km2 != null && rough(density_per_km2)],
          ["Searched", effort.searched_km2 > 0 && area(effort.searched_km2)],
          ["Of the area", effort.has_area && percent(effort.coverage)],
        ]}
      />
    </>
  );
}

/** A waterfall: each bar runs from the total before its step to the total after it. */
function Steps({ steps, provisional, drawn }: { steps: Step[]; provisional: boolean; drawn: boolean }) {
  const most = Math.max(1, ...steps.map(({ total }) => total));
  const row = (label: string, text: string, from: number, to: number, kind: string) => (
    <li class={kind}>
      <span>{label}</span>
      <b>{text}</b>
      <div>
        <i style={{ marginLeft: percentOf(Math.min(from, to), most), width: percentOf(Math.abs(to - from), most) }} />
      </div>
    </li>
  );
  const signed = (change: number, measured?: boolean) =>
    Math.abs(change) < 0.05
      ? drawn && measured
        ? "0"
        : "not measured"
      : change.toLocaleString("en", { signDisplay: "always", maximumFractionDigits: 1 }).replace("-", "−");
  const [first, last] = [steps[0], steps.at(-1)!];
  return (
    <ol class="steps">
      {row(first.label, whole(first.total), 0, first.total, "whole")}
      {steps
        .slice(1)
        .map(({ label, change, total, measured }) =>
          row(label, signed(change, measured), total - change, total, change < 0 ? "less" : "more"),
        )}
      {row("Estimate", whole(last.total), 0, last.total, provisional ? "whole provisional" : "whole")}
    </ol>
  );
}

const percentOf = (part: number, most: number) => `${(99.5 * Math.max(part, 0)) / most}%`;
