import { capital } from "../parts/format";
import { Field, Select } from "../parts/forms";
import { useResource } from "../station/resource";
import type { Corrections, Equipment } from "../station/types";

// The station's messages name these labels.
const NUMBERS = {
  height_m: "Height above the ground (m)",
  takeoff_height_m: "Take-off point above the ground (m)",
  pitch_deg: "Camera pitch (°, -90 is down)",
  focal_px: "Focal length (px)",
  hfov_deg: "Field of view (°)",
  sensor_width_mm: "Sensor width (mm)",
  clock_offset_s: "Clock offset (s)",
  mount_yaw_deg: "Camera's turn from the nose (°)",
  overlap: "Overlap of video frames (0 to 0.95)",
};
const LENSES = ["visible", "zoom", "thermal", "multispectral"];

export const correctionsOf = (values: Record<string, FormDataEntryValue>) =>
  Object.fromEntries(
    Object.entries(values)
      .filter(([, value]) => value !== "")
      .map(([name, value]) => [name, name in NUMBERS ? Number(value) : name === "override_tags" || value]),
  );

export function CorrectionFields({ given = {}, onCard }: { given?: Partial<Corrections>; onCard?: boolean }) {
  const listed = useResource<Equipment>("/equipment").data?.cameras ?? [];
  const cameras = [...new Set([...listed, given.camera ?? ""])].filter(Boolean);
  return (
    <div class="corrections">
      <p class="note">Leave empty what the pictures state rightly.</p>
      {Object.entries(NUMBERS).map(([name, label]) => (
        <Field label={label}>
          <input name={name} type="number" step="any" defaultValue={given[name as keyof typeof NUMBERS] ?? ""} />
        </Field>
      ))}
      <Field label="Camera">
        <Select
          name="camera"
          usual={given.camera ?? ""}
          options={[["", "As tagged"], ...cameras.map((id) => [id, id])]}
        />
      </Field>
      <Field label="Lens">
        <Select
          name="lens"
          usual={given.lens ?? ""}
          options={[["", "As the model needs"], ...LENSES.map((lens) => [lens, capital(lens)])]}
        />
      </Field>
      {!onCard && (
        <Field label="Flight log (a file's name)">
          <input name="telemetry" autocapitalize="off" defaultValue={given.telemetry ?? ""} />
        </Field>
      )}
      <label class="check">
        <input name="override_tags" type="checkbox" defaultChecked={!!given.override_tags} />
        Replace what the pictures say
      </label>
    </div>
  );
}
