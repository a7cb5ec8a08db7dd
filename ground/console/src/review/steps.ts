import { Store } from "../station/store";
import { useSurvey } from "../surveys/context";

const MAX_STEPS = 500;
const lists = new Map<string, Store<unknown[]>>();

/** What Z can undo in one queue. It is still there when the operator comes back from another page. */
export function useSteps<Step>(queue: string) {
  const key = `${useSurvey().survey.id}/${queue}`;
  if (!lists.has(key)) lists.set(key, new Store<unknown[]>([]));
  const list = lists.get(key) as Store<Step[]>;
  return {
    all: list.use(),
    push: (step: Step) => list.set([...list.value, step].slice(-MAX_STEPS)),
    pop() {
      const step = list.value.at(-1)!;
      list.set(list.value.slice(0, -1));
      return step;
    },
  };
}
