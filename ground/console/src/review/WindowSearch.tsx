import { useEffect, useMemo, useState } from "preact/hooks";
import { Preloader } from "../station/pictures";
import type { Queue } from "../station/types";
import { useSurvey } from "../surveys/context";
import { useLease } from "./lease";
import { areaUrl, FrameView } from "./FrameView";
import { GLANCE_MS, KeyButton, useKeys } from "./keys";
import { QueueEnd } from "./QueueEnd";
import { useSearch } from "./searching";

const WINDOWS_HELD = 6;

export function WindowSearch({ queue, hint }: { queue: Queue; hint: string }) {
  const [lease, holdings] = useLease(useSurvey().survey.id, queue, 1, WINDOWS_HELD);
  const task = holdings.tasks.at(0);
  const search = useSearch({
    queue,
    place: task,
    goBack: (one) => lease.putFirst([one]),
    onChange: () => lease.refresh(),
  });
  const [shown, setShown] = useState<{ id: string; atMs: number }>();

  const preloader = useMemo(() => new Preloader(), []);
  useEffect(
    () => preloader.want(holdings.tasks.map((one) => areaUrl(one.frame_id, one.context_xyxy_px))),
    [holdings.tasks],
  );

  function finish() {
    if (performance.now() - shown!.atMs < GLANCE_MS) return;
    search.recordLook([task!.id]);
    lease.finish([task!]);
  }

  const done = task && shown?.id === task.id ? finish : undefined;
  useKeys({ ...search.keys, Enter: done });
  const [x1, y1, x2, y2] = task?.context_xyxy_px ?? [0, 0, 0, 0];
  const added = search.added.filter(({ xyxy_px: box }) => box[0] < x2 && box[1] < y2 && box[2] > x1 && box[3] > y1);
  return (
    <>
      <div class="hint">
        <p>{hint}</p>
      </div>
      <div class="stage">
        {task ? (
          <FrameView
            key={task.id}
            frameId={task.frame_id}
            area={task.context_xyxy_px}
            cmPerPx={task.cm_per_px}
            focus={task.xyxy_px}
            marks={[...task.marks, ...added]}
            adding={search.adding}
            onOpen={search.onOpen}
            onLoad={() => setShown({ id: task.id, atMs: performance.now() })}
          />
        ) : (
          <QueueEnd queue={queue} {...holdings} />
        )}
      </div>
      <div class="action-bar">
        {search.buttons}
        <KeyButton name="Enter" act={done} kind="primary">
          {added.length || task?.marks.some((mark) => mark.known) ? "Looked, no more" : "Looked, empty"}
        </KeyButton>
      </div>
    </>
  );
}
