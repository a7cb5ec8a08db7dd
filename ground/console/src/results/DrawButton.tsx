import { useState } from "preact/hooks";
import { attempt, notify } from "../parts/notices";
import { go } from "../parts/route";
import type { QueueSizes } from "../review/queues";
import { call, get, withQuery } from "../station/api";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import type { Needed } from "../station/types";
import { useSurvey } from "../surveys/context";

export const USUAL_PRECISION = "0.1";
const [LEAST_ROUND, USUAL_ROUND, MOST_ROUND] = [20, 60, 200];

export function useNeeded(precision: string, species = "") {
  const { path, mayChange } = useSurvey();
  const url = mayChange ? withQuery(`${path}/draws/needed`, { precision, species }) : null;
  return useResource<Needed>(url, { topics: ANIMAL_TOPICS }).data;
}

export function Advice() {
  return (
    <>
      A random sample of animals and windows shows what the machine missed, and gives the estimate's interval.{" "}
      {useNeeded(USUAL_PRECISION)?.advice}
    </>
  );
}

export function UsualDrawButton() {
  return <DrawButton needed={useNeeded(USUAL_PRECISION)} />;
}

export function DrawButton({ needed, species }: { needed?: Needed; species?: string }) {
  const wanted = needed?.reviews ?? needed?.worthwhile;
  const round = wanted ? Math.min(Math.max(wanted, LEAST_ROUND), MOST_ROUND) : USUAL_ROUND;
  const size = Math.min(round, needed?.drawable || Infinity);
  const isExhausted = needed?.drawable === 0;
  const amount = !needed ? "a sample" : needed.drawable == null ? `up to ${size}` : size;
  const { path } = useSurvey();
  const [busy, setBusy] = useState(false);

  async function draw() {
    setBusy(true);
    await attempt(async () => {
      const { pending } = await call<{ pending: number }>("POST", `${path}/draws`, { size, species });
      if (!pending) return isExhausted || notify("nothing is left to draw");
      const sizes = await get<QueueSizes>(`${path}/queues`);
      go(`${path}/review/${sizes.drawn_animals ? "drawn_animals" : "drawn_windows"}`);
    });
    setBusy(false);
  }

  if (isExhausted && !needed.draw_due) return <button disabled>Nothing left to draw</button>;
  return (
    <button class={needed?.done && !isExhausted ? undefined : "primary"} disabled={busy} onClick={draw}>
      {isExhausted ? "Work out the interval" : `Draw ${amount} ${needed?.done ? "more " : ""}to review`}
    </button>
  );
}
