import * as L from "leaflet";
import { useState } from "preact/hooks";
import { AREA_STYLE, dot, Shapes, type Features } from "../map/layers";
import { asText, COLOURS, useLayers, useMapEvents } from "../map/leaflet";
import { Legend, MapView, useMap, type Key } from "../map/MapView";
import { Fault } from "../parts/forms";
import { Empty } from "../parts/layout";
import { Ground } from "../results/DensityCard";
import { withQuery } from "../station/api";
import { useResource } from "../station/resource";
import type { LatLon, PlanView } from "../station/types";
import { useSurvey } from "../surveys/context";
import { ChoicesCard, withLabels, type Choices } from "./ChoicesCard";
import { MissionsCard } from "./MissionsCard";

const MISSION_COLOURS = [COLOURS.track, "#b3410b"];
const LEGEND: Key[] = [
  ["line", MISSION_COLOURS[0], "Route"],
  ["line", MISSION_COLOURS[1], "Every second battery"],
  ["dot", COLOURS.confirmed, "Take-off"],
];

export function PlanPage() {
  const { path } = useSurvey();
  const area = useResource<Features>(`${path}/area`, { topics: ["survey"] }).data;
  const [choices, setChoices] = useState<Choices>({ aircraft: "mavic-3e" });
  const [placing, setPlacing] = useState(false);
  const plan = useResource<PlanView>(area?.features.length ? withQuery(`${path}/plan`, choices) : null, {
    topics: ["survey", "frames"],
  });

  function placeTakeOff([lat, lon]: LatLon) {
    if (placing) setChoices({ ...choices, take_off_lat: lat.toFixed(6), take_off_lon: lon.toFixed(6) });
    setPlacing(false);
  }

  if (area?.features.length === 0) {
    return (
      <main>
        <Empty title="A plan needs an area">
          <p>The lines are laid over the ground that the survey is about.</p>
          <a class="button primary" href={`#${path}/setup`}>
            Draw or upload the area
          </a>
        </Empty>
      </main>
    );
  }
  return (
    <main class="live plan">
      <MapView label="Map of the plan">
        <Ground />
        <Shapes name="area" of={area} style={({ line }) => (line ? { stroke: false } : AREA_STYLE)} />
        <Routes plan={plan.data} onClick={placeTakeOff} />
        {plan.data && <Legend keys={LEGEND.filter((_, n) => n !== 1 || plan.data!.routes.length > 1)} />}
      </MapView>
      <aside tabIndex={0} aria-label="Choices and missions">
        <ChoicesCard choices={choices} onChange={setChoices} placing={placing} onPlacing={setPlacing} />
        <Fault text={withLabels(plan.error)} />
        {plan.data && area && <MissionsCard plan={plan.data} choices={choices} area={area} />}
      </aside>
    </main>
  );
}

function Routes({ plan, onClick }: { plan?: PlanView; onClick: (at: LatLon) => void }) {
  const { map, follower } = useMap();
  function draw() {
    const routes = plan?.routes.map((route) => route.map(follower.place)) ?? [];
    const takeOffs = plan?.summary.missions.map(({ take_off }) => follower.place(take_off)) ?? [];
    follower.include("plan", [...routes.flat(), ...takeOffs]);
    return [
      ...routes.flatMap((route, n) => [
        L.polyline(route, { color: COLOURS.white, weight: 4.5, opacity: 0.8, interactive: false }),
        L.polyline(route, { color: MISSION_COLOURS[n % 2], weight: 2, interactive: false }),
      ]),
      ...takeOffs.map((at, n) => dot(at, COLOURS.confirmed, 7).bindTooltip(asText(`Mission ${n + 1} takes off here`))),
    ];
  }
  useLayers(map, draw, [plan]);
  useMapEvents(map, { click: ({ latlng }) => onClick([latlng.lat, latlng.wrap().lng]) });
  return null;
}
