import { Chart } from "../parts/Chart";
import { area, day, percent, sentence, span, whole } from "../parts/format";
import { Card, Provisional, Table, Waiting } from "../parts/layout";
import { withQuery } from "../station/api";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import type { Comparison, Point, Trend } from "../station/types";
import { useSurvey } from "../surveys/context";

export function TrendCard({ species }: { species: string }) {
  const { survey, path } = useSurvey();
  const trend = useResource<Trend>(withQuery(`${path}/trend`, { species }), { topics: ANIMAL_TOPICS });
  const { points = [], changes = [], left_out = [] } = trend.data ?? {};
  // Like is compared with like, so the animals out of sight are shown only if every survey allows for them.
  const ofPopulation = changes.every((one) => one.of_population);
  const figure = (point: Point) => (ofPopulation ? point.population : point.in_sight);
  const latest = changes.find(({ after }) => after.survey_id === survey.id);
  const isAlike = changes.every((one) => one.shared_ground > 0.95 && !one.species_left_out.length);
  const plotted = points.flatMap((point) =>
    point.time
      ? { ...figure(point), at: Date.parse(point.time), value: figure(point).estimate, hollow: point.provisional }
      : [],
  );
  const ends = [...new Set([plotted[0], plotted[plotted.length - 1]])];
  return (
    <Card title="Trend" beside={<a href="#/programme">All sites and years</a>}>
      {!trend.data ? (
        <Waiting on={trend} />
      ) : points.length < 2 ? (
        <p class="note">A trend appears when another survey of the same kind covers the same area.</p>
      ) : (
        <>
          {isAlike && plotted.length > 1 && (
            <Chart
              label="The estimates of the table below, over time"
              points={plotted}
              ticks={ends.map(({ at }) => [at, day(at)])}
            />
          )}
          {latest && <p>{describe(latest)}</p>}
          <Table
            columns={["Survey", "Flown", "#Ground", ofPopulation ? "#Estimate" : "#In sight", "#95% interval"]}
            rows={points.map((point) => [
              <>
                <a href={`#/surveys/${point.survey_id}/results`}>{point.name}</a>{" "}
                <Provisional when={point.provisional} />
              </>,
              point.time && day(point.time),
              area(point.area_km2),
              whole(figure(point).estimate),
              span(figure(point)) ?? "–",
            ])}
          />
        </>
      )}
      {left_out.map(({ survey_id, name, reason }) => (
        <p class="note">
          <a href={`#/surveys/${survey_id}/results`}>{name}</a> is left out. {sentence(reason)}
        </p>
      ))}
    </Card>
  );
}

function describe({ change, note, before, after, of_population, shared_ground, species_left_out }: Comparison) {
  const [from, to] = [before, after].map((point) =>
    whole((of_population ? point.population : point.in_sight).estimate),
  );
  const limits = [
    shared_ground < 0.995 && `on the ${percent(shared_ground)} of their ground that both surveys share`,
    species_left_out.length && `without ${species_left_out.join(", ")}, which only one of them counts`,
  ].filter(Boolean);
  const basis = limits.length ? ` That is ${from} and then ${to}, ${limits.join(", and ")}.` : "";
  if (!change) return sentence(note ?? "") + basis.replace("That is", "They had");
  const signed = (value: number) => `${value < 0.995 ? "−" : "+"}${percent(Math.abs(value - 1))}`;
  const size = `${signed(change.ratio)} since the survey before (${signed(change.ratio_low)} to ${signed(change.ratio_high)})`;
  return change.detected
    ? `${size}.${basis} This is more than the error of counting, but numbers in sight also vary from day to day.`
    : `${size}, which may be chance.${basis} A fall of ${percent(change.detectable_decline)} would have shown.`;
}
