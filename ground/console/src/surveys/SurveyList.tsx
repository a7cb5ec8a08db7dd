import { useState } from "preact/hooks";
import { day, names, plural, whole } from "../parts/format";
import { Field, Form, Select } from "../parts/forms";
import { Badge, Card, Empty, Provisional, Waiting } from "../parts/layout";
import { go } from "../parts/route";
import { call } from "../station/api";
import { ALL_TOPICS, useList, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { Count, Survey } from "../station/types";
import { ModelsCard } from "./ModelsCard";

const KINDS = { total: "Total count", sample: "Sample of transects" };
const SHOWN_AT_ONCE = 20;

export const SurveyFields = ({ survey }: { survey?: Survey }) => (
  <>
    <Field label="Name">
      <input name="name" required maxLength={200} defaultValue={survey?.name} />
    </Field>
    <Field label="Kind">
      <Select name="kind" usual={survey?.kind} options={Object.entries(KINDS)} />
    </Field>
    <Field label="Species, with commas between">
      <input name="species" placeholder="All that the model knows" defaultValue={survey?.species.join(", ")} />
    </Field>
    <Field label="Classes, with commas between">
      <input name="classes" placeholder="Optional, such as adult, pup" defaultValue={survey?.classes.join(", ")} />
    </Field>
  </>
);

export const surveyBody = ({ name, kind, species, classes }: Record<string, string>) => ({
  name,
  kind,
  species: names(species),
  classes: names(classes),
});

async function create(values: Record<string, string>) {
  const survey = await call<Survey>("POST", "/surveys", surveyBody(values));
  go(`/surveys/${survey.id}/setup`);
}

export function SurveyList() {
  const surveys = useList<Survey>("/surveys", { topics: ["survey", "flight"], everyMs: 15_000 });
  const [shown, setShown] = useState(SHOWN_AT_ONCE);
  const mayOperate = useMayOperate();
  return (
    <main class="sheet">
      <h1>Surveys</h1>
      <div class="with-aside">
        {!surveys.data ? (
          <Waiting on={surveys} />
        ) : surveys.data.length ? (
          <div class="surveys">
            {surveys.data.slice(0, shown).map((survey) => (
              <SurveyLink key={survey.id} survey={survey} />
            ))}
            {surveys.data.length > shown && <button onClick={() => setShown(shown + SHOWN_AT_ONCE)}>Show older</button>}
          </div>
        ) : (
          <Empty title="No surveys yet">
            <p>A survey is one question about one area. Create one, and then add pictures or enrol an aircraft.</p>
          </Empty>
        )}
        {mayOperate && (
          <div class="stack">
            {" "}
            <Card title="New survey">
              <Form action="Create survey" stacked onSubmit={create}>
                <SurveyFields />
              </Form>
            </Card>
            <ModelsCard />
          </div>
        )}
      </div>
    </main>
  );
}

function SurveyLink({ survey }: { survey: Survey }) {
  const count = useResource<Count>(`/surveys/${survey.id}/counts`, { topics: ALL_TOPICS }).data;
  return (
    <a class="card" href={`#/surveys/${survey.id}`}>
      <div>
        <h2>{survey.name}</h2>
        <p class="note">
          {[KINDS[survey.kind], day(survey.created_at), count && plural(count.frames, "frame")]
            .filter(Boolean)
            .join(" · ")}
        </p>
      </div>
      {!!count?.open_flights && <Badge kind="confirmed">Flying</Badge>}
      {survey.finalised_at && !(count?.frames && count.provisional) && <Badge kind="confirmed">Finalised</Badge>}
      {!!count?.frames && (
        <>
          <Provisional when={count.provisional} final={survey.finalised_at} />
          <strong class={count.provisional ? "figure provisional" : "figure"}>{whole(count.total)}</strong>
        </>
      )}
    </a>
  );
}
