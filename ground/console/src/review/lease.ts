import { useLayoutEffect, useMemo } from "preact/hooks";
import { call, randomKey } from "../station/api";
import { onChange } from "../station/changes";
import { unsent } from "../station/outbox";
import { Store } from "../station/store";
import type { Handout, Queue, Task } from "../station/types";

type Holdings = { tasks: Task[]; elsewhere: number; asked: boolean; error?: string };

const RENEW_MS = 45_000;
const LOOK_AGAIN_MS = 1000;
const MAX_FINISHED_KEPT = 1000;
const MAX_TAKEN = 500;

/** The items that the station has handed to this page, and to no other. */
export class Lease extends Store<Holdings> {
  private path: string;
  private wanted = 0;
  private pageSize = 1;
  private finished: string[] = []; // still held, so that none comes back before its verdict has arrived
  private turn: Promise<unknown> = Promise.resolve();
  private isOpen = true;

  constructor(
    private surveyId: string,
    private queue: Queue,
  ) {
    super({ tasks: [], elsewhere: 0, asked: false });
    this.path = `/surveys/${surveyId}/desks/${randomKey()}`;
  }

  want(pageSize: number, pages: number) {
    [this.pageSize, this.wanted] = [pageSize, pageSize * pages];
    if (this.value.tasks.length < this.wanted) this.sync();
  }

  finish(done: Task[]) {
    this.finished = [...this.finished, ...done.map(({ id }) => id)].slice(-MAX_FINISHED_KEPT);
    this.set({ ...this.value, tasks: this.value.tasks.filter((task) => !done.includes(task)) });
    this.sync();
  }

  putFirst(tasks: Task[]) {
    const ids = new Set(tasks.map(({ id }) => id));
    this.finished = this.finished.filter((id) => !ids.has(id));
    this.set({ ...this.value, tasks: [...tasks, ...this.value.tasks.filter(({ id }) => !ids.has(id))] });
  }

  /** Returns a function that gives everything back. */
  open() {
    let soon: number | undefined;
    const renewing = setInterval(() => this.sync(), RENEW_MS);
    const stopListening = onChange((change) => {
      if (this.value.tasks.length >= this.wanted || (change && change.survey_id !== this.surveyId)) return;
      soon ??= setTimeout(() => {
        soon = undefined;
        this.sync();
      }, LOOK_AGAIN_MS);
    });
    const giveBack = () => {
      const keep = unsent.value.flatMap((parcel) =>
        "opinions" in parcel
          ? parcel.opinions.map((one) => one.sighting_id)
          : "windowIds" in parcel
            ? parcel.windowIds
            : [],
      );
      return call(
        "PUT",
        this.path,
        { queue: this.queue, keep: keep.slice(-MAX_FINISHED_KEPT) },
        { keepalive: true },
      ).catch(() => {});
    };
    addEventListener("pagehide", giveBack);
    return () => {
      this.isOpen = false;
      clearInterval(renewing);
      stopListening();
      removeEventListener("pagehide", giveBack);
      leaving = this.turn.then(giveBack);
    };
  }

  private sync() {
    this.turn = Promise.all([this.turn, leaving]).then(() => (this.isOpen ? this.exchange() : undefined));
  }

  private async exchange() {
    const keep = [...this.finished, ...this.value.tasks.map(({ id }) => id)];
    const take = Math.min(MAX_TAKEN, Math.max(0, this.wanted - this.value.tasks.length));
    const body = { queue: this.queue, keep, take };
    try {
      const { tasks, lost, elsewhere } = await call<Handout>("PUT", this.path, body, { timeoutMs: RENEW_MS });
      const held = this.value.tasks.filter(({ id }) => !lost.includes(id));

      const fresh = tasks.filter((task) => !held.some(({ id }) => id === task.id));
      // A drawn queue must be answered in its own order.
      const ordered = this.queue.startsWith("drawn") ? fresh : bySpecies(fresh, this.pageSize);
      this.set({ tasks: [...held, ...ordered], elsewhere, asked: true });
    } catch (error) {
      this.set({ ...this.value, error: (error as Error).message });
    }
  }
}

/** Like with like on each page, so that the odd one stands out. The page's first item stays first. */
function bySpecies(tasks: Task[], pageSize: number) {
  const groups = new Map<string, Task[]>();
  tasks.forEach((task, n) => {
    const key = `${Math.floor(n / pageSize)} ${task.species}`;
    groups.set(key, [...(groups.get(key) ?? []), task]);
  });
  return [...groups.values()].flat();
}

let leaving: Promise<unknown> = Promise.resolve(); // the last lease's giving back, which the next one waits for

export function useLease(surveyId: string, queue: Queue, pageSize: number, pages: number) {
  const lease = useMemo(() => new Lease(surveyId, queue), [surveyId, queue]);
  const holdings = lease.use();
  useLayoutEffect(() => lease.open(), [lease]);
  useLayoutEffect(() => lease.want(pageSize, pages), [lease, pageSize]);
  return [lease, holdings] as const;
}
