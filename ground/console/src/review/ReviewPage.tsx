import { whole } from "../parts/format";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import { useSurvey } from "../surveys/context";
import { AnimalList } from "./AnimalList";
import { CropGrid } from "./CropGrid";
import type { Queue } from "../station/types";
import { FrameJoining } from "./FrameJoining";
import { FrameSearch } from "./FrameSearch";
import { QUEUES, QueueSizesContext, type QueueSizes } from "./queues";
import { WindowSearch } from "./WindowSearch";

export function ReviewPage({ parts: [section, frameId] }: { parts: string[] }) {
  const { survey, path, mayChange, count } = useSurvey();
  const sizes = useResource<QueueSizes>(mayChange ? `${path}/queues` : null, { topics: ANIMAL_TOPICS }).data;
  const shown = !mayChange ? "all" : section || "counted";
  const queue = Object.hasOwn(QUEUES, shown) ? (shown as Queue) : undefined;
  const tab = (name: string, title: string, size?: number) => (
    <a href={`#${path}/review/${name}`} aria-current={shown === name ? "page" : undefined}>
      {title} {!!size && <b>{whole(size)}</b>}
    </a>
  );
  return (
    <main class="review">
      {mayChange && (
        <nav class="queues" aria-label="Queues">
          {Object.entries(QUEUES)
            .filter(([name]) => name !== "unclassed" || survey.classes.length)
            .map(([name, { title }]) => tab(name, title, sizes?.[name as Queue]))}
          {tab("frames", "Frames")}
          {(count.unplaced_frames > 0 || shown === "breaks") && tab("breaks", "Breaks", count.breaks)}
          {tab("all", "All animals")}
        </nav>
      )}
      <QueueSizesContext.Provider value={sizes}>
        {queue === "audits" || queue === "drawn_windows" ? (
          <WindowSearch key={queue} queue={queue} hint={QUEUES[queue].hint} />
        ) : queue ? (
          <CropGrid key={queue} queue={queue} hint={QUEUES[queue].hint} />
        ) : shown === "frames" ? (
          <FrameSearch frameId={frameId} />
        ) : shown === "breaks" ? (
          <FrameJoining />
        ) : (
          <AnimalList />
        )}
      </QueueSizesContext.Provider>
    </main>
  );
}
