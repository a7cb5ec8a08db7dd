import type * as L from "leaflet";
import { useState } from "preact/hooks";
import { Shapes, type Features } from "../map/layers";
import { COLOURS } from "../map/leaflet";
import { MapView } from "../map/MapView";
import { area } from "../parts/format";
import { Field, FilePicker, Form } from "../parts/forms";
import { Card, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { Ground } from "../results/DensityCard";
import { call, withQuery } from "../station/api";
import { useResource } from "../station/resource";
import type { LatLon } from "../station/types";
import { useSurvey } from "./context";
import { OutlineDrawing } from "./OutlineDrawing";

const STRATUM_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"];
const MAX_LABEL = 18;
const MAX_NAMED = 5;

type Feature = Features["features"][number];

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
  const [choices, setChoices] = useState({ layer: "", name_field: "" });
  const features = shapes?.features ?? [];
  const strata = features.filter((feature) => feature.properties.area_km2 != null);
  const names: string[] = strata.map(({ properties }) => properties.stratum);
  const colourOf = (name: string) => STRATUM_COLOURS[names.indexOf(name) % STRATUM_COLOURS.length] ?? COLOURS.accent;
  const save = (all: Feature[]) => call("PUT", `${path}/area`, { type: "FeatureCollection", features: all });

  async function saveDrawn({ stratum }: Record<string, string>) {
    if (corners!.length < 3) throw new Error("an outline needs at least three corners");
    const ring = [...corners!, corners![0]].map((corner) => [corner.wrap().lng, corner.lat]);
    const geometry = { type: "Polygon" as const, coordinates: [ring] };
    await save([...features, { type: "Feature", properties: { stratum }, geometry }]);
    setCorners(undefined);
  }

  function upload(file: File) {
    const old = names.slice(0, MAX_NAMED).join(", ") + (names.length > MAX_NAMED ? " and the others" : "");
    if (names.length && !confirm(`${file.name} will replace the present area: ${old}.`)) return;
    attempt(() => call("PUT", withQuery(`${path}/area`, choices), file));
  }

  function rename(old: string) {
    const stratum = prompt(`A new name for ${old}:`, old)?.trim();
    const twin = names.find((name) => name !== old && name.toLowerCase() === stratum?.toLowerCase());
    if (!stratum || (twin && !confirm(`This joins ${old} to ${twin}, as one stratum.`))) return;
    const renamed = (one: Feature) => ({ ...one, properties: { ...one.properties, stratum } });
    attempt(() => save(features.map((one) => (one.properties.stratum === old ? renamed(one) : one))));
  }

  const removeAll = () => confirm("Remove the area?") && attempt(() => call("DELETE", `${path}/area`));
  const remove = (name: string) =>
    confirm(`Remove ${name}?`) && attempt(() => save(features.filter((one) => one.properties.stratum !== name)));
  const choice = (name: keyof typeof choices, label: string) => (
    <Field label={label}>
      <input value={choices[name]} onInput={(event) => setChoices({ ...choices, [name]: event.currentTarget.value })} />
    </Field>
  );

  return (
    <Card title="Area" wide>
      <div class="with-aside">
        <MapView label="Map of the area">
          <Ground />
          <Shapes
            name="area"
            of={shapes}
            style={({ stratum, line }) => ({ color: colourOf(stratum), weight: line ? 1.5 : 3, fillOpacity: 0.15 })}
            caption={({ stratum, line }) =>
              !line && (stratum.length > MAX_LABEL ? `${stratum.slice(0, MAX_LABEL - 1)}…` : stratum)
            }
          />
          <OutlineDrawing corners={corners} onChange={setCorners} strata={strata} target={target} />
        </MapView>
        <div class="stack">
          {corners ? (
            <>
              <p>Click each corner on the map. A click near another stratum lands on its edge.</p>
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
                The ground that the survey is about. Draw it, or upload GeoJSON, KML, KMZ, a GeoPackage, a zipped
                shapefile or a QGroundControl plan.
              </p>
              <Table
                columns={["Stratum", "#Area", ""]}
                rows={strata.map(({ properties: { stratum, area_km2 } }) => [
                  <>
                    <i class="swatch" style={{ background: colourOf(stratum) }} /> {stratum}
                  </>,
                  area(area_km2),
                  mayChange && (
                    <>
                      <button class="small" aria-label={`Rename ${stratum}`} onClick={() => rename(stratum)}>
                        Rename
                      </button>
                      {strata.length > 1 && (
                        <button class="small danger" aria-label={`Remove ${stratum}`} onClick={() => remove(stratum)}>
                          ✕
                        </button>
                      )}
                    </>
                  ),
                ])}
              />
              {mayChange && (
                <>
                  <div class="row">
                    <button onClick={() => setCorners([])}>Draw</button>
                    <FilePicker label="Upload a file" onPick={([file]) => upload(file)} />
                    {features.length > 0 && (
                      <button class="danger" onClick={removeAll}>
                        Remove all
                      </button>
                    )}
                  </div>
                  <details>
                    <summary>If the file has several layers or fields</summary>
                    <div class="form">
                      {choice("layer", "Layer")}
                      {choice("name_field", "Field that names strata")}
                    </div>
                  </details>
                </>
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
