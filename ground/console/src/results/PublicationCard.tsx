import { useState } from "preact/hooks";
import { Field, Form, Select } from "../parts/forms";
import { Badge, Card } from "../parts/layout";
import { call } from "../station/api";
import { useResource } from "../station/resource";
import type { PublicationView } from "../station/types";
import { useSurvey } from "../surveys/context";

const LICENCES = [
  ["", "None chosen"],
  ["CC0-1.0", "CC0 1.0"],
  ["CC-BY-4.0", "CC BY 4.0"],
  ["CC-BY-NC-4.0", "CC BY-NC 4.0"],
];

export const usePublication = () =>
  useResource<PublicationView>(`${useSurvey().path}/publication`, { topics: ["survey"] }).data;

export function PublicationCard({ species }: { species: string[] }) {
  const { path } = useSurvey();
  const publication = usePublication();
  const [isSaved, setSaved] = useState(false);
  if (!publication) return null;

  async function save(values: Record<string, string>) {
    setSaved(false);
    const named = species.map((name, n) => [name.toLowerCase(), values[n].trim()]).filter(([, given]) => given);
    await call("PUT", `${path}/publication`, {
      authors: values.authors.split(";").flatMap((name) => name.trim() || []),
      licence: values.licence || null,
      scientific_names: Object.fromEntries(named),
    });
    setSaved(true);
  }

  const isOffer = !publication.saved && Object.keys(publication.scientific_names).length > 0;
  return (
    <Card
      title="For publishing"
      wide
      note={`The report and Darwin Core carry these.${isOffer ? " They are another survey's, and count once you save them." : ""}`}
      beside={<span role="status">{isSaved && <Badge kind="confirmed">Saved</Badge>}</span>}
    >
      <Form action="Save the details" onSubmit={save}>
        {species.map((name, n) => (
          <Field key={name} label={`Scientific name of ${name}`}>
            <input name={`${n}`} maxLength={200} defaultValue={publication.scientific_names[name.toLowerCase()]} />
          </Field>
        ))}
        <Field label="Authors">
          <input name="authors" placeholder="One; another" defaultValue={publication.authors.join("; ")} />
        </Field>
        <Field label="Licence">
          <Select name="licence" usual={publication.licence ?? ""} options={LICENCES} />
        </Field>
      </Form>
    </Card>
  );
}
