import { useEffect, useState } from "preact/hooks";
import { Fault } from "../parts/forms";
import { Empty, Waiting } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import { useResource } from "../station/resource";
import type { TeachingView, TeachingWindowView as Window } from "../station/types";
import { useSurvey } from "../surveys/context";
import { lacking } from "../surveys/LookedFor";
import { speciesNames } from "../surveys/ModelChoice";
import { Finder } from "./Finder";
import { Marker, windowUrl } from "./Marker";
import { Outlook } from "./Outlook";
import { latest, sendUnsent, unsent } from "./saving";

const MOST_SPECIES = 9;
const BUSY_POLL_MS = 1000;

const bringIntoView = (button: HTMLElement | null) => button?.scrollIntoView({ block: "nearest" });

export function TeachPage() {
  const { survey, path, count, models } = useSurvey();
  const [isBusy, setBusy] = useState(false);
  const reading = useResource<TeachingView>(`${path}/teaching`, {
    topics: ["survey"],
    everyMs: isBusy ? BUSY_POLL_MS : undefined,
  });
  const [finding, setFinding] = useState<{ place: number; measures: boolean }>();
  const [opened, setOpened] = useState<Window>();
  const [chosen, choose] = useState(0);
  const teaching = reading.data;
  unsent.use();
  useEffect(() => void sendUnsent(), []);
  useEffect(() => setBusy(!!teaching?.task || !!teaching?.counting), [teaching]);

  const read = teaching?.windows ?? [];
  const windows = (opened && !read.some(({ id }) => id === opened.id) ? [...read, opened] : read).map(latest);
  const window = windows.find(({ id }) => id === opened?.id) ?? windows.find(({ state }) => state === "open");
  // The window in hand stays there, whatever another person does.
  useEffect(() => setOpened(window), [window?.id]);

  if (count.frames === count.gaps) {
    return (
      <main>
        <Empty title="Teaching needs pictures">
          <p>Upload a flight's pictures. Then come back, and a minute of clicks teaches it any animal in them.</p>
          <a class="button primary" href={`#${path}/setup`}>
            Upload pictures
          </a>
        </Empty>
      </main>
    );
  }
  if (!teaching) {
    return (
      <main>
        <Waiting on={reading} />
      </main>
    );
  }
  const species = teaching.species.map(({ name }) => name);
  if (finding || !species.length || !windows.length) {
    const known = speciesNames(models.find(({ id }) => id === survey.model_id));
    const { place, measures } = finding ?? { place: 0, measures: true };
    return (
      <main class="teach">
        <Finder
          taught={teaching.species}
          place={place}
          measures={measures}
          suggestion={lacking(survey.species, [...known, ...species])[0]}
          onDone={(made) => {
            setFinding(undefined);
            if (made) (setOpened(made), choose(place));
          }}
        />
      </main>
    );
  }
  return (
    <main class="teach">
      <section class="teach-work">
        {window ? (
          <Marker
            key={window.id}
            window={window}
            species={species}
            chosen={Math.min(chosen, species.length - 1)}
            choose={choose}
            onDone={() => setOpened(undefined)}
          />
        ) : teaching.task === "choosing" || Object.keys(unsent.value).length ? (
          <Empty title="Choosing the next windows">
            <p>It learns from your marks, and looks for the ground of which it is least sure.</p>
            <progress aria-label="Choosing the next windows" />
          </Empty>
        ) : (
          <Empty title="Every window is marked">
            <button disabled={!!teaching.task} onClick={() => attempt(() => call("POST", `${path}/teaching/rounds`))}>
              Show more windows
            </button>
          </Empty>
        )}
        <div class="teach-strip" role="group" aria-label="Windows">
          {windows.map((one, n) => (
            <button
              key={one.id}
              ref={one === window ? bringIntoView : undefined}
              aria-pressed={one === window}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => setOpened(one)}
            >
              <img loading={one.state === "open" ? "eager" : "lazy"} alt={`Window ${n + 1}`} src={windowUrl(one)} />
              {one.state !== "open" && (
                <span class={one.state}>{one.state === "searched" ? `✓ ${one.marks.length}` : "Skipped"}</span>
              )}
            </button>
          ))}
        </div>
      </section>
      <aside class="teach-side">
        <Fault text={teaching.fault ?? undefined} />
        <Outlook teaching={teaching} windows={windows} />
        <div class="row">
          <button onClick={() => setFinding({ place: chosen, measures: false })}>Find more myself</button>
          <button onClick={() => setFinding({ place: chosen, measures: true })}>Measure again</button>
          {species.length < MOST_SPECIES && (
            <button onClick={() => setFinding({ place: species.length, measures: true })}>Add a species</button>
          )}
        </div>
      </aside>
    </main>
  );
}
