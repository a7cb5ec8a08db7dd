import { useState } from "preact/hooks";
import { percent, whole } from "../parts/format";
import { Choice } from "../parts/forms";
import { Card, Facts, Table } from "../parts/layout";
import { AnimalDialog } from "../review/AnimalDialog";
import type { QueueSizes } from "../review/queues";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import type { Agreement, Estimate } from "../station/types";
import { useSurvey } from "../surveys/context";
import { DrawButton, USUAL_PRECISION, useNeeded } from "./DrawButton";

const PRECISIONS = ["0.2", "0.1", "0.05"];

export function ReviewsCard({ estimate: { reviews }, species }: { estimate: Estimate; species: string }) {
  const { path, mayChange } = useSurvey();
  const [precision, setPrecision] = useState(USUAL_PRECISION);
  const [openId, setOpenId] = useState<string>();
  const live = { topics: ANIMAL_TOPICS };
  const needed = useNeeded(precision, species);
  const sizes = useResource<QueueSizes>(mayChange ? `${path}/queues` : null, live).data;
  const agreements = useResource<Agreement[]>(`${path}/agreement`, live).data ?? [];
  const faint = reviews.faint_reviewed;
  const waiting = sizes ? sizes.drawn_animals + sizes.drawn_windows : 0;
  return (
    <Card title="Reviews">
      <Facts
        of={[
          ["Counted animals reviewed", whole(reviews.animals_reviewed)],
          ["Faint ones reviewed", faint > 0 && `${whole(faint)}, with ${whole(reviews.faint_confirmed)} confirmed`],
          ["Unmarked animals added", whole(reviews.animals_added - reviews.faint_confirmed)],
          ["Windows searched", whole(reviews.windows_searched)],
        ]}
      />
      {mayChange && (
        <>
          <p class="note">
            A random sample of animals and windows gives the interval for those in sight.{" "}
            {needed?.done ? <strong>{needed.advice}</strong> : needed?.advice}
          </p>
          <div class="row">
            {waiting ? (
              <a
                class="button primary"
                href={`#${path}/review/${sizes!.drawn_animals ? "drawn_animals" : "drawn_windows"}`}
              >
                Review the {whole(waiting)} drawn
              </a>
            ) : (
              <DrawButton needed={needed} species={species || undefined} />
            )}
            <Choice
              label="Precision"
              value={precision}
              options={PRECISIONS.map((share) => [share, `Aim for ±${percent(Number(share))}`])}
              onChange={setPrecision}
            />
          </div>
        </>
      )}
      <Table
        columns={["Blind reviews", "#Animals", "#Agreed", "#Kappa"]}
        rows={agreements.map(({ operators, animals, agreed, kappa }) => [
          operators.join(" and "),
          whole(animals),
          `${((100 * agreed) / animals).toFixed(1)}%`,
          kappa?.toFixed(2) ?? "–",
        ])}
      />
      {agreements.some((one) => one.first_disputed.length) && (
        <details>
          <summary>Where they differ</summary>
          <div class="row">
            {[...new Set(agreements.flatMap((one) => one.first_disputed))].map((id, n) => (
              <button onClick={() => setOpenId(id)}>Animal {n + 1}</button>
            ))}
          </div>
        </details>
      )}
      {openId && <AnimalDialog animalId={openId} onClose={() => setOpenId(undefined)} />}
    </Card>
  );
}
