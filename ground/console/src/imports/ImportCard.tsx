import { useState } from "preact/hooks";
import { day } from "../parts/format";
import { Fault, Field, FilePicker } from "../parts/forms";
import { Card, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call, withQuery } from "../station/api";
import { useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { ImportOutcome, ImportView } from "../station/types";

/** What the user may say of the file: the query's name, a label, and an example or the value of a tick. */
export type Ask = [string, string, string | { ticked: string }];
type Props = {
  title: string;
  note: string;
  kind: string;
  surveyId?: string;
  asks: Ask[];
};
type Shown = { file: File; outcome?: ImportOutcome; fault?: string };

/** Shows what a file would do before it does it, and lists the imports that can be undone. */
export function ImportCard({ title, note, kind, surveyId, asks }: Props) {
  const mayOperate = useMayOperate();
  const imports = useResource<ImportView[]>("/imports", { topics: ["survey"] }).data ?? [];
  const [said, setSaid] = useState<Record<string, string>>({});
  const [shown, setShown] = useState<Shown>();

  function send(file: File, confirm: boolean) {
    const query = { kind, survey_id: surveyId, name: file.name.slice(0, 200), confirm, ...said };
    return call<ImportOutcome>("POST", withQuery("/imports", query), file);
  }

  async function preview(file: File) {
    const waiting = { file };
    setShown(waiting);
    const answer = await send(file, false).then(
      (outcome) => ({ outcome }),
      (error) => ({ fault: error.message }),
    );
    setShown((now) => (now === waiting ? { file, ...answer } : now));
  }

  function say(name: string, value: string) {
    setSaid({ ...said, [name]: value.trim() });
    // What is imported must be what was shown.
    if (shown) setShown({ file: shown.file, fault: "" });
  }

  function undo({ id, name }: ImportView) {
    if (confirm(`This takes back everything that ${name} brought in.`)) attempt(() => call("DELETE", `/imports/${id}`));
  }

  const own = imports.filter((one) => one.kind === kind && one.survey_id === (surveyId ?? null));
  if (!mayOperate && !own.length) return null;
  return (
    <Card title={title} note={mayOperate ? note : undefined} wide>
      {mayOperate && (
        <div class="form">
          {asks.map(([name, label, example]) =>
            typeof example !== "string" ? (
              <label key={name} class="check">
                <input
                  type="checkbox"
                  onChange={(event) => say(name, event.currentTarget.checked ? example.ticked : "")}
                />
                {label}
              </label>
            ) : (
              <Field key={name} label={label}>
                <input
                  maxLength={200}
                  placeholder={example}
                  onInput={(event) => say(name, event.currentTarget.value)}
                />
              </Field>
            ),
          )}
          <FilePicker label="Choose a file" onPick={([file]) => preview(file)} />
        </div>
      )}
      {shown && (
        <div class="preview" role="status">
          <h3>{shown.file.name}</h3>
          <Fault text={shown.fault} />
          {shown.outcome?.summary.map((line) => (
            <p>{line}</p>
          ))}
          {shown.outcome?.warnings.map((line) => (
            <p class="caveat">{line}</p>
          ))}
          {shown.outcome?.changes === false && <p>There is nothing to do.</p>}
          <div class="row">
            {shown.fault !== undefined && <button onClick={() => preview(shown.file)}>Check it again</button>}
            {shown.outcome?.changes && (
              <button
                class="primary"
                onClick={() => attempt(() => send(shown.file, true).then(() => setShown(undefined)))}
              >
                Import
              </button>
            )}
            <button onClick={() => setShown(undefined)}>Cancel</button>
          </div>
        </div>
      )}
      <Table
        columns={["File", "Imported", "Holds", ""]}
        rows={own.map((one) => [
          one.name,
          `${day(one.created_at)}, ${one.operator}`,
          one.summary[0],
          mayOperate && <button onClick={() => undo(one)}>Undo</button>,
        ])}
      />
    </Card>
  );
}
