import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { COLOURS } from "../map/leaflet";
import { capital, percent } from "../parts/format";
import { pictureUrl } from "../station/api";
import { onChange } from "../station/changes";
import type { Box, Task } from "../station/types";
import { GLANCE_MS, type Judgement } from "./keys";

const CROP_PX = 224;
const SIGNS = { confirm: "✓", change_species: "✓", reject: "✕", unsure: "?" };

export const taskUrl = (task: Task) => pictureUrl(task.frame_id, task.context_xyxy_px, CROP_PX);

const imageOf = (task: Task) => document.querySelector<HTMLImageElement>(`#crop-${task.id} img`);
export const isLoaded = (task: Task) => !!imageOf(task)?.dataset.shownMs;

/** Its picture has been there for a moment, all of it is on the screen, and no notice lies over it. */
export function isSeen(task: Task) {
  const image = imageOf(task);
  if (!image?.dataset.shownMs || performance.now() - Number(image.dataset.shownMs) < GLANCE_MS) return false;
  const { left, top, right, bottom } = image.getBoundingClientRect();
  if (!image.parentElement!.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2))) return false;
  const { offsetLeft, offsetTop, width, height } = visualViewport!;
  return left >= offsetLeft && top >= offsetTop && right <= offsetLeft + width + 1 && bottom <= offsetTop + height + 1;
}

/** Corners a little way out from the box, which point at the animal and hide none of it. */
function corners([x1, y1, x2, y2]: Box, side: number) {
  const [gap, arm] = [0.04 * side, 0.07 * side];
  return [-1, 1]
    .flatMap((right) => [-1, 1].map((down) => ({ right, down })))
    .map(({ right, down }) => {
      const [x, y] = [(right > 0 ? x2 : x1) + right * gap, (down > 0 ? y2 : y1) + down * gap];
      return `M${x - right * arm} ${y}H${x}V${y - down * arm}`;
    })
    .join("");
}

type Props = { task: Task; judgement?: Judgement; isLost: boolean; isCurrent: boolean; onClick: () => void };

export function Crop({ task, judgement, isLost, isCurrent, onClick }: Props) {
  const image = useRef<HTMLImageElement>(null);
  const [hasFailed, setFailed] = useState(false);
  const noteShown = () => void (image.current && (image.current.dataset.shownMs ||= String(performance.now())));
  useLayoutEffect(() => void (image.current?.complete && image.current.naturalWidth && noteShown()), []);
  useLayoutEffect(() => (hasFailed ? onChange((change) => change || setFailed(false)) : undefined), [hasFailed]);

  const [x1, y1, x2, y2] = task.context_xyxy_px;
  const outcome = judgement && (judgement.species ?? (judgement.verdict === "reject" ? "rejected" : "unsure"));
  const itsClass = judgement ? judgement.class_name : !isLost && task.class_name;
  const words = [outcome ?? (isLost ? "set aside" : task.species), itsClass].filter(Boolean).join(", ");
  return (
    <div
      id={`crop-${task.id}`}
      class={`crop ${judgement?.verdict ?? (isLost ? "lost" : "")}`}
      role="option"
      aria-selected={isCurrent}
      aria-label={words ? undefined : "Animal"}
      onClick={onClick}
    >
      {hasFailed ? (
        <p>No picture</p>
      ) : (
        <img ref={image} src={taskUrl(task)} alt="" onLoad={noteShown} onError={() => setFailed(true)} />
      )}
      <svg viewBox={`${x1} ${y1} ${x2 - x1} ${y2 - y1}`} aria-hidden="true">
        {task.marks
          .filter((mark) => mark.known && mark.status !== "rejected")
          .map(({ xyxy_px: [left, top, right, bottom], outranks }) => (
            <rect
              x={left}
              y={top}
              width={right - left}
              height={bottom - top}
              stroke={outranks ? COLOURS.outranks : COLOURS.white}
            />
          ))}
        <path d={corners(task.xyxy_px, x2 - x1)} stroke={COLOURS.unreviewed} />
      </svg>
      {words && (
        <span class="caption">
          {judgement && SIGNS[judgement.verdict]} {capital(words)}{" "}
          {!judgement && !isLost && task.score != null && <small>{percent(task.score)}</small>}
        </span>
      )}
    </div>
  );
}
