// What the maps of a survey are made of. Each component draws on the MapView that holds it.
import * as L from "leaflet";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { capital, whole } from "../parts/format";
import { withQuery } from "../station/api";
import { ALL_TOPICS, useResource } from "../station/resource";
import type { LatLon, SurveyMap } from "../station/types";
import { useSurvey } from "../surveys/context";
import { asText, COLOURS, useLayers } from "./leaflet";
import { useMap } from "./MapView";
import { Mosaic } from "./mosaic";

/** Without `isExact`, the view is not sent, since a viewer may not filter by area. */
export function useSurveyMap(isExact: boolean) {
  const { follower, bbox } = useMap();
  const path = withQuery(`${useSurvey().path}/map`, { bbox: isExact ? bbox : null });
  const { data } = useResource<SurveyMap>(path, { topics: ALL_TOPICS, keepOld: true, everyMs: 30_000 });
  useLayoutEffect(() => {
    if (!data) return;
    const points = [...data.animals, ...data.clusters].map(({ at }) => at);
    const positions = [...data.tracks.flat(), ...data.frames.flatMap(({ footprint }) => footprint), ...points];
    const margins = isExact
      ? []
      : points.flatMap(([lat, lon]): LatLon[] => [
          [lat - 0.2, lon],
          [lat + 0.2, lon],
        ]);
    follower.include("survey", [...positions, ...margins].map(follower.place));
  }, [data]);
  return data;
}

export function Overviews({ frames }: Pick<SurveyMap, "frames">) {
  const { map, follower } = useMap();
  const mosaic = useMemo(() => new Mosaic(), []);
  useLayers(map, () => [mosaic], []);
  useLayoutEffect(() => () => mosaic.show([]), []);
  useLayoutEffect(() => {
    const pictured = frames.filter((frame) => frame.has_overview);
    mosaic.show(pictured.map(({ id, footprint, piece }) => ({ id, piece, corners: footprint.map(follower.place) })));
  }, [frames]);
  return null;
}

export function Flown({ data }: { data: SurveyMap }) {
  const { map, follower } = useMap();
  const draw = () => [
    ...data.frames
      .filter(({ piece }) => !piece)
      .map(({ footprint, has_overview }) =>
        L.polygon(footprint.map(follower.place), {
          color: has_overview ? COLOURS.white : COLOURS.accent,
          weight: 1,
          opacity: has_overview ? 0.35 : 0.6,
          fillOpacity: has_overview ? 0 : 0.08,
          interactive: false,
        }),
      ),
    ...data.tracks.flatMap((track) => [
      L.polyline(track.map(follower.place), { color: COLOURS.white, weight: 4.5, opacity: 0.8, interactive: false }),
      L.polyline(track.map(follower.place), { color: COLOURS.track, weight: 2, interactive: false }),
    ]),
    ...data.gaps.map(({ at, name, reason }) =>
      dot(follower.place(at), COLOURS.rejected, 8).bindTooltip(asText(`${name} was not searched: ${reason}`)),
    ),
  ];
  useLayers(map, draw, [data]);
  return null;
}

export const dot = (at: L.LatLng, fillColor: string, radius: number) =>
  L.circleMarker(at, {
    radius,
    fillColor,
    fillOpacity: 1,
    color: COLOURS.ink,
    weight: 1.5,
    bubblingMouseEvents: false,
  });

/** From this zoom on an animal can be made out, and a dot would hide it. */
const RING_ZOOM = 20.5;
const RING_PX = 11;

const ring = (at: L.LatLng, color: string) =>
  L.featureGroup([
    dot(at, color, RING_PX).setStyle({ fillOpacity: 0, weight: 4 }),
    dot(at, color, RING_PX).setStyle({ fillOpacity: 0, weight: 2, color }),
  ]);

export function Animals({ data, onOpen }: { data: SurveyMap; onOpen: (animalId: string) => void }) {
  const { map, follower } = useMap();
  const draw = () => [
    ...data.animals.map(({ id, at, species, status }) =>
      (map.getZoom() >= RING_ZOOM
        ? ring(follower.place(at), COLOURS[status])
        : dot(follower.place(at), COLOURS[status], 5)
      )
        .bindTooltip(() => asText(`${capital(species)}, ${status}`))
        .on("click", () => onOpen(id)),
    ),
    ...data.clusters.map(({ at, animals }) => {
      const icon = L.divIcon({ html: asText(whole(animals)), className: "cluster", iconSize: [0, 0] });
      const place = follower.place(at);
      return L.marker(place, { icon, keyboard: false }).on("click", () => map.setView(place, map.getZoom() + 2));
    }),
  ];
  useLayers(map, draw, [data]);
  return null;
}

export type Features = GeoJSON.FeatureCollection<GeoJSON.Geometry | null, Record<string, any>>;

type ShapesProps = {
  name: string;
  of?: Features;
  style: (properties: Record<string, any>) => L.PathOptions;
  label?: (properties: Record<string, any>) => string;
  /** Text that always stands on a shape. */
  caption?: (properties: Record<string, any>) => string | false;
};

/** GeoJSON, behind the animals. */
export function Shapes({ name, of, style, label, caption }: ShapesProps) {
  const { map, follower } = useMap();
  useLayoutEffect(() => {
    const positions: L.LatLng[] = [];
    const layer = L.geoJSON(of as GeoJSON.FeatureCollection, {
      interactive: !!label,
      style: (feature) => style(feature!.properties),
      onEachFeature({ properties }, shape) {
        const text = caption?.(properties);
        if (text) shape.bindTooltip(asText(text), { permanent: true, direction: "center" });
        else if (label) shape.bindTooltip(() => asText(label(properties)));
      },
      coordsToLatLng: ([lon, lat]) => positions[positions.push(follower.place([lat, lon])) - 1],
    });
    if (name !== "coverage") follower.include(name, positions); // the frames stand for their coverage
    layer.addTo(map).bringToBack();
    return () => void layer.remove();
  }, [of]);
  return null;
}

export const AREA_STYLE = { color: COLOURS.accent, weight: 3, dashArray: "8 6", fill: false };
