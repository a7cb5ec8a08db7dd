// What the marks so far promise, and the button that counts with them.
import { useState } from "preact/hooks";
import { percent, plural, whole } from "../parts/format";
import { Fault, Field } from "../parts/forms";
import { Badge, Card, Facts, Provisional } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import { useList } from "../station/resource";
import type { TeachingView, TeachingWindowView as Window, UploadView } from "../station/types";
import { useSurvey } from "../surveys/context";
import { lacking } from "../surveys/LookedFor";
import { speciesNames } from "../surveys/ModelChoice";
import { UploadProgress } from "../surveys/UploadRow";
import { unsent } from "./saving";

type Props = { teaching: TeachingView; windows: Window[] };
type Origin = { teaching?: { survey_id: string; replaces: string } };

const LEAST_MARKS = 10;
const ENOUGH_MARKS = 40; // fewer rarely show all the kinds of ground
const GOOD_F1 = 0.85;

export function Outlook({ teaching, windows }: Props) {
  const { accuracy, species } = teaching;
  const searched = windows.filter(({ state }) => state === "searched");
  const marks = searched.flatMap((window) => window.marks);
  const short = species.find(({ name }) => marks.filter((mark) => mark.species === name).length < LEAST_MARKS);
  const wantsMore =
    !accuracy || accuracy.marks < ENOUGH_MARKS || (accuracy.more_marks_help && accuracy.f1_low < GOOD_F1);
  return (
    <>
      <Card
        title="What to expect"
        beside={
          <Badge kind={wantsMore ? "unsure" : "confirmed"}>{wantsMore ? "More marks help" : "Enough marks"}</Badge>
        }
      >
        <p role="status">
          {plural(marks.length, "mark")} in {plural(searched.length, "searched window")}
        </p>
        {accuracy && accuracy.marks >= LEAST_MARKS ? (
          <>
            <Facts
              of={[
                ["Animals found", percent(accuracy.recall)],
                ["Finds that are right", percent(accuracy.precision)],
              ]}
            />
            <p class="note">
              F1 {accuracy.f1.toFixed(2)} ({accuracy.f1_low.toFixed(2)} to {accuracy.f1_high.toFixed(2)}), tested on{" "}
              {plural(accuracy.marks, "mark")} that it had not seen.{" "}
              {accuracy.marks >= ENOUGH_MARKS &&
                (accuracy.more_marks_help ? "More marks would raise it." : "More marks would add little.")}
            </p>
          </>
        ) : (
          <p class="note">After the first few windows it proposes the marks, and says how well it does.</p>
        )}
      </Card>
      <Card title="Count">
        <Counting teaching={teaching} short={short?.name} isReady={!wantsMore} />
      </Card>
    </>
  );
}

function Counting({ teaching, short, isReady }: { teaching: TeachingView; short?: string; isReady: boolean }) {
  const { survey, path, count, models } = useSurvey();
  const modelOf = (id?: string | null) => models.find((model) => model.id === id);
  const [present, learnt] = [modelOf(survey.model_id), modelOf(teaching.model_id)];
  const origin = (present?.info.provenance as Origin | undefined)?.teaching;
  const before = origin?.survey_id === survey.id ? modelOf(origin.replaces) : present;
  const [taught, known] = [teaching.species.map(({ name }) => name), speciesNames(before)];
  const isOfUse = lacking(
    known,
    before?.info.taught ? lacking(survey.species, taught) : [...survey.species, ...taught],
  );
  const [keep, setKeep] = useState(isOfUse.length < known.length);
  const [name, setName] = useState<string>();
  const usualName = origin?.survey_id === survey.id ? present!.name : taught.join(", ");
  const uploads = useList<UploadView>(`${path}/uploads`, { topics: ["survey", "flight"] }).data ?? [];
  const isSaving = Object.values(unsent.use()).some(({ surveyId }) => surveyId === survey.id);
  const counting = uploads.find(({ state }) => state === "counting");
  const isInUse = learnt && learnt === present;

  if (teaching.task === "learning") {
    return (
      <label class="note">
        {teaching.stage ?? "About to learn"}
        <progress key={teaching.share === null} {...(teaching.share !== null && { value: teaching.share })} />
      </label>
    );
  }
  if (counting) return <UploadProgress {...counting} />;
  // Each of these is read by itself, and a figure from before the new count must not be shown as its result.
  const isBehind = count.windows_unverified || count.uploads_counting || (count.linking && !count.link_error);
  if (teaching.counting || (isInUse && isBehind)) {
    return (
      <label class="note">
        Counting
        <progress />
      </label>
    );
  }
  return (
    <>
      {isInUse && (
        <>
          <p class="headline">
            <strong class={count.provisional ? "figure provisional" : "figure"}>{whole(count.total)}</strong>
            by the model {learnt.name} <Provisional when={count.provisional} />
          </p>
          {uploads.map(({ state, notes }) => state === "failed" && <Fault text={notes[0]} />)}
          {!!count.outdated_frames && (
            <Fault text={`${plural(count.outdated_frames, "frame")} not yet screened by it: animals may be missing`} />
          )}
          <a class="button primary" href={`#${path}/review`}>
            Review the count
          </a>
        </>
      )}
      {learnt && !isInUse && teaching.refusal && (
        <>
          <Fault text={`the model ${learnt.name} was kept but not applied, since ${teaching.refusal}`} />
          <button onClick={() => attempt(() => call("PUT", `${path}/verification`, { model_id: learnt.id }))}>
            Count with it anyway
          </button>
        </>
      )}
      <button
        class={isReady && !isInUse ? "primary" : undefined}
        disabled={!!short || isSaving}
        onClick={() => attempt(() => call("POST", `${path}/teaching/model`, { name: name?.trim() || usualName, keep }))}
      >
        Learn and count again
      </button>
      <p class="note">{short ? `It needs ${LEAST_MARKS} marks of ${short} first.` : "Every review is kept."}</p>
      <details>
        <summary>The model</summary>
        <Field label="Its name, for later surveys">
          <input maxLength={200} value={name ?? usualName} onInput={(event) => setName(event.currentTarget.value)} />
        </Field>
        <label class="check">
          <input type="checkbox" checked={keep} onChange={() => setKeep(!keep)} />
          Keep what it knows of {known.join(", ")}
        </label>
      </details>
    </>
  );
}
