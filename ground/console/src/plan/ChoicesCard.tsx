import { useState } from "preact/hooks";
import { Field, FilePicker } from "../parts/forms";
import { Card, Dialog } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call, withQuery } from "../station/api";
import { useResource } from "../station/resource";
import type { Equipment } from "../station/types";
import { useSurvey } from "../surveys/context";

/** The query of the plan's route. What is empty has its default. */
export type Choices = Record<string, string>;

type NumberChoice = [name: string, label: string, usual: string];

const SAMPLE: NumberChoice[] = [
  ["sample_percent", "Sample (%)", "20"],
  ["animals", "Animals expected", ""],
];
const NUMBERS: NumberChoice[] = [
  ["height_m", "Height (m)", "Auto"],
  ["heading_deg", "Heading (°)", "Auto"],
  ["speed_m_s", "Speed (m/s)", "8"],
  ["battery_minutes", "Battery (minutes)", "25"],
  ["length_m", "Animal's length (m)", "By the model"],
  ["width_px", "Picture's width (px)", "4000"],
];

/** The station names a faulty number by its place in the query. This names it by its label. */
export const withLabels = (fault?: string) =>
  [...SAMPLE, ...NUMBERS].reduce((text, [name, label]) => text?.replace(`query.${name}: Input`, label), fault);

type Props = {
  choices: Choices;
  onChange: (choices: Choices) => void;
  placing: boolean;
  onPlacing: (placing: boolean) => void;
};

export function ChoicesCard({ choices, onChange, placing, onPlacing }: Props) {
  const { survey, mayChange } = useSurvey();
  const equipment = useResource<Equipment>("/equipment").data;
  const ownCamera = equipment?.aircraft.find(({ name }) => name === choices.aircraft)?.camera;
  const set = (name: string) => (event: Event) =>
    onChange({ ...choices, [name]: (event.currentTarget as HTMLInputElement).value });
  return (
    <Card title={survey.kind === "sample" ? "Strip transects" : "Total count"}>
      <Field label="Aircraft">
        <select value={choices.aircraft} onChange={set("aircraft")}>
          {equipment?.aircraft.map(({ name, label }) => (
            <option value={name}>{label}</option>
          ))}
        </select>
      </Field>
      <Field label="Camera">
        <select value={choices.camera ?? ""} onChange={set("camera")}>
          <option value="">{ownCamera ? "The aircraft's own" : "Choose one"}</option>
          {equipment?.cameras.map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>
      </Field>
      <div class="pairs">
        {[...(survey.kind === "sample" ? SAMPLE : []), ...NUMBERS].map(([name, label, usual]) => (
          <Field key={name} label={label}>
            <input type="number" step="any" placeholder={usual} onChange={set(name)} />
          </Field>
        ))}
      </div>
      <div class="row">
        <button aria-pressed={placing} onClick={() => onPlacing(!placing)}>
          {placing ? "Click the map" : "Set take-off"}
        </button>
        {choices.take_off_lat && (
          <button onClick={() => onChange({ ...choices, take_off_lat: "", take_off_lon: "" })}>Clear take-off</button>
        )}
        {mayChange && <TerrainButtons />}
      </div>
    </Card>
  );
}

const UNITS = [
  ["metres", "In metres"],
  ["feet", "In feet"],
  ["", "I do not know"],
];

function TerrainButtons() {
  const { survey, path } = useSurvey();
  const [file, setFile] = useState<File>();
  function upload(unit: string) {
    attempt(() => call("PUT", withQuery(`${path}/terrain`, { unit }), file));
    setFile(undefined);
  }
  return (
    <>
      <FilePicker
        label={survey.has_terrain ? "Replace the terrain" : "Upload a terrain"}
        onPick={([one]) => setFile(one)}
      />
      {survey.has_terrain && (
        <button onClick={() => attempt(() => call("DELETE", `${path}/terrain`))}>Remove the terrain</button>
      )}
      {file && (
        <Dialog title="Metres or feet?" onClose={() => setFile(undefined)}>
          <p>How does {file.name} give its elevations? With the wrong unit, the aircraft flies at the wrong height.</p>
          <div class="row">
            {UNITS.map(([unit, text]) => (
              <button onClick={() => upload(unit)}>{text}</button>
            ))}
          </div>
        </Dialog>
      )}
    </>
  );
}
