import * as L from "leaflet";
import { useLayoutEffect, useState } from "preact/hooks";
import { AREA_STYLE, dot, Shapes, type Features } from "../map/layers";
import { COLOURS, useLayers, useMapEvents } from "../map/leaflet";
import { MapView, useMap } from "../map/MapView";
import { area } from "../parts/format";
import { Field, FilePicker, Form } from "../parts/forms";
import { Card, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { Ground } from "../results/DensityCard";
import { call } from "../station/api";
import { useResource } from "../station/resource";
import type { LatLon } from "../station/types";
import { useSurvey } from "./context";

const FIELD_ZOOM = 15;

function parsePosition(text: string): LatLon {
  const [lat, lon, ...more] = text
    .trim()
    .split(/[\s,;]+/)
    .map(Number);
  if (more.length || !(Math.abs(lat) <= 85 && Math.abs(lon) <= 180))
    throw new Error("give degrees, such as 53.51, -8.12");
  return [lat, lon];
}

export function AreaCard() {
  const { path, mayChange } = useSurvey();
  const shapes = useResource<Features>(`${path}/area`, { topics: ["survey"] }).data;
  const [corners, setCorners] = useState<L.LatLng[]>();
  const [target, setTarget] = useState<LatLon>();
  const features = shapes?.features ?? [];
  const strata = features.filter((feature) => feature.properties.area_km2 != null);
  const put = (file: Blob) => call("PUT", `${path}/area`, file);

  async function saveDrawn({ stratum }: Record<string, string>) {
    if (corners!.length < 3) throw new Error("an outline needs at least three corners");
    const ring = [...corners!, corners![0]].map((corner) => [corner.wrap().lng, corner.lat]);
    const drawn = { type: "Feature", properties: { stratum }, geometry: { type: "Polygon", coordinates: [ring] } };
    await put(new Blob([JSON.stringify({ type: "FeatureCollection", features: [...features, drawn] })]));
    setCorners(undefined);
  }

  return (
    <Card title="Area" wide>
      <div class="with-aside">
        <MapView label="Map of the area">
          <Ground />
          <Shapes name="area" of={shapes} style={() => ({ ...AREA_STYLE, fill: true, fillOpacity: 0.08 })} />
          <Drawing corners={corners} onChange={setCorners} target={target} />
        </MapView>
        <div class="stack">
          {corners ? (
            <>
              <p>Click each corner on the map.</p>
              <Form action="Save the outline" onSubmit={saveDrawn}>
                <Field label="Stratum">
                  <input name="stratum" required maxLength={200} defaultValue={strata.length ? "" : "Area"} />
                </Field>
              </Form>
              <div class="row">
                <button disabled={!corners.length} onClick={() => setCorners(corners.slice(0, -1))}>
                  Undo a corner
                </button>
                <button onClick={() => setCorners(undefined)}>Cancel</button>
              </div>
            </>
          ) : (
            <>
              <p class="note">
                The ground that the survey is about. Draw it, or upload GeoJSON, KML, KMZ or a QGroundControl plan.
              </p>
              <Table
                columns={["Stratum", "#Area"]}
                rows={strata.map(({ properties }) => [properties.stratum, area(properties.area_km2)])}
              />
              {mayChange && (
                <div class="row">
                  <button onClick={() => setCorners([])}>Draw</button>
                  <FilePicker label="Upload a file" onPick={([file]) => attempt(() => put(file))} />
                  {features.length > 0 && (
                    <button
                      class="danger"
                      onClick={() => confirm("Remove the area?") && attempt(() => call("DELETE", `${path}/area`))}
                    >
                      Remove
                    </button>
                  )}
                </div>
              )}
            </>
          )}
          <Form action="Go" onSubmit={async ({ position }) => setTarget(parsePosition(position))}>
            <Field label="Move the map to latitude, longitude">
              <input name="position" required placeholder="53.51, -8.12" />
            </Field>
          </Form>
        </div>
      </div>
    </Card>
  );
}

type DrawingProps = { corners?: L.LatLng[]; onChange: (corners: L.LatLng[]) => void; target?: LatLon };

/** With no base map, the pointer's position is all that there is to draw by. */
function Drawing({ corners, onChange, target }: DrawingProps) {
  const { map, follower } = useMap();
  const [pointer, setPointer] = useState<L.LatLng>();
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
    click: ({ latlng }) => corners && onChange([...corners, latlng]),
    mousemove: ({ latlng }) => setPointer(latlng.wrap()),
  });
  return pointer ? <p class="legend">{`${pointer.lat.toFixed(5)}, ${pointer.lng.toFixed(5)}`}</p> : null;
}
