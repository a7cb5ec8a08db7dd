import { useState } from "preact/hooks";
import { whole } from "../parts/format";
import { Empty, Waiting } from "../parts/layout";
import { attempt } from "../parts/notices";
import { go } from "../parts/route";
import { call } from "../station/api";
import { unsent } from "../station/outbox";
import { ANIMAL_TOPICS, useList, useResource } from "../station/resource";
import type { Frame, FrameDetail, Neighbour } from "../station/types";
import { useSurvey } from "../surveys/context";
import { FrameView } from "./FrameView";
import { GLANCE_MS, KeyButton, useKeys } from "./keys";
import { useSearch } from "./searching";

const WHOLE_FRAME_WIDENING = 2;

export function FrameSearch({ frameId }: { frameId?: string }) {
  const { path } = useSurvey();
  const frames = useList<Frame>(`${path}/frames?gap=false`, { everyMs: 20_000 });
  const id = frameId ?? frames.data?.[0]?.id;
  const frame = useResource<FrameDetail>(id ? `/frames/${id}` : null, { topics: ["sightings", "frames"] });
  const marks = useResource<Neighbour[]>(id ? `/frames/${id}/marks` : null, { topics: ANIMAL_TOPICS }).data;
  const search = useSearch({
    queue: "frames",
    place: id ? { frame_id: id, cm_per_px: frame.data?.cm_per_px ?? null } : undefined,
    goBack: ({ frame_id }) => go(`${path}/review/frames/${frame_id}`),
  });
  const [shown, setShown] = useState<{ id?: string; atMs: number }>();
  const isSaving = unsent.use().length > 0;

  const index = frames.data?.findIndex((one) => one.id === id) ?? -1;
  const open = (other?: Frame) => other && (() => go(`${path}/review/frames/${other.id}`));
  const [previous, next] = [open(frames.data?.[index - 1]), open(frames.data?.[index + 1])];
  const sent = frame.data?.windows.filter(({ state }) => state !== "unsent") ?? [];

  function finish() {
    if (performance.now() - shown!.atMs < GLANCE_MS) return;
    if (sent.length) search.recordLook(sent.map((window) => window.id));
    next?.();
  }

  const done = frame.data && marks && shown?.id === id ? finish : undefined;
  useKeys({ ...search.keys, p: previous, n: next, Enter: done });
  if (frames.data?.length === 0) return <Empty title="No frames yet" />;
  const isWhole = (frame.data?.widening ?? 0) >= WHOLE_FRAME_WIDENING;
  return (
    <>
      <div class="hint">
        <p>
          <strong>{frame.data?.name}</strong> {frames.data && `${whole(index + 1)} of ${whole(frames.data.length)}.`}{" "}
          {!isWhole && "Only the windows that the aircraft sent are sharp, and only they count as searched."}
        </p>
        {frames.data && (
          <input
            type="range"
            aria-label="Frame"
            max={frames.data.length - 1}
            value={index}
            onChange={(event) => open(frames.data![event.currentTarget.valueAsNumber])!()}
          />
        )}
        <KeyButton name="P" act={previous} kind="quiet">
          Previous
        </KeyButton>
        <KeyButton name="N" act={next} kind="quiet">
          Next
        </KeyButton>
        {frame.data && !isWhole && <AskForWhole frame={frame.data} />}
      </div>
      <div class="stage">
        {!frame.data ? (
          <Waiting on={frames.error ? frames : frame} />
        ) : frame.data.has_overview || sent.length ? (
          <FrameView
            cmPerPx={frame.data!.cm_per_px}
            key={id}
            frameId={frame.data.id}
            area={[0, 0, frame.data.width_px!, frame.data.height_px!]}
            marks={[...(marks ?? []), ...(isSaving ? search.added : [])]}
            adding={search.adding}
            onOpen={search.onOpen}
            revision={sent.length}
            onLoad={() => setShown({ id, atMs: performance.now() })}
          />
        ) : (
          <Empty title="The aircraft has sent no picture of this frame" />
        )}
      </div>
      <div class="action-bar">
        {search.buttons}
        <KeyButton name="Enter" act={done} kind="primary">
          {marks?.some((mark) => mark.known) ? "Looked, no more" : "Looked, empty"}
        </KeyButton>
      </div>
    </>
  );
}

function AskForWhole({ frame }: { frame: Frame }) {
  if (!useSurvey().count.open_flights) return null;
  return (
    <button
      class="quiet"
      disabled={frame.whole_wanted}
      onClick={() => attempt(() => call("POST", `/frames/${frame.id}/whole`))}
    >
      {frame.whole_wanted ? "Asked for" : "Ask for the whole frame"}
    </button>
  );
}
