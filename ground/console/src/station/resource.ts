import { useLayoutEffect, useState } from "preact/hooks";
import { get, getAll, type Refusal } from "./api";
import { onChange } from "./changes";
import type { Topic } from "./types";

export const ANIMAL_TOPICS: Topic[] = ["survey", "animals", "reviews"];
export const ALL_TOPICS: Topic[] = [...ANIMAL_TOPICS, "flight", "frames", "sightings"];

const LEAST_REST_MS = 300;
const REST_PER_WORK = 3; // so that no reading keeps the station busy for over a quarter of the time

type Options = { topics?: Topic[]; everyMs?: number; keepOld?: boolean };
export type Resource<Data> = { data?: Data; error?: string };

/** The answer to a GET, read again after changes on `topics` in the survey that the path names, if it names one. */
export function useResource<Data>(path: string | null, options: Options = {}, read = get<Data>): Resource<Data> {
  const [state, setState] = useState<Resource<Data> & { path?: string }>({});
  useLayoutEffect(() => {
    if (!path) return;
    let [live, busy, stale, urgent] = [true, false, false, false];
    let resting: number | undefined;

    async function refresh() {
      stale = busy;
      if (busy || !live) return;
      [busy, urgent] = [true, false];
      const started = performance.now();
      try {
        const data = await read(path!);
        if (live) setState({ path: path!, data });
      } catch (error) {
        const { status, message } = error as Refusal;
        const keeps = (old: typeof state) => old.data && old.path === path && (status === 0 || status >= 500);
        if (live) setState((old) => (keeps(old) ? old : { path: path!, error: message }));
      }
      const rest = Math.max(LEAST_REST_MS, REST_PER_WORK * (performance.now() - started));
      if (urgent) wake();
      else resting = setTimeout(wake, rest);
    }

    function wake() {
      clearTimeout(resting);
      [busy, resting] = [false, undefined];
      if (stale) refresh();
    }

    refresh();
    const timer = options.everyMs && setInterval(refresh, options.everyMs);
    const surveyId = path.match(/^\/surveys\/(\w+)/)?.[1];
    const stop = onChange((change) => {
      const isOurs =
        change && options.topics?.includes(change.topic) && (surveyId ?? change.survey_id) === change.survey_id;
      // What the operator has just saved waits for no rest, or the next page would work from the old values.
      urgent ||= !change;
      if (!change || isOurs) refresh();
      if (urgent && resting) wake();
    });
    return () => {
      live = false;
      clearInterval(timer);
      stop();
    };
  }, [path, options.everyMs]);
  return state.path === path || options.keepOld ? state : {};
}

export const useList = <Item>(path: string | null, options?: Options) => useResource(path, options, getAll<Item>);
