import * as L from "leaflet";
import { useLayoutEffect } from "preact/hooks";
import { asText, COLOURS, useLayers, useLeaflet } from "../map/leaflet";
import { plural } from "../parts/format";
import { Card } from "../parts/layout";
import type { Programme } from "../station/types";
import { direction, VERDICTS } from "./wording";

const FILLS = { up: COLOURS.track, down: COLOURS.rejected, unclear: COLOURS.white };
const MOST_LABELS = 15;

export function SiteMap({ programme, onOpen }: { programme: Programme; onOpen: (siteId: string) => void }) {
  const [ref, map] = useLeaflet({ attributionControl: false, scrollWheelZoom: false, maxZoom: 16 });
  const series = new Map(programme.trend.sites.map((one) => [one.site, one]));
  const located = programme.sites.filter(({ lat }) => lat != null);
  const placed = located.map((site) => {
    const { counts = [], slope } = series.get(site.id) ?? {};
    // On the same side of the antimeridian as the first.
    const at = L.latLng(site.lat!, site.lon! + 360 * Math.round((located[0].lon! - site.lon!) / 360));
    return { site, at, slope, size: Math.max(0, ...counts.slice(-1).map(Number)) };
  });
  const largest = Math.max(1, ...placed.map(({ size }) => size));

  useLayoutEffect(() => void (map && L.control.scale({ imperial: false }).addTo(map)), [map]);
  const bounds = placed.length ? L.latLngBounds(placed.map(({ at }) => at)) : undefined;
  useLayoutEffect(() => {
    if (bounds) map?.fitBounds(bounds, { paddingTopLeft: [60, 40], paddingBottomRight: [110, 40], maxZoom: 13 });
  }, [map, bounds?.toBBoxString()]);

  /** Whether a site's name would cover no other site. One that would shows under the pointer. */
  function hasRoom(at: L.LatLng, name: string) {
    const offsets =
      placed.length > MOST_LABELS ? [] : placed.map((one) => map!.project(one.at).subtract(map!.project(at)));
    return offsets.filter(({ x, y }) => x >= 0 && x < 30 + 9 * name.length && Math.abs(y) < 20).length === 1;
  }

  useLayers(
    map,
    () =>
      placed
        .sort((a, b) => b.size - a.size)
        .map(({ site, at, slope, size }) => {
          const radius = 4 + (placed.length > 50 ? 8 : 14) * Math.sqrt(size / largest);
          const style = { color: COLOURS.ink, weight: 1, fillColor: FILLS[direction(slope)], fillOpacity: 0.85 };
          return L.circleMarker(at, { radius, ...style })
            .bindTooltip(asText(site.name), {
              permanent: hasRoom(at, site.name),
              direction: "right",
              offset: [radius, 0],
            })
            .on("click", () => onOpen(site.id));
        }),
    [programme],
  );

  const unplaced = programme.sites.length - placed.length;
  return (
    <Card
      title="Map"
      beside={
        <p class="note meanings">
          {Object.entries(FILLS).map(([kind, background]) => (
            <span>
              <i class="swatch" style={{ background }} /> {VERDICTS[kind as keyof typeof FILLS]}
            </span>
          ))}
        </p>
      }
    >
      <div class="map">
        <div class="surface" ref={ref} />
      </div>
      <p class="note">
        A circle's size shows the site's latest number.
        {programme.sites[0].blurred && " Positions are blurred to about 11 km."}
        {unplaced > 0 && ` No position is known for ${plural(unplaced, "site")}.`}
      </p>
    </Card>
  );
}
