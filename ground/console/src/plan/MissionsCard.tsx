import type { Features } from "../map/layers";
import { percent, plural, rough, sentence, whole } from "../parts/format";
import { Card, Facts, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { API, call, withQuery } from "../station/api";
import type { PlanView } from "../station/types";
import { useSurvey } from "../surveys/context";
import type { Choices } from "./ChoicesCard";

const linesOf = ({ features }: Features) => features.filter(({ properties }) => properties.line);
const endsOf = (area: Features) =>
  linesOf(area)
    .flatMap(({ geometry }) => (geometry as GeoJSON.LineString).coordinates.flat())
    .map((deg) => deg.toFixed(6))
    .join();

export function MissionsCard({ plan, choices, area }: { plan: PlanView; choices: Choices; area: Features }) {
  const { path, mayChange } = useSurvey();
  const { summary } = plan;
  const isAdopted = endsOf(area) === endsOf(plan.area as unknown as Features);

  function adopt() {
    const held = linesOf(area).length;
    if (held && !confirm(`This replaces the survey's ${plural(held, "planned line")}.`)) return;
    attempt(() => call("PUT", `${path}/area`, new Blob([JSON.stringify(plan.area)])));
  }

  const over = summary.follows_terrain ? "the terrain" : "take-off";
  const precision = summary.expected.map((one) => `±${percent(one.precision)} of ${whole(one.animals)}`).join(", ");
  return (
    <Card title="Missions">
      <Facts
        of={[
          ["Height", `${rough(summary.height_m)} m over ${over}`],
          ["Resolution", `${summary.cm_per_px.toFixed(1)} cm a pixel`],
          ["Lines", `${whole(summary.lines)}, with ${plural(summary.frames, "picture")}`],
          ["Flight", `${rough(summary.distance_km)} km in ${plural(Math.round(summary.flight_minutes), "minute")}`],
          ["Batteries", whole(summary.batteries)],
          ["Precision", precision && `${precision} animals`],
        ]}
      />
      <Table
        columns={["Mission", "#Minutes", "Take off at"]}
        rows={summary.missions.map(({ minutes, take_off }, n) => [
          n + 1,
          whole(minutes),
          take_off.map((deg) => deg.toFixed(5)).join(", "),
        ])}
      />
      {summary.warnings.map((warning) => (
        <p class="caution">{sentence(warning)}</p>
      ))}
      <p class="note">No mission written by Skycount has been flown. Check every waypoint in your flight app first.</p>
      <div class="row">
        <a class="button primary" href={withQuery(`${API}${path}/plan/missions`, choices)} download>
          Download the missions
        </a>
        {mayChange && (
          <button disabled={isAdopted} onClick={adopt}>
            {isAdopted ? "These are the survey's lines" : "Keep as the survey's lines"}
          </button>
        )}
      </div>
    </Card>
  );
}
