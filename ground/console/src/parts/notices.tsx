import type { ComponentChildren } from "preact";
import { announce } from "../station/changes";
import { Store } from "../station/store";
import { sentence } from "./format";

const notices = new Store<string[]>([]);

/** It stays until it is dismissed. */
export const notify = (text: string) => notices.set([...new Set([...notices.value, sentence(text)])].slice(-4));

/** Run a change, and show its result or why it failed. */
export async function attempt(change: () => Promise<unknown>) {
  try {
    await change();
    announce();
  } catch (error) {
    notify((error as Error).message);
  }
}

/** Nothing behind a dialog can be read or pressed, so while one is open it shows the notices itself. */
export const openDialogs = new Store(0);

export function Notices({ inDialog, children }: { inDialog?: boolean; children?: ComponentChildren }) {
  const texts = notices.use();
  const isHidden = openDialogs.use() > 0 && !inDialog;
  return (
    <div class="notices" role="alert">
      {children}
      {!isHidden &&
        texts.map((text) => (
          <p key={text}>
            <span>{text}</span>
            <button onClick={() => notices.set(texts.filter((other) => other !== text))}>Dismiss</button>
          </p>
        ))}
    </div>
  );
}
