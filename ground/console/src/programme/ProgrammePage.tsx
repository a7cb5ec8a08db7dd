import { useMemo, useState } from "preact/hooks";
import { ImportCard } from "../imports/ImportCard";
import { Choice, Field } from "../parts/forms";
import { Card, Empty, Provisional, Table, Waiting } from "../parts/layout";
import { SiteDialog } from "../sites/SiteDialog";
import { API, withQuery } from "../station/api";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { Programme } from "../station/types";
import { SeriesChart, totalSeries, Verdict } from "./series";
import { SiteMap } from "./SiteMap";
import { SiteTable } from "./SiteTable";
import { MONTHS, slopeSpan, yearly } from "./wording";

const SUMMARIES = [
  ["mean", "Their mean"],
  ["peak", "Their peak"],
];
const LENGTHS = MONTHS.map((_, n) => [`${n + 1}`, n === 11 ? "All year" : `${n + 1} month${n ? "s" : ""}`]);

export function ProgrammePage() {
  const [choice, setChoice] = useState<Record<string, string>>({});
  const [openId, setOpenId] = useState<string>();
  const resource = useResource<Programme>(withQuery("/programme", choice), {
    topics: [...ANIMAL_TOPICS, "flight"],
    keepOld: true,
  });
  const programme = resource.data;
  const open = programme?.sites.find(({ id }) => id === openId);
  const sheet = useMemo(() => programme && <SiteTable programme={programme} onOpen={setOpenId} />, [programme]);
  const choose = (name: string, label: string, value: unknown, options: string[][]) => (
    <Field label={label}>
      <Choice
        label={label}
        value={`${value}`}
        options={options}
        onChange={(to) => setChoice({ ...choice, [name]: to })}
      />
    </Field>
  );

  return (
    <main class="sheet programme">
      <div class="row heading">
        <h1>Programme</h1>
        <span class="spacer" />
        {programme?.species && (
          <>
            {choose(
              "species",
              "Species",
              programme.species,
              [...new Set([...programme.all_species, programme.species])].map((name) => [name, name]),
            )}
            {choose("summary", "Visits in one season", programme.summary, SUMMARIES)}
            {choose(
              "first_month",
              "A season begins in",
              programme.first_month,
              MONTHS.map((name, n) => [`${n + 1}`, name]),
            )}
            {choose("months", "It lasts", programme.months, LENGTHS)}
          </>
        )}
      </div>
      <div class="columns">
        {!programme ? (
          <Waiting on={resource} />
        ) : programme.sites.length ? (
          <>
            <TotalCard programme={programme} />
            <SiteMap programme={programme} onOpen={setOpenId} />
            {sheet}
          </>
        ) : (
          <div class="wide">
            <Empty title="No sites yet">
              <p>A survey joins its site when its flight ends. You can also import the totals that you already have.</p>
            </Empty>
          </div>
        )}
        {!!programme?.left_out.length && (
          <Card title="Surveys that are left out" note="A survey's field record can overrule its ground." wide>
            <Table
              columns={["Survey", "Why"]}
              rows={programme.left_out.map((one) => [
                <a href={`#/surveys/${one.survey_id}/setup`}>{one.name}</a>,
                one.reason,
              ])}
            />
          </Card>
        )}
        <ImportCard
          title="Past totals"
          note="A CSV file with site, year or date, and count, or with a column for each year. It may also have species, class, method, se, lat and lon. You are shown what it will do first."
          kind="totals"
          asks={[
            ["species", "Species, if the file does not say", "seal"],
            ["method", "Method, if the file does not say", "ground count"],
          ]}
        />
        {!!programme?.sites.length && <Downloads choice={choice} />}
      </div>
      {programme && open && <SiteDialog programme={programme} site={open} onClose={() => setOpenId(undefined)} />}
    </main>
  );
}

function TotalCard({ programme }: { programme: Programme }) {
  const { slope, slope_within_methods, refusal, notes, sites } = programme.trend;
  return (
    <Card title="All sites" beside={<Provisional when={sites.some((one) => one.provisional.includes(true))} />}>
      {refusal ? <p class="caveat">{refusal}</p> : <Verdict slope={slope_within_methods ?? slope} />}
      <SeriesChart programme={programme} series={totalSeries(programme)} />
      {slope && slope_within_methods && (
        <p class="note">
          With no allowance for the change of method it would be {yearly(slope.rate)} a year ({slopeSpan(slope)}).
        </p>
      )}
      {notes.map((note) => (
        <p class="note">{note}</p>
      ))}
    </Card>
  );
}

function Downloads({ choice }: { choice: Record<string, string> }) {
  const [exact, setExact] = useState(false);
  return (
    <Card title="Report and data" wide>
      <div class="row">
        <a class="button primary" href={withQuery(`${API}/programme/report`, { ...choice, exact })} download>
          Download the report
        </a>
        <a class="button" href={withQuery(`${API}/programme/export`, { exact })} download>
          Export all surveys
        </a>
        {useMayOperate() && (
          <label class="check">
            <input type="checkbox" checked={exact} onChange={() => setExact(!exact)} />
            Exact positions
          </label>
        )}
      </div>
      <p class="note">
        {exact
          ? "These files will say exactly where the animals are. Share them with care."
          : "Positions in these files are blurred to about 11 km."}
      </p>
    </Card>
  );
}
