import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Resource } from "../station/resource";
import { Fault } from "./forms";
import { Notices, openDialogs } from "./notices";

type Children = { children?: ComponentChildren };
type CardProps = Children & { title: string; note?: string; beside?: ComponentChildren; wide?: boolean };

export const Card = ({ title, note, beside, wide, children }: CardProps) => (
  <section class={wide ? "card wide" : "card"}>
    <header>
      <h2>{title}</h2>
      {beside}
    </header>
    {note && <p class="note">{note}</p>}
    {children}
  </section>
);

export const Empty = ({ title, children }: Children & { title: string }) => (
  <div class="empty">
    <h2>{title}</h2>
    {children}
  </div>
);

/** What stands in for a resource that has no data. */
export const Waiting = ({ on }: { on: Resource<unknown> }) =>
  on.error ? <Fault text={on.error} /> : <p class="waiting">Loading…</p>;

export const Badge = ({ kind, children }: Children & { kind: string }) => (
  <span class={`badge ${kind}`}>{children}</span>
);

/** Finalised figures can no longer change, so what was still open about them stays as a caveat. */
export const Provisional = ({ when, final }: { when: boolean; final?: string | null }) =>
  when ? <Badge kind="provisional">{final ? "Finalised with caveats" : "Provisional"}</Badge> : null;

/** A column whose heading begins with # holds numbers. One with an empty heading holds buttons. */
export function Table({ columns, rows }: { columns: string[]; rows: ComponentChildren[][] }) {
  const kinds = columns.map((name) => (name.startsWith("#") ? "number" : name ? undefined : "actions"));
  return rows.length ? (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((name, n) => (
              <th class={kinds[n]}>{name.replace("#", "") || <span class="unseen">Actions</span>}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => (
            <tr>
              {cells.map((cell, n) => (
                <td class={kinds[n]}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  ) : null;
}

/** Pairs of a label and a value. Those with no value are left out. */
export const Facts = ({ of }: { of: [string, ComponentChildren][] }) => (
  <dl class="facts">
    {of.map(
      ([label, value]) =>
        !!value && (
          <div>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

export function Dialog({ title, onClose, children }: Children & { title: string; onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    dialog.current!.showModal();
    openDialogs.set(openDialogs.value + 1);
    return () => openDialogs.set(openDialogs.value - 1);
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <button onClick={() => dialog.current!.close()}>
          Close <kbd>Esc</kbd>
        </button>
      </header>
      {children}
      <Notices inDialog />
    </dialog>
  );
}
