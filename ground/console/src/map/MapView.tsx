import * as L from "leaflet";
import { createContext, type ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useMe } from "../station/session";
import type { LatLon } from "../station/types";
import { useLayers, useLeaflet, useMapEvents } from "./leaflet";

const MAX_ZOOM = 25;
const MAX_FITTED_ZOOM = 21;

const MAIN_SHARE = 2 / 3;
const STRAY_FACTOR = 10;
const LEAST_REACH_M = 100;

/** Leaves out the few that lie many times further from the middle than all the others, as a false fix does. */
function withoutStrays(positions: L.LatLng[]) {
  const median = (values: number[]) => values.sort((a, b) => a - b)[values.length >> 1];
  const middle = L.latLng(median(positions.map(({ lat }) => lat)), median(positions.map(({ lng }) => lng)));
  const outward = positions.map((at) => ({ at, m: middle.distanceTo(at) })).sort((a, b) => a.m - b.m);
  const first = outward.findIndex(
    ({ m }, n) => n >= MAIN_SHARE * outward.length && m > STRAY_FACTOR * Math.max(outward[n - 1].m, LEAST_REACH_M),
  );
  return first < 0 ? positions : outward.slice(0, first).map(({ at }) => at);
}

/** Keeps the survey in sight until the user moves the map. */
class Follower {
  extents = new Map<string, { main: L.LatLngBounds; all: L.LatLngBounds }>();
  hasStrays = false;
  showsStrays = false;
  following = true;
  moving = false;
  private homeLon?: number;

  constructor(readonly map: L.Map) {}

  /** On the same side of the antimeridian as the first position was. */
  place = ([lat, lon]: LatLon) => {
    this.homeLon ??= lon;
    return L.latLng(lat, lon + 360 * Math.round((this.homeLon - lon) / 360));
  };

  include(name: string, positions: L.LatLng[]) {
    // Once the map has been moved, the survey is read only for what is in view. The area is always whole.
    if (name === "area") this.extents.delete(name);
    if (positions.length && (this.following || name === "area")) {
      const main = name === "area" ? positions : withoutStrays(positions);
      this.hasStrays ||= main.length < positions.length;
      this.extents.set(name, { main: L.latLngBounds(main), all: L.latLngBounds(positions) });
    }
    this.fit();
  }

  get showsAll() {
    return this.following && (this.showsStrays || !this.hasStrays);
  }

  fit() {
    const corners = [...this.extents.values()]
      .map(({ main, all }) => (this.showsStrays ? all : main))
      .flatMap((bounds) => [bounds.getSouthWest(), bounds.getNorthEast()]);
    if (!this.following || !corners.length) return;
    this.moving = true;
    this.map.fitBounds(L.latLngBounds(corners), { animate: false, padding: [24, 24], maxZoom: MAX_FITTED_ZOOM });
    this.moving = false;
  }
}

/** `bbox` is the view as the API takes it, or null while the map shows everything. */
const MapContext = createContext<{ map: L.Map; follower: Follower; bbox: string | null }>(null!);
export const useMap = () => useContext(MapContext);

function bboxOf(map: L.Map) {
  const view = map.getBounds().pad(0.1);
  const isWorldWide = view.getEast() - view.getWest() >= 360;
  const [west, east] = isWorldWide ? [-180, 180] : [view.getSouthWest().wrap().lng, view.getNorthEast().wrap().lng];
  return [west, Math.max(view.getSouth(), -90), east, Math.min(view.getNorth(), 90)]
    .map((deg) => deg.toFixed(6))
    .join();
}

export function MapView({ label, children }: { label: string; children: ComponentChildren }) {
  const { tile_url } = useMe() ?? {};
  const [ref, map] = useLeaflet({ maxZoom: MAX_ZOOM, preferCanvas: true, attributionControl: false });
  const follower = useMemo(() => map && new Follower(map), [map]);
  const [bbox, setBbox] = useState<string | null>(null);

  useLayers(map, () => (tile_url ? [L.tileLayer(tile_url, { maxNativeZoom: 19, maxZoom: MAX_ZOOM })] : []), []);
  useLayoutEffect(() => void (map && L.control.scale({ imperial: false }).addTo(map)), [map]);
  useMapEvents(map, {
    resize: () => follower!.fit(),
    movestart: () => void (follower!.following &&= follower!.moving),
    moveend: () => setBbox(follower!.showsAll ? null : bboxOf(map!)),
  });

  function showAll() {
    follower!.showsStrays = follower!.following;
    follower!.following = true;
    follower!.fit();
    setBbox(follower!.showsAll ? null : bboxOf(map!));
  }

  return (
    <div class="map">
      <div ref={ref} class="surface" role="group" aria-label={label} />
      {map && follower && <MapContext.Provider value={{ map, follower, bbox }}>{children}</MapContext.Provider>}
      {bbox && (
        <button class="show-all" onClick={showAll}>
          {follower?.following ? "Show outlying frames too" : "Show all"}
        </button>
      )}
    </div>
  );
}

export type Key = [shape: "dot" | "line" | "patch", colour: string, text: string];

export const Legend = ({ keys, title }: { keys: Key[]; title?: string }) => (
  <ul class="legend">
    {title && <li>{title}</li>}
    {keys.map(([shape, colour, text]) => (
      <li>
        <i class={shape} style={{ background: colour }} />
        {text}
      </li>
    ))}
  </ul>
);
