import { useState } from "preact/hooks";
import { Field, Form, Select } from "../parts/forms";
import { Badge, Card, Facts } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import { useList, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { FeatureCollection, FieldRecordView, SiteView } from "../station/types";
import { useSurvey } from "../surveys/context";

const RULINGS = [
  ["null", "If it searched the site's usual ground"],
  ["true", "Always"],
  ["false", "Never"],
];

export function FieldRecordCard() {
  const { path } = useSurvey();
  const record = useResource<FieldRecordView>(`${path}/record`, { topics: ["survey", "flight"] }).data;
  const hasArea = !!useResource<FeatureCollection>(`${path}/area`, { topics: ["survey"] }).data?.features.length;
  const sites = useList<SiteView>("/sites").data ?? [];
  const mayOperate = useMayOperate();
  const [isSaved, setSaved] = useState(false);
  const [added, setAdded] = useState(0);
  if (!record) return null;
  const { site, day, observers = [], tide, weather, notes, in_programme = null } = record;
  const own = Object.entries(record.fields ?? {});
  const rows = [...own, ...Array.from({ length: added }, () => ["", ""])];

  async function save(values: Record<string, string>) {
    setSaved(false);
    const fields = rows.map((_, n) => [values[`name${n}`].trim(), values[`value${n}`]]);
    if (fields.some(([name, value]) => value.trim() && !name)) throw new Error("each of your own fields needs a name");
    const named = fields.filter(([name]) => name);
    if (new Set(named.map(([name]) => name)).size < named.length) throw new Error("two fields have the same name");
    await call("PATCH", `${path}/record`, {
      site: values.site.trim() === site?.name ? null : values.site.trim() || null,
      observers: values.observers.split(";").flatMap((name) => name.trim() || []),
      day: values.day || null,
      tide: values.tide,
      weather: values.weather,
      notes: values.notes,
      fields: Object.fromEntries(named),
      in_programme: JSON.parse(values.in_programme),
    });
    setAdded(0);
    setSaved(true);
  }

  function share() {
    const question = `The open and future surveys of ${site!.name} take this area, unless they have their own.`;
    if (confirm(question)) attempt(() => call("POST", `${path}/area/share`));
  }

  const input = (name: string, label: string, value?: string, placeholder?: string, list?: string) => (
    <Field key={`${name} ${value}`} label={label}>
      <input name={name} maxLength={1000} defaultValue={value} placeholder={placeholder} list={list} />
    </Field>
  );
  return (
    <Card
      title="Field record"
      wide
      beside={<span role="status">{isSaved && <Badge kind="confirmed">Saved</Badge>}</span>}
    >
      {mayOperate ? (
        <Form action="Keep the record" onSubmit={save}>
          <div class="record">
            {input("site", "Site", site?.name, "Found when the flight ends", "sites")}
            <Field key={`day ${day}`} label="Date, if the pictures lack it">
              <input name="day" type="date" defaultValue={day ?? ""} />
            </Field>
            {input("observers", "Observers", observers.join("; "), "One; another")}
            {input("tide", "Tide", tide)}
            {input("weather", "Weather", weather)}
            {rows.flatMap(([name, value], n) => [
              input(`name${n}`, "Your own field", name),
              input(`value${n}`, "Its value", value),
            ])}
            <Field key={notes} label="Notes">
              <textarea name="notes" rows={2} maxLength={20000} defaultValue={notes} />
            </Field>
          </div>
          <datalist id="sites">
            {sites.map(({ name }) => (
              <option value={name} />
            ))}
          </datalist>
          <Field label="Use it in the programme">
            <Select name="in_programme" usual={`${in_programme}`} options={RULINGS} />
          </Field>
          <button type="button" onClick={() => setAdded(added + 1)}>
            Add a field
          </button>
          {site && hasArea && (
            <button type="button" onClick={share}>
              Give its area to the site
            </button>
          )}
        </Form>
      ) : (
        <Facts
          of={[
            ["Site", site?.name],
            ["Date", day],
            ["Observers", observers.join("; ")],
            ["Tide", tide],
            ["Weather", weather],
            ["Notes", notes],
            ...own,
          ]}
        />
      )}
    </Card>
  );
}
