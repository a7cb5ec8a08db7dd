// Verdicts wait here, and in the browser's storage, until the station has them. Each can be sent twice safely.
// One that the station refuses is kept too, until the operator has said what is to become of it.
import { notify } from "../parts/notices";
import { call, randomKey, type Refusal } from "./api";
import { announce } from "./changes";
import { account } from "./session";
import { Store } from "./store";
import type { BulkReview, NewMissed, Review, Reviewed } from "./types";

export type Content =
  | { opinions: BulkReview[] }
  | { frameId: string; missed: NewMissed }
  | { windowIds: string[] }
  | { undo: Parcel }
  | { undoDecisionId: string };
export type Parcel = Content & { key: string; surveyId: string };
/** Without a reason, it holds one opinion of an animal that had changed since it was shown. */
export type Refused = Parcel & { reason?: string };

const RETRY_MS = 2000;
const TIMEOUT_MS = 15_000;
const SLOW_MS = 3000;
const LASTING_REFUSALS = [400, 403, 404, 409, 413, 422];

/** A list that outlives the page, in the order of its keys. */
class Kept<Item extends Parcel> extends Store<Item[]> {
  private prefix = "";

  open(prefix: string) {
    this.prefix = prefix;
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
    this.set(keys.sort().map((key) => JSON.parse(localStorage[key])));
  }

  add(item: Item) {
    try {
      localStorage.setItem(this.prefix + item.key, JSON.stringify(item));
    } catch {
      notify("the browser's storage is full, so keep this page open until the verdicts are saved");
    }
    this.set([...this.value.filter(({ key }) => key !== item.key), item]);
  }

  remove(key: string) {
    localStorage.removeItem(this.prefix + key);
    this.set(this.value.filter((item) => item.key !== key));
  }
}

export const unsent = new Kept<Parcel>([]);
export const refused = new Kept<Refused>([]);
export const stalled = new Store(false);

let sending = false;
let lastStamp = 0;

/** Take up what the account left in this browser. */
export function openOutbox(accountId: string) {
  unsent.open(`outbox/${accountId}/`);
  refused.open(`refused/${accountId}/`);
  flush();
}

export function post(surveyId: string, content: Content): Parcel {
  lastStamp = Math.max(lastStamp + 1, Date.now());
  const parcel = { ...content, surveyId, key: `${lastStamp}-${randomKey()}` };
  send(parcel);
  return parcel;
}

export function send(parcel: Parcel) {
  unsent.add(parcel);
  refused.remove(parcel.key);
  flush();
}

export function verdictsIn(parcel: Parcel): number {
  if ("undo" in parcel) return verdictsIn(parcel.undo);
  return "opinions" in parcel ? parcel.opinions.length : 1;
}

async function flush() {
  if (sending) return;
  sending = true;
  while (unsent.value.length && account.value) {
    const parcel = unsent.value[0];
    const slow = setTimeout(() => stalled.set(true), SLOW_MS);
    try {
      await deliver(parcel).catch((error: Refusal) => refused.add({ ...parcel, reason: lasting(error) }));
      unsent.remove(parcel.key);
      announce({ survey_id: parcel.surveyId, topic: "reviews" });
    } catch {
      stalled.set(true);
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
    clearTimeout(slow);
  }
  stalled.set(false);
  sending = false;
}

/** The reason for a refusal that trying again would not mend. Any other is thrown. */
function lasting(error: Refusal) {
  if (!LASTING_REFUSALS.includes(error.status)) throw error;
  return error.message;
}

/** Gives the reviews that it made. */
async function deliver(parcel: Parcel): Promise<Review[]> {
  const { key, surveyId } = parcel;
  const ask = (method: string, path: string, body?: object) =>
    call<Reviewed>(method, path, body, { key, timeoutMs: TIMEOUT_MS });
  if ("opinions" in parcel) {
    const { reviews, stale } = await ask("POST", `/surveys/${surveyId}/reviews`, { reviews: parcel.opinions });
    for (const opinion of parcel.opinions.filter((one) => stale.includes(one.sighting_id!))) {
      refused.add({ key: `${key}-${opinion.sighting_id}`, surveyId, opinions: [opinion] });
    }
    return reviews;
  }
  if ("missed" in parcel) return (await ask("POST", `/frames/${parcel.frameId}/sightings`, parcel.missed)).reviews;
  if ("windowIds" in parcel) {
    await ask("POST", `/surveys/${surveyId}/looks`, { looks: parcel.windowIds.map((window_id) => ({ window_id })) });
  } else if ("undoDecisionId" in parcel) {
    await ask("POST", `/decisions/${parcel.undoDecisionId}/undo`);
  } else if ("windowIds" in parcel.undo) {
    if (!forget(parcel.undo)) for (const id of parcel.undo.windowIds) await ask("DELETE", `/windows/${id}/looks`);
  } else {
    // Sending it again records nothing more, and tells which reviews it made.
    const made = await deliver(parcel.undo).catch((error) => void lasting(error));
    forget(parcel.undo);
    const opinions = (made ?? []).map(({ id }): BulkReview => ({ verdict: "undo", undoes_id: id }));
    if (opinions.length) await deliver({ key, surveyId, opinions });
  }
  return [];
}

/** Drop whatever was refused of a parcel. True if there was some. */
function forget({ key }: Parcel) {
  const parts = refused.value.filter((one) => one.key.startsWith(key));
  parts.forEach((one) => refused.remove(one.key));
  return parts.length > 0;
}

addEventListener("beforeunload", (event) => stalled.value && event.preventDefault());
