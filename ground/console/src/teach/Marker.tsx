import { useEffect, useState } from "preact/hooks";
import { capital, plural } from "../parts/format";
import { GLANCE_MS, KeyButton, useKeys } from "../review/keys";
import { API } from "../station/api";
import type { TeachingMark as Mark, TeachingWindowView as Window } from "../station/types";
import { useSurvey } from "../surveys/context";
import { save } from "./saving";
import { distance, Stage, type Point } from "./Stage";

type Props = { window: Window; species: string[]; chosen: number; choose: (place: number) => void; onDone: () => void };

const RING_LENGTHS = 0.35;
const RING_RANGE_PX = [10, 20]; // on the screen

export const windowUrl = ({ id }: Window) => `${API}/teaching-windows/${id}/picture`;
const spot = ({ x_px, y_px }: Mark): Point => [x_px, y_px];
const rectangle = ([x1, y1, x2, y2]: number[]) => `M${x1} ${y1}H${x2}V${y2}H${x1}Z`;

/** One window, in which every animal is to be marked. */
export function Marker({ window, species, chosen, choose, onDone }: Props) {
  const { survey } = useSurvey();
  const [shown, setShown] = useState<"not" | "barely" | "seen">("not");
  const [before, setBefore] = useState<Mark[][]>([]);
  // Better proposals may come at any time, but must not move under the pointer.
  const [first] = useState(window);
  const { marks, state, proposed } = window.proposed ? first : window;
  const ring = (unit: number) =>
    Math.min(Math.max(RING_LENGTHS * window.length_px, RING_RANGE_PX[0] * unit), RING_RANGE_PX[1] * unit);

  // A second press, meant for the window before, must not call this one searched.
  useEffect(() => {
    const timer = shown === "barely" ? setTimeout(() => setShown("seen"), GLANCE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);

  function change(changed: Mark[], history = [...before, marks]) {
    setBefore(history);
    save(survey.id, window, changed, state === "searched" ? state : "open");
  }

  function tap(at: Point, unit: number) {
    const [hit] = marks
      .filter((mark) => distance(spot(mark), at) <= ring(unit))
      .sort((a, b) => distance(spot(a), at) - distance(spot(b), at));
    const others = marks.filter((mark) => mark !== hit);
    const [x_px, y_px] = hit ? spot(hit) : at;
    change(hit?.species === species[chosen] ? others : [...others, { x_px, y_px, species: species[chosen] }]);
  }

  const finish = (as: Window["state"]) =>
    shown === "seen" ? () => (save(survey.id, window, marks, as), onDone()) : undefined;
  const undo = before.length ? () => change(before.at(-1)!, before.slice(0, -1)) : undefined;
  const clear = marks.length ? () => change([]) : undefined;
  const speciesKeys = Object.fromEntries(species.map((_, place) => [place + 1, () => choose(place)]));
  useKeys({ Enter: finish("searched"), s: finish("skipped"), z: undo, c: clear, ...speciesKeys });

  return (
    <>
      <header class="row">
        <h2>
          {proposed && marks.length ? "Correct the proposals" : `Click every ${species.join(" and ")} inside the line`}
        </h2>
        <p class="note spacer">
          {proposed && marks.length
            ? "Click a wrong one away, and click any that is missing."
            : "Click a mark to take it away."}
        </p>
        {species.length > 1 &&
          species.map((name, place) => (
            <KeyButton name={`${place + 1}`} act={() => choose(place)} pressed={place === chosen}>
              <i class={`swatch kind-${place % 4}`} />
              {capital(name)}
            </KeyButton>
          ))}
      </header>
      <Stage
        label={`A window of ${window.frame_name}, with ${plural(marks.length, "mark")}`}
        url={windowUrl(window)}
        area={window.context_xyxy_px}
        onTap={tap}
        onLoad={() => setShown("barely")}
      >
        {(unit) => (
          <>
            <path class="margin" d={rectangle(window.context_xyxy_px) + rectangle(window.xyxy_px)} />
            <path class="core" d={rectangle(window.xyxy_px)} />
            {marks.map((mark) => (
              <circle class="halo" cx={mark.x_px} cy={mark.y_px} r={ring(unit)} />
            ))}
            {marks.map((mark) => (
              <circle
                class={`mark kind-${species.indexOf(mark.species) % 4}${proposed ? " proposed" : ""}`}
                cx={mark.x_px}
                cy={mark.y_px}
                r={ring(unit)}
              />
            ))}
          </>
        )}
      </Stage>
      <div class="row teach-actions">
        <KeyButton name="Z" act={undo}>
          Undo
        </KeyButton>
        <KeyButton name="C" act={clear}>
          Clear
        </KeyButton>
        <KeyButton name="S" act={finish("skipped")}>
          Cannot tell
        </KeyButton>
        <span class="spacer" />
        <KeyButton name="Enter" act={finish("searched")} kind="primary">
          {marks.length ? `All marked (${marks.length}), next` : "None here, next"}
        </KeyButton>
      </div>
    </>
  );
}
