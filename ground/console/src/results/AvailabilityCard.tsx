import { capital, rough } from "../parts/format";
import { Field, Form } from "../parts/forms";
import { Card, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import type { Figures } from "../station/types";
import { useSurvey } from "../surveys/context";

export function AvailabilityCard({ all }: { all: Figures[] }) {
  const { path, mayChange } = useSurvey();
  const route = (species: string) => `${path}/availability/${encodeURIComponent(species)}`;
  const save = ({ species, share, se, source }: Record<string, string>) =>
    call("PUT", route(species), { share: Number(share), se: Number(se), source });
  return (
    <Card
      title="Animals out of sight"
      note="Pictures miss those at sea or under cover. Until the share in sight is given, the estimate leaves them out."
    >
      <Table
        columns={["Species", "#Share in sight", "Source", ""]}
        rows={all.flatMap(({ species, availability: given }) =>
          given
            ? [
                [
                  capital(species!),
                  `${rough(given.share)} ± ${rough(given.se)}`,
                  given.source,
                  mayChange && <button onClick={() => attempt(() => call("DELETE", route(species!)))}>Remove</button>,
                ],
              ]
            : [],
        )}
      />
      {mayChange && (
        <details>
          <summary>Give the share in sight</summary>
          <Form action="Apply" clears onSubmit={save}>
            <Field label="Of the species">
              <select name="species">
                {all
                  .toSorted((a, b) => b.count - a.count)
                  .map(({ species }) => (
                    <option value={species!}>{capital(species!)}</option>
                  ))}
              </select>
            </Field>
            <Field label="Share, from 0 to 1">
              <input name="share" type="number" required min={0.001} max={1} step="any" placeholder="0.7" />
            </Field>
            <Field label="Its standard error">
              <input name="se" type="number" required min={0} max={1} step="any" placeholder="0.05" />
            </Field>
            <Field label="Source">
              <input name="source" required maxLength={200} />
            </Field>
          </Form>
        </details>
      )}
    </Card>
  );
}
