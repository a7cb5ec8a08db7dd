// Every click is sent at once. Until the station has it, it waits in the browser's storage, even across a reload.
import { notify } from "../parts/notices";
import { call, get, type Refusal } from "../station/api";
import { announce } from "../station/changes";
import { Store } from "../station/store";
import type { Marking, TeachingMark as Mark, TeachingView, TeachingWindowView as Window } from "../station/types";

type Unsent = Marking & { surveyId: string };

const PREFIX = "skycount teaching ";
const RETRY_MS = 2000;
const TIMEOUT_MS = 20_000;
const SAME_ANIMAL_LENGTHS = 0.3;

const stored = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));

/** By window. */
export const unsent = new Store<Record<string, Unsent>>(
  Object.fromEntries(stored.map(([key, text]) => [key.slice(PREFIX.length), JSON.parse(text)])),
);
const answered = new Map<string, Window>();
let isSending = false;

function hold(id: string, marking?: Unsent) {
  const { [id]: _, ...others } = unsent.value;
  if (marking) localStorage.setItem(PREFIX + id, JSON.stringify(marking));
  else localStorage.removeItem(PREFIX + id);
  unsent.set(marking ? { ...others, [id]: marking } : others);
}

/** With what this browser knows and the page's last reading does not. */
export function latest(read: Window): Window {
  const [answer, own] = [answered.get(read.id), unsent.value[read.id]];
  const window = answer && answer.revision > read.revision ? answer : read;
  return own ? { ...window, marks: own.marks, state: own.state, revision: own.revision, proposed: false } : window;
}

export function save(surveyId: string, { id, revision }: Window, marks: Mark[], state: Window["state"]) {
  hold(id, { surveyId, marks, state, revision: unsent.value[id]?.revision ?? revision });
  sendUnsent();
}

export async function sendUnsent() {
  if (isSending) return;
  isSending = true;
  const refused = new Set<string>();
  for (let id; (id = Object.keys(unsent.value).find((one) => !refused.has(one)));) {
    try {
      await send(id, unsent.value[id]);
    } catch (error) {
      const { status, message } = error as Refusal;
      if (status === 0 || status >= 500) await new Promise((resume) => setTimeout(resume, RETRY_MS));
      else if (status === 404) hold(id);
      else {
        refused.add(id);
        notify(`some marks are kept only in this browser: ${message}`);
      }
    }
  }
  isSending = false;
}

async function send(id: string, sent: Unsent) {
  const { surveyId, ...marking } = sent;
  try {
    const answer = await call<Window>("PUT", `/teaching-windows/${id}`, marking, { timeoutMs: TIMEOUT_MS });
    answered.set(id, answer);
    hold(id, unsent.value[id] === sent ? undefined : { ...unsent.value[id], revision: answer.revision });
  } catch (error) {
    if ((error as Refusal).status !== 409) throw error;
    const theirs = (await get<TeachingView>(`/surveys/${surveyId}/teaching`)).windows.find((one) => one.id === id);
    if (!theirs || theirs.revision === sent.revision) throw error;
    const isNew = (mark: Mark) =>
      theirs.marks.every(
        ({ x_px, y_px }) => Math.hypot(x_px - mark.x_px, y_px - mark.y_px) > SAME_ANIMAL_LENGTHS * theirs.length_px,
      );
    const marks = [...theirs.marks, ...unsent.value[id].marks.filter(isNew)];
    hold(id, { surveyId, marks, state: "open", revision: theirs.revision });
    notify(`a window of ${theirs.frame_name} was changed elsewhere too; it is open again, with both sets of marks`);
    announce();
  }
}
