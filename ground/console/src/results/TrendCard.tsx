import { COLOURS } from "../map/leaflet";
import { day, percent, sentence, span, whole } from "../parts/format";
import { Card, Provisional, Table, Waiting } from "../parts/layout";
import { withQuery } from "../station/api";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import type { Change, Interval, Point, Trend } from "../station/types";
import { useSurvey } from "../surveys/context";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [540, 200, 64, 24, 12, 28];

export function TrendCard({ species }: { species: string }) {
  const { survey, path } = useSurvey();
  const trend = useResource<Trend>(withQuery(`${path}/trend`, { species }), { topics: ANIMAL_TOPICS });
  const { points = [], changes = [] } = trend.data ?? {};
  // Like is compared with like, so the animals out of sight are shown only if every survey allows for them.
  const ofPopulation = changes.every((one) => one.of_population);
  const figure = (point: Point) => (ofPopulation ? point.population : point.in_sight);
  const latest = changes.find(({ after }) => after.survey_id === survey.id);
  return (
    <Card title="Trend">
      {!trend.data ? (
        <Waiting on={trend} />
      ) : points.length < 2 ? (
        <p class="note">A trend appears when another survey of the same kind covers the same area.</p>
      ) : (
        <>
          <Chart points={points.filter((point) => point.time)} figure={figure} />
          {latest && <p>{latest.change ? describe(latest.change) : sentence(latest.note ?? "")}</p>}
          <Table
            columns={["Survey", "Flown", ofPopulation ? "#Estimate" : "#In sight", "#95% interval"]}
            rows={points.map((point) => [
              <>
                <a href={`#/surveys/${point.survey_id}/results`}>{point.name}</a>{" "}
                <Provisional when={point.provisional} />
              </>,
              point.time && day(point.time),
              whole(figure(point).estimate),
              span(figure(point)) ?? "–",
            ])}
          />
        </>
      )}
    </Card>
  );
}

function describe({ ratio, ratio_low, ratio_high, detected, detectable_decline }: Change) {
  const signed = (value: number) => `${value < 1 ? "−" : "+"}${percent(Math.abs(value - 1))}`;
  const size = `${signed(ratio)} since the survey before (${signed(ratio_low)} to ${signed(ratio_high)})`;
  return detected
    ? `${size}.`
    : `${size}, which may be chance. A fall of ${percent(detectable_decline)} would have shown.`;
}

function Chart({ points, figure }: { points: Point[]; figure: (point: Point) => Interval }) {
  if (!points.length) return null;
  const times = points.map((point) => Date.parse(point.time!));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const most = Math.max(2, ...points.map((point) => figure(point).high ?? figure(point).estimate));
  const tick = 10 ** Math.floor(Math.log10(most / 2));
  const top = 2 * tick * Math.ceil(most / 2 / tick);
  const x = (time: number) =>
    LEFT + 12 + (WIDTH - LEFT - RIGHT - 12) * (last > first ? (time - first) / (last - first) : 0.5);
  const y = (value: number) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * value) / top;
  return (
    <svg
      class="chart"
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      role="img"
      aria-label="The estimates of the table below, over time"
    >
      {[0, top / 2, top].map((value) => (
        <>
          <line x1={LEFT} x2={WIDTH} y1={y(value)} y2={y(value)} class="rule" />
          <text x={LEFT - 8} y={y(value) + 4} text-anchor="end">
            {whole(value)}
          </text>
        </>
      ))}
      <text x={LEFT} y={HEIGHT - 6}>
        {day(first)}
      </text>
      <text x={WIDTH} y={HEIGHT - 6} text-anchor="end">
        {day(last)}
      </text>
      <polyline points={points.map((point, n) => `${x(times[n])},${y(figure(point).estimate)}`).join(" ")} />
      {points.map((point, n) => {
        const { estimate, low, high } = figure(point);
        return (
          <>
            <line x1={x(times[n])} x2={x(times[n])} y1={y(low ?? estimate)} y2={y(high ?? estimate)} />
            <circle
              cx={x(times[n])}
              cy={y(estimate)}
              r={5.5}
              fill={point.provisional ? COLOURS.white : COLOURS.accent}
            />
          </>
        );
      })}
    </svg>
  );
}
