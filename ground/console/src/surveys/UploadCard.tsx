import { useEffect, useState } from "preact/hooks";
import { bytes, plural, sentence, whole } from "../parts/format";
import { FilePicker } from "../parts/forms";
import { Badge, Card } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import { useResource } from "../station/resource";
import type { Page, UploadView as Upload } from "../station/types";
import { useSurvey } from "./context";
import { fromDrop, fromPicker, sending, upload, type Picked } from "./uploading";

export function UploadCard() {
  const { survey, path } = useSurvey();
  const [isOver, setOver] = useState(false);
  const progress = sending.use();
  const uploads = useResource<Page<Upload>>(`${path}/uploads?limit=5`, { topics: ["survey", "frames", "flight"] }).data;
  const send = (picked: Picked[] | Promise<Picked[]>) => attempt(async () => upload(survey.id, await picked));

  // A drop that misses would make the browser leave the console to show the file.
  useEffect(() => {
    const ignore = (event: Event) => event.preventDefault();
    for (const name of ["dragover", "drop"]) addEventListener(name, ignore);
    return () => ["dragover", "drop"].forEach((name) => removeEventListener(name, ignore));
  }, []);

  return (
    <Card title="Pictures">
      <div
        class={isOver ? "drop over" : "drop"}
        onDragOver={() => setOver(true)}
        onDragLeave={() => setOver(false)}
        onDrop={(event) => {
          setOver(false);
          send(fromDrop(event.dataTransfer!));
        }}
      >
        <strong>Drop a folder of stills, or a video with its .srt</strong>
        <div class="row">
          <FilePicker label="Choose a folder" folder onPick={(files) => send(fromPicker(files))} />
          <FilePicker label="Choose files" multiple onPick={(files) => send(fromPicker(files))} />
        </div>
        <p class="note">Up to 20,000 files, of 32 GiB each and 256 GiB in all</p>
      </div>
      {progress?.surveyId === survey.id && (
        <label>
          Sending {progress.name}: {bytes(progress.sentBytes)} of {bytes(progress.totalBytes)}
          <progress value={progress.sentBytes} max={progress.totalBytes} />
        </label>
      )}
      {uploads?.items.map((one) => one.state !== "receiving" && <Outcome key={one.id} {...one} />)}
    </Card>
  );
}

function Outcome({ id, name, state, frames, total_frames, notes }: Upload) {
  return (
    <div class="upload">
      <div class="row">
        <strong class="spacer">{name}</strong>
        {state === "done" && <Badge kind="confirmed">Counted {plural(frames, "frame")}</Badge>}
        {state === "failed" && <Badge kind="rejected">Not counted</Badge>}
        {state === "counting" && (
          <>
            <Badge kind="">Counting, frame {whole(frames)}</Badge>
            <button onClick={() => attempt(() => call("DELETE", `/uploads/${id}`))}>Stop</button>
          </>
        )}
      </div>
      {state === "counting" && (
        <progress aria-label={name} {...(total_frames && { value: frames, max: total_frames })} />
      )}
      {notes.map((note) => (
        <p class="note">{note.startsWith(name) ? note : sentence(note)}</p>
      ))}
    </div>
  );
}
