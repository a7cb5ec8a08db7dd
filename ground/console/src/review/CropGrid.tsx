// A page of crops that fits the screen, so that nothing on it is out of sight.
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { capital } from "../parts/format";
import { Choice } from "../parts/forms";
import { Dialog } from "../parts/layout";
import { post, type Parcel } from "../station/outbox";
import { Preloader } from "../station/pictures";
import type { Queue, Task } from "../station/types";
import { useSurvey } from "../surveys/context";
import { AnimalDialog } from "./AnimalDialog";
import { Crop, isLoaded, isSeen, taskUrl } from "./Crop";
import { useLease } from "./lease";
import { FrameView } from "./FrameView";
import { KeyButton, useKeys, useVerdicts, type Judgement } from "./keys";
import { QueueEnd } from "./QueueEnd";

const GAP_PX = 8;
const SIZES_PX = [96, 122, 170, 240];
const MAX_PAGE = 120;
const PAGES_HELD = 3;

type Judgements = Record<string, Judgement>;
type Step = { parcel?: Parcel; page: Task[]; judgements: Judgements; cursor: number };

function useFit(leastSidePx: number) {
  const ref = useRef<HTMLDivElement>(null);
  const [[width, height], setRoom] = useState([0, 0]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setRoom([contentRect.width, contentRect.height]));
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, []);
  const fitting = (room: number, side: number) => Math.max(1, Math.floor((room + GAP_PX) / (side + GAP_PX)));
  const sideFor = (room: number, amount: number) => (room + GAP_PX) / amount - GAP_PX;
  const rows = fitting(height, leastSidePx);
  const columns = Math.max(fitting(width, sideFor(height, rows) * 0.93), 1);
  const sidePx = Math.floor(Math.min(sideFor(width, columns), sideFor(height, rows)));
  return { ref, columns, sidePx, size: width && height ? Math.min(MAX_PAGE, rows * columns) : 0 };
}

export function CropGrid({ queue, hint }: { queue: Queue; hint: ComponentChildren }) {
  const { survey, species } = useSurvey();
  const [zoom, setZoom] = useState(queue === "drawn_animals" ? 2 : 1);
  const { ref, columns, sidePx, size } = useFit(SIZES_PX[zoom]);
  const [lease, holdings] = useLease(survey.id, queue, size, PAGES_HELD);
  const [judgements, setJudgements] = useState<Judgements>({});
  const [place, setCursor] = useState(0);
  const [opened, setOpened] = useState<Task>();
  const [blindSpecies, setBlindSpecies] = useState(species[0]?.name);
  const steps = useRef<Step[]>([]).current;
  const grid = useRef<HTMLDivElement>(null);

  const blind = queue === "blind";
  const page = holdings.tasks.slice(0, size);
  const cursor = Math.max(0, Math.min(place, page.length - 1));
  const rest = page.filter(({ id }) => !judgements[id]);
  const usualVerdict = queue === "faint" ? "reject" : "confirm";

  const preloader = useMemo(() => new Preloader(), []);
  useEffect(() => preloader.want(holdings.tasks.map(taskUrl)), [holdings.tasks]);
  useEffect(() => () => preloader.want([]), []);
  useLayoutEffect(() => grid.current?.focus(), [page.length > 0]);

  /** "Confirm" names the species that was on the screen, whatever the station thinks by the time it arrives. */
  function record(tasks: Task[], given: Judgement) {
    const said = (task: Task): Judgement =>
      given.verdict === "confirm"
        ? { ...given, species: judgements[task.id]?.species ?? task.species ?? blindSpecies }
        : given;
    const opinions = tasks.map((task) => ({ sighting_id: task.id, ...said(task), blind }));
    steps.push({ parcel: tasks.length ? post(survey.id, { opinions }) : undefined, page, judgements, cursor });
    return Object.fromEntries(tasks.map((task) => [task.id, said(task)]));
  }

  function judgeCurrent(given: Judgement) {
    if (!isLoaded(page[cursor]) && given.verdict !== "unsure") return;
    setJudgements({ ...judgements, ...record([page[cursor]], given) });
    setCursor(cursor + 1);
  }

  /** What has not been seen stays for the next page. */
  function finishPage(verdict: "confirm" | "reject") {
    const seen = rest.filter(isSeen);
    const done = page.filter((task) => judgements[task.id] || seen.includes(task));
    if (!done.length) return;
    record(seen, { verdict });
    lease.finish(done);
    setJudgements(
      Object.fromEntries(Object.entries(judgements).filter(([id]) => !done.some((task) => task.id === id))),
    );
    setCursor(0);
  }

  function undo() {
    const step = steps.pop()!;
    if (step.parcel) post(survey.id, { undo: step.parcel });
    lease.putFirst(step.page);
    setJudgements(step.judgements);
    setCursor(step.cursor);
  }

  const whilePage = (act: () => void) => (page.length ? act : undefined);
  const move = (by: number) => () => page[cursor + by] && setCursor(cursor + by);
  const [verdictKeys, verdictButtons] = useVerdicts(page.length ? judgeCurrent : undefined);
  const keys = {
    ...verdictKeys,
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    ArrowUp: move(-columns),
    ArrowDown: move(columns),
    Enter: whilePage(() => finishPage(usualVerdict)),
    "Shift+x": whilePage(() => finishPage("reject")),
    o: whilePage(() => setOpened(page[cursor])),
    z: steps.length ? undo : undefined,
    "+": zoom < SIZES_PX.length - 1 ? () => setZoom(zoom + 1) : undefined,
    "-": zoom > 0 ? () => setZoom(zoom - 1) : undefined,
  };
  useKeys({ ...keys, " ": keys.o, "=": keys["+"] });

  function judgeOpened(given: Judgement) {
    setJudgements({ ...judgements, ...record([opened!], given) });
    setOpened(undefined);
  }

  return (
    <>
      <div class="hint">
        <p>{hint}</p>
        {blind && (
          <Choice
            label="The species that Confirm means"
            value={blindSpecies}
            options={species.map(({ name }) => [name, `Confirm as ${name}`])}
            onChange={(name) => {
              setBlindSpecies(name);
              grid.current?.focus();
            }}
          />
        )}
        <KeyButton name="−" act={keys["-"]} kind="quiet">
          Smaller
        </KeyButton>
        <KeyButton name="+" act={keys["+"]} kind="quiet">
          Larger
        </KeyButton>
      </div>
      <div ref={ref} class="stage">
        {page.length ? (
          <div
            ref={grid}
            class="crops"
            role="listbox"
            tabIndex={0}
            aria-label="Animals to review"
            aria-activedescendant={`crop-${page[cursor].id}`}
            style={{ gridTemplateColumns: `repeat(${columns}, ${sidePx}px)`, gap: `${GAP_PX}px` }}
          >
            {page.map((task, n) => (
              <Crop
                key={task.id}
                task={task}
                judgement={judgements[task.id]}
                isCurrent={n === cursor}
                onClick={() => (n === cursor ? setOpened(task) : setCursor(n))}
              />
            ))}
          </div>
        ) : (
          <QueueEnd queue={queue} {...holdings} />
        )}
      </div>
      <div class="action-bar">
        {verdictButtons}
        <KeyButton name="O" act={keys.o} kind="apart">
          Open
        </KeyButton>
        <KeyButton name="Z" act={keys.z}>
          Undo
        </KeyButton>
        <KeyButton name="Enter" act={keys.Enter} kind="primary">
          {rest.length
            ? `${capital(usualVerdict)} ${rest.length < page.length ? "the other" : "all"} ${rest.length}`
            : "Next page"}
        </KeyButton>
      </div>
      {opened?.animal_id && (
        <AnimalDialog animalId={opened.id} onJudge={judgeOpened} onClose={() => setOpened(undefined)} />
      )}
      {opened && !opened.animal_id && (
        <Dialog title="In its frame" onClose={() => setOpened(undefined)}>
          <FrameView
            frameId={opened.frame_id}
            area={surroundings(opened)}
            cmPerPx={opened.cm_per_px}
            focus={opened.xyxy_px}
            marks={[]}
          />
        </Dialog>
      )}
    </>
  );
}

function surroundings({ context_xyxy_px: [x1, y1, x2, y2] }: Task): Task["xyxy_px"] {
  const margin = 1.5 * (x2 - x1);
  return [x1 - margin, y1 - margin, x2 + margin, y2 + margin];
}
