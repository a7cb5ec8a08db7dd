// A page of crops that fits the screen, so that nothing on it is out of sight.
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { capital } from "../parts/format";
import { Choice } from "../parts/forms";
import { Dialog } from "../parts/layout";
import { post, refused, type Content } from "../station/outbox";
import { Preloader } from "../station/pictures";
import type { Queue, Shown, Task } from "../station/types";
import { useSurvey } from "../surveys/context";
import { AnimalDialog } from "./AnimalDialog";
import { Crop, isLoaded, isSeen, taskUrl } from "./Crop";
import { useLease } from "./lease";
import { GAP_PX, useFit } from "./fit";
import { FrameView } from "./FrameView";
import { KeyButton, useKeys, useVerdicts, type Judgement } from "./keys";
import { QueueEnd } from "./QueueEnd";
import { useSteps } from "./steps";

const SIZES_PX = [96, 122, 170, 240];
const PAGES_HELD = 2;

type Judgements = Record<string, Judgement>;
type Step = { undoing?: Content; page: Task[]; judgements: Judgements; cursorId?: string };

/** The crops whose verdicts were refused as stale. They are settled in the list of those, and not in the grid. */
function useDisputed() {
  const ids = useRef(new Set<unknown>()).current;
  for (const parcel of refused.use())
    if (!parcel.reason && "opinions" in parcel) ids.add(parcel.opinions[0].sighting_id);
  return ids;
}

export function CropGrid({ queue, hint }: { queue: Queue; hint: ComponentChildren }) {
  const { survey, species } = useSurvey();
  const [zoom, setZoom] = useState(queue === "drawn_animals" ? 2 : 1);
  const { ref, columns, sidePx, size } = useFit(SIZES_PX[zoom]);
  const [lease, holdings] = useLease(survey.id, queue, size, PAGES_HELD);
  const [judgements, setJudgements] = useState<Judgements>({});
  const [cursorId, setCursorId] = useState<string>();
  const [opened, setOpened] = useState<Task>();
  const [blindSpecies, setBlindSpecies] = useState(species[0]?.name);
  const steps = useSteps<Step>(queue);
  const disputed = useDisputed();
  const grid = useRef<HTMLDivElement>(null);

  const blind = queue === "blind";
  const page = holdings.tasks.slice(0, size);
  // The cursor is on an animal, not on a place. If a smaller page no longer holds that one, it is nowhere.
  const cursor = cursorId ? page.findIndex(({ id }) => id === cursorId) : 0;
  const current: Task | undefined = page[cursor];
  const isLost = ({ id }: Task) => holdings.lost.includes(id) || disputed.has(id);
  const rest = page.filter((task) => !judgements[task.id] && !isLost(task));
  const usualVerdict = queue === "faint" ? "reject" : "confirm";

  const preloader = useMemo(() => new Preloader(), []);
  useEffect(() => preloader.want(holdings.tasks.map(taskUrl)), [holdings.tasks]);
  useEffect(() => () => preloader.want([]), []);
  useLayoutEffect(() => grid.current?.focus(), [page.length > 0]);

  const remember = (undoing?: Content) => steps.push({ undoing, page, judgements, cursorId: current?.id });

  /** "Confirm" names the species and class that were on the screen, whatever the station thinks by the time it arrives. */
  function record(tasks: Task[], given: Judgement, shown?: Shown) {
    const said = (task: Task): Judgement =>
      given.verdict === "confirm"
        ? {
            ...given,
            species: given.species ?? judgements[task.id]?.species ?? task.species ?? blindSpecies,
            class_name: given.class_name ?? judgements[task.id]?.class_name ?? task.class_name,
          }
        : given;
    const onCrop = ({ id, review_ids, marks }: Task): Shown => ({
      review_ids,
      amends: id in judgements,
      apart_from: marks.map((mark) => mark.animal_id),
    });
    const opinions = tasks.map((task) => ({
      sighting_id: task.id,
      ...said(task),
      blind,
      shown: shown ?? onCrop(task),
    }));
    remember(tasks.length ? { undo: post(survey.id, { opinions }) } : undefined);
    return Object.fromEntries(tasks.map((task) => [task.id, said(task)]));
  }

  function judgeCurrent(given: Judgement) {
    if (!isLoaded(current!) && given.verdict !== "unsure") return;
    if (!isLost(current!)) setJudgements({ ...judgements, ...record([current!], given) });
    setCursorId((page[cursor + 1] ?? current).id);
  }

  /** What has not been seen stays for the next page. */
  function finishPage(verdict: "confirm" | "reject") {
    const seen = rest.filter(isSeen);
    const done = page.filter((task) => !rest.includes(task) || seen.includes(task));
    if (!done.length) return;
    record(seen, { verdict });
    lease.finish(done);
    setJudgements(
      Object.fromEntries(Object.entries(judgements).filter(([id]) => !done.some((task) => task.id === id))),
    );
    setCursorId(undefined);
  }

  function undo() {
    const step = steps.pop();
    if (step.undoing) post(survey.id, step.undoing);
    lease.putFirst(step.page);
    setJudgements(step.judgements);
    setCursorId(step.cursorId);
  }

  const whilePage = (act: () => void) => (page.length ? act : undefined);
  const move = (by: number) => () => setCursorId((current ? (page[cursor + by] ?? current) : page[0])?.id);
  const [verdictKeys, verdictButtons] = useVerdicts(current && judgeCurrent);
  const keys = {
    ...verdictKeys,
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    ArrowUp: move(-columns),
    ArrowDown: move(columns),
    Enter: whilePage(() => finishPage(usualVerdict)),
    "Shift+x": whilePage(() => finishPage("reject")),
    o: current && (() => setOpened(current)),
    z: steps.all.length ? undo : undefined,
    "+": zoom < SIZES_PX.length - 1 ? () => setZoom(zoom + 1) : undefined,
    "-": zoom > 0 ? () => setZoom(zoom - 1) : undefined,
  };
  useKeys({ ...keys, " ": keys.o, "=": keys["+"] });

  function judgeOpened(given: Judgement, shown: Shown) {
    setJudgements({ ...judgements, ...record([opened!], given, shown) });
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
            aria-activedescendant={current && `crop-${current.id}`}
            style={{ gridTemplateColumns: `repeat(${columns}, ${sidePx}px)`, gap: `${GAP_PX}px` }}
          >
            {page.map((task, n) => (
              <Crop
                key={task.id}
                task={task}
                judgement={disputed.has(task.id) ? undefined : judgements[task.id]}
                isLost={isLost(task)}
                isCurrent={n === cursor}
                onClick={() => (n === cursor ? setOpened(task) : setCursorId(task.id))}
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
        <AnimalDialog
          animalId={opened.id}
          onJudge={judgeOpened}
          onDecide={({ id }) => {
            remember({ undoDecisionId: id });
            lease.refresh();
          }}
          onClose={() => setOpened(undefined)}
        />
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
