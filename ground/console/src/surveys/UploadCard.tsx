import { useEffect, useRef, useState } from "preact/hooks";
import { bytes } from "../parts/format";
import { FilePicker } from "../parts/forms";
import { Card } from "../parts/layout";
import { attempt } from "../parts/notices";
import { useList } from "../station/resource";
import type { UploadView as Upload } from "../station/types";
import { useSurvey } from "./context";
import { CorrectionFields, correctionsOf } from "./CorrectionFields";
import { LookedFor } from "./LookedFor";
import { ModelChoice } from "./ModelChoice";
import { UploadRow } from "./UploadRow";
import { fromDrop, fromPicker, sending, upload, type Picked } from "./uploading";

export function UploadCard() {
  const { survey, path } = useSurvey();
  const [isOver, setOver] = useState(false);
  const progress = sending.use();
  const uploads = useList<Upload>(`${path}/uploads`, { topics: ["survey", "flight"] }).data;
  const form = useRef<HTMLFormElement>(null);
  const send = (picked: Picked[] | Promise<Picked[]>) =>
    attempt(async () =>
      upload(survey.id, await picked, correctionsOf(Object.fromEntries(new FormData(form.current!)))),
    );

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
        <strong>Drop a folder of stills, a video with its .srt, or an orthomosaic</strong>
        <div class="row">
          <FilePicker label="Choose a folder" folder onPick={(files) => send(fromPicker(files))} />
          <FilePicker label="Choose files" multiple onPick={(files) => send(fromPicker(files))} />
        </div>
        <p class="note">Up to 20,000 files, of 32 GiB each and 256 GiB in all</p>
      </div>
      <ModelChoice />
      <details>
        <summary>Height and camera corrections</summary>
        <form ref={form} class="form" onSubmit={(event) => event.preventDefault()}>
          <CorrectionFields />
        </form>
      </details>
      {progress?.surveyId === survey.id && (
        <label>
          Sending {progress.name}: {bytes(progress.sentBytes)} of {bytes(progress.totalBytes)}
          <progress value={progress.sentBytes} max={progress.totalBytes} />
        </label>
      )}
      {uploads?.map((one) => !(progress && one.state === "receiving") && <UploadRow key={one.id} upload={one} />)}
      <LookedFor />
    </Card>
  );
}
