import { useState } from "preact/hooks";
import { Empty } from "../parts/layout";
import { AnimalDialog } from "../review/AnimalDialog";
import { useList, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { Flight } from "../station/types";
import { useSurvey } from "../surveys/context";
import { CountCard } from "../surveys/CountCard";
import { FlightCard } from "./FlightCard";
import { Animals, AREA_STYLE, dot, Flown, Overviews, Shapes, useSurveyMap, type Features } from "./layers";
import { asText, COLOURS, useLayers } from "./leaflet";
import { Legend, MapView, useMap, type Key } from "./MapView";

const LEGEND: Key[] = [
  ["dot", COLOURS.unreviewed, "Unreviewed"],
  ["dot", COLOURS.confirmed, "Confirmed"],
  ["dot", COLOURS.unsure, "Unsure"],
  ["line", COLOURS.track, "Track"],
  ["patch", COLOURS.rejected, "Not searched"],
];

const areMosaics = (flights: Flight[]) =>
  flights.some(({ is_mosaic }) => is_mosaic) && flights.every(({ is_mosaic, frames }) => is_mosaic || !frames);

export function LivePage() {
  const { path, count, mayChange } = useSurvey();
  const flights = useList<Flight>(`${path}/flights`, { topics: ["flight", "frames"] }).data;
  const [openId, setOpenId] = useState<string>();
  const unreviewed = Object.values(count.species).some((tally) => tally.unreviewed);
  return (
    <main class="live">
      {flights?.length === 0 ? (
        <Empty title="Waiting for a flight">
          <p>Frames appear here as they arrive.</p>
          {mayChange && (
            <a class="button primary" href={`#${path}/setup`}>
              Add pictures or enrol an aircraft
            </a>
          )}
        </Empty>
      ) : (
        <MapView label="Map of the survey">
          <LiveLayers flights={flights ?? []} onOpen={setOpenId} />
        </MapView>
      )}
      <aside tabIndex={0} aria-label="Count and flights">
        <CountCard isMosaic={areMosaics(flights ?? [])}>
          {mayChange && unreviewed && (
            <a class="button primary" href={`#${path}/review`}>
              Review the animals
            </a>
          )}
        </CountCard>
        {flights?.toReversed().map((flight) => (
          <FlightCard key={flight.id} flight={flight} />
        ))}
      </aside>
      {openId && <AnimalDialog animalId={openId} onClose={() => setOpenId(undefined)} />}
    </main>
  );
}

function LiveLayers({ flights, onOpen }: { flights: Flight[]; onOpen: (animalId: string) => void }) {
  const { path } = useSurvey();
  const { map, follower } = useMap();
  const isExact = useMayOperate();
  const data = useSurveyMap(isExact);
  const area = useResource<Features>(isExact ? `${path}/area` : null, { topics: ["survey"] }).data;
  const coverage = useResource<Features>(isExact && data ? `${path}/coverage` : null, {
    topics: ["survey", "animals"],
  });
  const drawAircraft = () =>
    flights.flatMap(({ name, closed_at, heartbeat: beat }) => {
      if (closed_at || beat?.lat == null || beat.lon == null) return [];
      const aircraft = dot(follower.place([beat.lat, beat.lon]), COLOURS.track, 9).setStyle({
        color: COLOURS.white,
        weight: 3,
      });
      return aircraft.bindTooltip(asText(name), { permanent: true, direction: "top", offset: [0, -10] });
    });
  useLayers(map, drawAircraft, [flights, data]);
  if (!data) return null;
  return (
    <>
      <Overviews frames={data.frames} />
      <Shapes name="area" of={area} style={() => AREA_STYLE} />
      <Shapes
        name="coverage"
        of={coverage.data}
        style={({ kind }) =>
          kind === "searched"
            ? { color: COLOURS.ink, weight: 1.5, fill: false }
            : { color: COLOURS.rejected, weight: 2, fillOpacity: 0.25, dashArray: kind === "gap" ? undefined : "6 6" }
        }
      />
      <Flown data={data} />
      <Animals data={data} onOpen={onOpen} />
      <Legend
        keys={isExact ? LEGEND.filter(([shape]) => shape !== "line" || !areMosaics(flights)) : []}
        title={isExact ? undefined : "Positions are blurred to about 11 km for viewers"}
      />
    </>
  );
}
