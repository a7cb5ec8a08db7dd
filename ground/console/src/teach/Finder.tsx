// The whole pictures: to measure a species on, or to find more of its animals in.
import { useState } from "preact/hooks";
import { capital, whole } from "../parts/format";
import { Fault, Field } from "../parts/forms";
import { Empty, Waiting } from "../parts/layout";
import { API, call, get, pictureUrl } from "../station/api";
import { announce } from "../station/changes";
import { useResource } from "../station/resource";
import type { Box, TaughtSpecies, TeachingFrame, TeachingWindowView as Window } from "../station/types";
import { useSurvey } from "../surveys/context";
import { distance, middle, Stage, type Point } from "./Stage";

type Props = {
  taught: TaughtSpecies[];
  /** The place in `taught` of the species to name and measure, or of the one to find more of. */
  place: number;
  measures: boolean;
  suggestion?: string;
  onDone: (window?: Window) => void;
};

const THUMBNAIL_PX = 200;
const boxOf = (frame: TeachingFrame): Box => [0, 0, frame.width_px, frame.height_px];

export function Finder({ taught, place, measures, suggestion, onDone }: Props) {
  const { path } = useSurvey();
  const frames = useResource<TeachingFrame[]>(`${path}/teaching/frames`);
  const [index, setIndex] = useState(0);
  const [line, setLine] = useState<[Point, Point]>();
  const [name, setName] = useState(taught[place]?.name ?? suggestion ?? "");
  const [state, setState] = useState<{ busy?: boolean; error?: string; gone?: string }>({});
  const frame = frames.data?.[index];
  if (!frame) return <Waiting on={frames} />;
  const original = `/frames/${frame.id}/original/whole`;

  async function open([x_px, y_px]: Point, length_px?: number) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      const species = Object.assign([...taught], { [place]: { name, frame_id: frame!.id, length_px } });
      if (length_px) await call("PUT", `${path}/teaching`, { species });
      const found = { frame_id: frame!.id, x_px, y_px, species: name };
      onDone(await call<Window>("POST", `${path}/teaching/windows`, found));
      announce();
    } catch (error) {
      setState({ error: (error as Error).message });
    }
  }

  function show(next: number) {
    setIndex(next);
    setLine(undefined);
    setState({});
  }

  function submit(event: Event) {
    event.preventDefault();
    if (line) open(middle(...line), distance(...line));
  }

  return (
    <>
      <section class="teach-work">
        {state.gone ? (
          <Empty title="This picture's original is needed">
            <p>{capital(state.gone)}.</p>
            <a class="button" href={`#${path}/setup`}>
              Upload pictures
            </a>
          </Empty>
        ) : (
          <Stage
            key={frame.id}
            label={frame.name}
            url={API + original}
            area={boxOf(frame)}
            onTap={measures ? undefined : (at) => open(at)}
            onDrag={measures ? (from, to) => setLine([from, to]) : undefined}
            onError={() => get(original).catch((error) => setState({ gone: error.message }))}
          >
            {() => line && <path class="measure" d={`M${line[0]}L${line[1]}`} />}
          </Stage>
        )}
        <div class="teach-strip" role="group" aria-label="Pictures">
          {frames.data!.map((one, n) => (
            <button key={one.id} aria-pressed={n === index} onClick={() => show(n)}>
              <img loading="lazy" alt={one.name} src={pictureUrl(one.id, boxOf(one), THUMBNAIL_PX)} />
            </button>
          ))}
        </div>
      </section>
      <aside class="teach-side">
        {measures ? (
          <form class="card" onSubmit={submit}>
            <h2>{taught[place] ? "Name and measure it again" : "Teach it your animal"}</h2>
            <ol class="teach-steps">
              <li>
                <Field label="Name the species">
                  <input
                    required
                    maxLength={200}
                    autocapitalize="off"
                    value={name}
                    onInput={(event) => setName(event.currentTarget.value)}
                  />
                </Field>
              </li>
              <li>
                <strong>Find one of usual size</strong>
                <p class="note">Click or pinch to zoom in. The pictures likeliest to show one come first.</p>
              </li>
              <li>
                <strong>Drag along it, from nose to tail</strong>
                <p class="note" role="status">
                  {line ? `${whole(distance(...line))} px long. Drag again to change it.` : "Not measured yet."}
                </p>
              </li>
            </ol>
            <Fault text={state.error} />
            <button class="primary" disabled={!line || state.busy}>
              Start marking
            </button>
            <p class="note">Next you click every animal in a few small windows. It takes about a minute.</p>
          </form>
        ) : (
          <section class="card">
            <h2>Click on a {name}</h2>
            <p class="note">A window opens round it. Scroll or pinch to zoom, and drag to move the picture.</p>
            <Fault text={state.error} />
          </section>
        )}
        {taught.length > 0 && <button onClick={() => onDone()}>Back to the windows</button>}
      </aside>
    </>
  );
}
