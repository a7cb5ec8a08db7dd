import { capital, day } from "../parts/format";
import { Card } from "../parts/layout";
import { attempt } from "../parts/notices";
import { API, call } from "../station/api";
import { useList } from "../station/resource";
import { useMe } from "../station/session";
import type { Model } from "../station/types";
import { speciesNames } from "./ModelChoice";

function rename({ id, name }: Model) {
  const typed = prompt("The model's name", name);
  if (typed && typed !== name) attempt(() => call("PATCH", `/models/${id}`, { name: typed }));
}

function remove({ id, name }: Model) {
  if (confirm(`This deletes the model ${name} for good.`)) attempt(() => call("DELETE", `/models/${id}`));
}

export function ModelsCard() {
  const isAdmin = useMe().role === "admin";
  const models = useList<Model>("/models", { topics: ["survey"] }).data ?? [];
  return (
    <Card title="Models" note="Choose one under a survey's Set-up, or make one under its Teach.">
      {models.toReversed().map((model) => (
        <div class="upload" key={model.id}>
          <strong>{model.name}</strong>
          <p class="note">
            {capital(speciesNames(model).join(", "))}
            {!!model.info.taught && ` · taught ${day(model.created_at)}`}
          </p>
          <div class="row">
            <button onClick={() => rename(model)}>Rename</button>
            <a class="button" href={`${API}/models/${model.id}/file`} download={`${model.name}.onnx`}>
              Download
            </a>
            {isAdmin && <button onClick={() => remove(model)}>Delete</button>}
          </div>
        </div>
      ))}
    </Card>
  );
}
