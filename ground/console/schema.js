// Writes the types of the REST API's bodies, from the OpenAPI document of the Python package beside this folder.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync, writeFileSync } from "node:fs";

const OUT = "src/station/schema.d.ts";
const PRINT = `
import json
from skycount_ground.operations.app import create_app
print(json.dumps(create_app(None).openapi()["components"]))`;

const changedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = ["../skycount_ground", "../../core"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).flatMap((name) => (name.endsWith(".py") ? `${folder}/${name}` : [])),
);

if (["schema.js", ...sources].some((path) => changedMs(path) > changedMs(OUT))) {
  const { compile } = await import("json-schema-to-typescript");
  const components = JSON.parse(execFileSync("python", ["-c", PRINT], { encoding: "utf8" }), (key, value) =>
    key === "title" && typeof value === "string" ? undefined : value,
  );
  const names = Object.keys(components.schemas);
  for (const [title, schema] of Object.entries(components.schemas)) {
    // Requests are the models that refuse unknown fields. An answer holds every field, also those with defaults.
    if (schema.properties && schema.additionalProperties !== false) schema.required = Object.keys(schema.properties);
    schema.title = title;
  }
  const all = { anyOf: names.map((name) => ({ $ref: `#/components/schemas/${name}` })), components };
  const bannerComment = "// Written by schema.js.";
  writeFileSync(OUT, await compile(all, "AnyBody", { additionalProperties: false, bannerComment, maxItems: 4 }));
}
