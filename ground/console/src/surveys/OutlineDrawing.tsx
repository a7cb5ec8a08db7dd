// Drawing a stratum's outline on a map, with corners that snap to the strata already there.
import * as L from "leaflet";
import { useLayoutEffect, useState } from "preact/hooks";
import { dot, type Features } from "../map/layers";
import { COLOURS, useLayers, useMapEvents } from "../map/leaflet";
import { useMap } from "../map/MapView";
import type { LatLon } from "../station/types";

const FIELD_ZOOM = 15;
const SNAP_PX = 12;

/** The nearest corner within reach, or else the nearest point of an edge, so that neighbours meet exactly. */
function snapped(map: L.Map, rings: L.LatLng[][], at: L.LatLng) {
  const pointer = map.project(at);
  const nearest = (candidates: L.LatLng[]) =>
    candidates
      .map((one) => ({ one, px: map.project(one).distanceTo(pointer) }))
      .filter(({ px }) => px <= SNAP_PX)
      .sort((a, b) => a.px - b.px)[0]?.one;
  // An edge is straight in degrees, which is how the station reads it.
  const squeeze = Math.cos((at.lat * Math.PI) / 180);
  const flat = ({ lat, lng }: L.LatLng) => L.point(lng * squeeze, lat);
  const onEdges = (ring: L.LatLng[]) =>
    ring.slice(1).map((end, n) => {
      const { x, y } = L.LineUtil.closestPointOnSegment(flat(at), flat(ring[n]), flat(end));
      return L.latLng(y, x / squeeze);
    });
  return nearest(rings.flat()) ?? nearest(rings.flatMap(onEdges)) ?? at;
}

const ringsOf = ({ geometry }: Features["features"][number]) =>
  geometry?.type === "Polygon"
    ? geometry.coordinates
    : geometry?.type === "MultiPolygon"
      ? geometry.coordinates.flat()
      : [];

type Props = {
  corners?: L.LatLng[];
  onChange: (corners: L.LatLng[]) => void;
  strata: Features["features"];
  target?: LatLon;
};

/** With no base map, the pointer's position is all that there is to draw by. */
export function OutlineDrawing({ corners, onChange, strata, target }: Props) {
  const { map, follower } = useMap();
  const [pointer, setPointer] = useState<L.LatLng>();
  const rings = () => strata.flatMap(ringsOf).map((ring) => ring.map(([lon, lat]) => follower.place([lat, lon])));
  useLayoutEffect(
    () => void (target && map.setView(follower.place(target), Math.max(map.getZoom(), FIELD_ZOOM), { animate: false })),
    [target],
  );
  useLayers(map, () => (target ? [dot(follower.place(target), COLOURS.track, 5)] : []), [target]);
  useLayers(
    map,
    () =>
      corners
        ? [L.polygon(corners, { color: COLOURS.track }), ...corners.map((corner) => dot(corner, COLOURS.white, 6))]
        : [],
    [corners],
  );
  useMapEvents(map, {
    click: ({ latlng }) => corners && onChange([...corners, snapped(map, rings(), latlng)]),
    mousemove: ({ latlng }) => setPointer(latlng.wrap()),
  });
  return pointer ? <p class="legend">{`${pointer.lat.toFixed(5)}, ${pointer.lng.toFixed(5)}`}</p> : null;
}
