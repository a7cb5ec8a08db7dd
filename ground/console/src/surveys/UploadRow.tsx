import { useState } from "preact/hooks";
import { bytes, plural, sentence, whole } from "../parts/format";
import { Form } from "../parts/forms";
import { Badge, Dialog } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import type { UploadView as Upload } from "../station/types";
import { CorrectionFields, correctionsOf } from "./CorrectionFields";

const GOING_ON = { receiving: "Count what arrived", stopped: "Count the rest", failed: "Try again" };

export function UploadRow({ upload }: { upload: Upload }) {
  const { id, name, state, kept, on_card, notes } = upload;
  const [isCorrecting, setCorrecting] = useState(false);
  const post = (action: string) => attempt(() => call("POST", `/uploads/${id}/${action}`));
  const hasFiles = kept && !on_card;

  function remove() {
    const loss = "The count stays, but you can no longer teach from them or count them again.";
    if (!hasFiles || confirm(`Remove the originals of ${name}? ${loss}`))
      attempt(() => call("DELETE", `/uploads/${id}`));
  }

  return (
    <div class="upload">
      <div class="row">
        <strong class="spacer">{name}</strong>
        <Outcome {...upload} />
        {state === "counting" && <button onClick={() => post("stop")}>Stop</button>}
      </div>
      {state === "counting" && <UploadProgress {...upload} />}
      {notes.map((note) => (
        <p class="note">{note.startsWith(name) || /^\S+\.\w+\b/.test(note) ? note : sentence(note)}</p>
      ))}
      {state !== "counting" && (
        <div class="row">
          <span class="note spacer">
            {on_card
              ? `Read from a card or folder${kept ? "" : ", which is gone"}`
              : kept
                ? `Originals: ${plural(upload.files, "file")}, ${bytes(upload.size_bytes)}`
                : "Its originals are no longer here"}
          </span>
          {kept && state !== "done" && <button onClick={() => post("count")}>{GOING_ON[state]}</button>}
          {kept && <button onClick={() => setCorrecting(true)}>Correct</button>}
          <button class={hasFiles ? "danger" : undefined} onClick={remove}>
            {hasFiles ? "Remove originals" : "Forget"}
          </button>
        </div>
      )}
      {isCorrecting && (
        <Dialog title={`Correct ${name}`} onClose={() => setCorrecting(false)}>
          <Form
            action="Count again"
            onSubmit={(values) =>
              call("POST", `/uploads/${id}/count`, correctionsOf(values)).then(() => setCorrecting(false))
            }
          >
            <CorrectionFields given={upload.corrections} onCard={on_card} />
          </Form>
        </Dialog>
      )}
    </div>
  );
}

function Outcome({ state, frames, total_frames, gaps }: Upload) {
  const searched = `${whole(frames - gaps)}${total_frames ? ` of ${plural(total_frames, "frame")}` : " frames"}`;
  if (state === "counting") return <Badge kind="">Counting</Badge>;
  if (state === "receiving") return <Badge kind="unsure">Not all sent</Badge>;
  if (state === "failed") return <Badge kind="rejected">Not counted</Badge>;
  if (state === "stopped") return <Badge kind="unsure">Stopped after searching {searched}</Badge>;
  if (gaps) return <Badge kind="unsure">Searched {searched}</Badge>;
  return <Badge kind="confirmed">Counted {plural(frames, "frame")}</Badge>;
}

/** The last stage has no measure, so its bar moves without a value. */
export function UploadProgress({ frames, total_frames, windows, total_windows }: Upload) {
  const [text, value, max] =
    frames !== total_frames
      ? [
          `Screening frame ${whole(frames + 1)}${total_frames ? ` of ${whole(total_frames)}` : ""}`,
          frames,
          total_frames,
        ]
      : windows < total_windows
        ? [`Verifying window ${whole(windows + 1)} of ${whole(total_windows)}`, windows, total_windows]
        : ["Counting each animal once", 0, 0];
  return (
    <label class="note">
      {text}
      <progress key={max} {...(max && { value, max })} />
    </label>
  );
}
