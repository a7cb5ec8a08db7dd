import { useLayoutEffect, useMemo } from "preact/hooks";
import { call, randomKey } from "../station/api";
import { onChange } from "../station/changes";
import { unsent } from "../station/outbox";
import { Store } from "../station/store";
import type { Handout, Queue, Task } from "../station/types";

/** `lost` are those on the page that somebody else has taken or judged, or that were merged into another. */
type Holdings = { tasks: Task[]; lost: string[]; elsewhere: number; asked: boolean; error?: string };

const RENEW_MS = 45_000;
const LOOK_AGAIN_MS = 1000;
const MAX_FINISHED_KEPT = 1000;

/** The items that the station has handed to this page, and to no other. Those on the screen never change places. */
export class Lease extends Store<Holdings> {
  private path: string;
  private wanted = 0;
  private pageSize = 1;
  private finished: string[] = []; // still held, so that none comes back before its verdict has arrived
  private turn: Promise<unknown> = Promise.resolve();
  private isOpen = true;
  private wantsAgain = false;

  constructor(
    private surveyId: string,
    private queue: Queue,
  ) {
    super({ tasks: [], lost: [], elsewhere: 0, asked: false });
    this.path = `/surveys/${surveyId}/desks/${randomKey()}`;
  }

  want(pageSize: number, pages: number) {
    [this.pageSize, this.wanted] = [pageSize, pageSize * pages];
    if (this.value.tasks.length < this.wanted) this.sync();
  }

  finish(done: Task[]) {
    this.finished = [...this.finished, ...done.map(({ id }) => id)].slice(-MAX_FINISHED_KEPT);
    const tasks = this.value.tasks.filter((task) => !done.some(({ id }) => id === task.id));
    this.set({ ...this.value, tasks, asked: tasks.length > 0 });
    this.sync();
  }

  putFirst(tasks: Task[]) {
    const ids = new Set(tasks.map(({ id }) => id));
    this.finished = this.finished.filter((id) => !ids.has(id));
    this.set({ ...this.value, tasks: [...tasks, ...this.value.tasks.filter(({ id }) => !ids.has(id))] });
    this.refresh();
  }

  /** Ask again what has become of the page's items, and of their neighbours. */
  refresh() {
    this.wantsAgain = true;
    this.sync();
  }

  /** Returns a function that gives everything back. */
  open() {
    let soon: number | undefined;
    const renewing = setInterval(() => this.sync(), RENEW_MS);
    const stopListening = onChange((change) => {
      if (change && change.survey_id !== this.surveyId) return;
      this.wantsAgain ||= !change || change.topic === "animals";
      if (!this.wantsAgain && !this.value.lost.length && this.value.tasks.length >= this.wanted) return;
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
    const lacking = (amount: number) => Math.max(0, amount - this.value.tasks.length);
    const take = lacking(this.pageSize);
    const again = this.wantsAgain ? this.value.tasks.slice(0, this.pageSize).map(({ id }) => id) : [];
    const body = { queue: this.queue, keep, take, ahead: lacking(this.wanted) - take, again };
    this.wantsAgain = false;
    try {
      const handout = await call<Handout>("PUT", this.path, body, { timeoutMs: RENEW_MS });
      const marks = new Map(handout.again.map((task) => [task.id, task.marks]));
      const held = this.value.tasks
        .filter(({ id }, n) => n < this.pageSize || !handout.lost.includes(id))
        .map((task) => ({ ...task, marks: marks.get(task.id) ?? task.marks }));
      const lost = handout.lost.filter((lostId) => held.some(({ id }) => id === lostId));
      const fresh = handout.tasks.filter((task) => !held.some(({ id }) => id === task.id));
      // A drawn queue must be answered in its own order.
      const ordered = this.queue.startsWith("drawn") ? fresh : bySpecies(fresh, this.pageSize);
      // If the page was finished meanwhile, the answer that tells whether there are more is still to come.
      const asked = take > 0 || held.length > 0;
      this.set({ tasks: [...held, ...ordered], lost, elsewhere: handout.elsewhere, asked });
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
