import { Field } from "../parts/forms";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import type { Model, Species } from "../station/types";
import { useSurvey } from "./context";

export const speciesNames = (model?: Model) => ((model?.info.species ?? []) as Species[]).map(({ name }) => name);

export function ModelChoice() {
  const { survey, path, count, models } = useSurvey();

  function choose({ currentTarget: select }: { currentTarget: HTMLSelectElement }) {
    const model = models.find(({ id }) => id === select.value)!;
    if (!count.frames || confirm(`Count the survey again with ${model.name}? Every review is kept.`)) {
      attempt(() => call("PUT", `${path}/verification`, { model_id: model.id }));
    } else select.value = survey.model_id ?? "";
  }

  return (
    <Field label="Model">
      <select value={survey.model_id ?? ""} onChange={choose}>
        {!survey.model_id && <option value="">The station's usual one</option>}
        {models.map((model) => (
          <option key={model.id} value={model.id}>
            {model.name}: {speciesNames(model).join(", ")}
          </option>
        ))}
      </select>
    </Field>
  );
}
