import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { announce } from "../station/changes";
import { sentence } from "./format";

type FormProps = {
  action: string;
  onSubmit: (values: Record<string, string>) => Promise<unknown>;
  stacked?: boolean;
  /** For a form that adds something: its fields are emptied for the next. */
  clears?: boolean;
  children: ComponentChildren;
};

/** Hands its named fields to `onSubmit`. If that fails, it says why and keeps what was typed. */
export function Form({ action, onSubmit, stacked, clears, children }: FormProps) {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});

  async function submit(event: Event) {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    if (state.busy) return;
    setState({ busy: true });
    try {
      await onSubmit(Object.fromEntries(new FormData(form)) as Record<string, string>);
      if (clears) form.reset();
      setState({});
      announce();
    } catch (error) {
      setState({ error: (error as Error).message });
    }
  }

  return (
    <form class={stacked ? "form stacked" : "form"} onSubmit={submit}>
      {children}
      <button class="primary" disabled={state.busy}>
        {action}
      </button>
      <Fault text={state.error} />
    </form>
  );
}

export const Field = ({ label, children }: { label: string; children: ComponentChildren }) => (
  <label class="field">
    <span>{label}</span>
    {children}
  </label>
);

export const Fault = ({ text }: { text?: string }) =>
  text ? (
    <p class="fault" role="alert">
      {sentence(text)}
    </p>
  ) : null;

/** A form's list of options, which are pairs of a value and its text. Emptying the form brings `usual` back. */
export const Select = ({ name, usual, options }: { name: string; usual?: string; options: string[][] }) => (
  <select name={name}>
    {options.map(([value, text]) => (
      <option
        key={value}
        value={value}
        ref={(option) =>
          void (option && option.defaultSelected !== (value === usual) && (option.defaultSelected = value === usual))
        }
      >
        {text}
      </option>
    ))}
  </select>
);

type ChoiceProps = { label: string; value: string; options: string[][]; onChange: (value: string) => void };

/** `options` are pairs of a value and its text. */
export const Choice = ({ label, value, options, onChange }: ChoiceProps) => (
  <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
    {options.map(([option, text]) => (
      <option value={option}>{text}</option>
    ))}
  </select>
);

type PickerProps = { label: string; folder?: boolean; multiple?: boolean; onPick: (files: File[]) => void };

export function FilePicker({ label, folder, multiple, onPick }: PickerProps) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => void (input.current!.webkitdirectory = !!folder), [folder]);

  function pick() {
    const files = [...input.current!.files!];
    input.current!.value = "";
    if (files.length) onPick(files);
  }

  return (
    <label class="button">
      {label}
      <input ref={input} class="unseen" type="file" multiple={multiple} onChange={pick} />
    </label>
  );
}

/** A secret that the station shows only once. */
export function Secret({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState("");
  return (
    <div class="secret" role="status">
      <p>{label}</p>
      <code>{text}</code>
      <button onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}>
        {copied === text ? "Copied" : "Copy"}
      </button>
    </div>
  );
}
