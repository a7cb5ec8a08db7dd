import { Overviews, Shapes, useSurveyMap, type Features } from "../map/layers";
import { COLOURS } from "../map/leaflet";
import { Legend, MapView, type Key } from "../map/MapView";
import { plural, rough } from "../parts/format";
import { Card, Provisional } from "../parts/layout";
import { withQuery } from "../station/api";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import { useSurvey } from "../surveys/context";

const SHADES = ["#fde98a", "#f9a73e", "#dd4b24", "#7d1145"];

export function DensityCard({ species }: { species: string }) {
  const { path, count, survey } = useSurvey();
  const mayOperate = useMayOperate();
  const cells = useResource<Features>(withQuery(`${path}/density`, { species }), { topics: ANIMAL_TOPICS }).data;
  const most = cells?.features.reduce((most, cell) => Math.max(most, cell.properties.density_per_km2 ?? 0), 0) ?? 0;
  const shade = (density: number) => SHADES[Math.min(SHADES.length, Math.ceil((SHADES.length * density) / most)) - 1];
  const keys = SHADES.map((colour, n): Key => ["patch", colour, `to ${rough((most * (n + 1)) / SHADES.length)}`]);
  return (
    <Card title="Density" wide beside={<Provisional when={count.provisional} final={survey.finalised_at} />}>
      <MapView label="Map of density">
        {mayOperate && <Ground />}
        <Shapes
          name="density"
          of={cells}
          style={({ density_per_km2: density }) => ({
            color: COLOURS.white,
            weight: 0.5,
            opacity: 0.4,
            fillColor: density ? shade(density) : COLOURS.white,
            fillOpacity: density ? 0.9 : 0.3,
          })}
          label={({ count, density_per_km2: density }) =>
            plural(count, "animal") + (density ? `, ${rough(density)} per km²` : "")
          }
        />
        {most > 0 && <Legend title="Counted per km²" keys={keys} />}
      </MapView>
    </Card>
  );
}

export function Ground() {
  const data = useSurveyMap(true);
  return data ? <Overviews frames={data.frames} /> : null;
}
