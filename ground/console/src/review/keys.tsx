import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { capital } from "../parts/format";
import { Choice } from "../parts/forms";
import { useSurvey } from "../surveys/context";

export type Keys = Record<string, (() => void) | undefined>;

/** How long a picture must have been on the screen to count as seen. It is longer than a slow double tap. */
export const GLANCE_MS = 700;
const SPECIES_BUTTONS = 4;
const CLASS_KEYS = "asdfgh";

/** Letters are named in lower case, or as "Shift+x". Only arrows repeat when they are held down. */
export function useKeys(keys: Keys, inDialog = false) {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    function press(event: KeyboardEvent) {
      const target = event.target as Element;
      const activates = ["Enter", " "].includes(event.key) && target.closest("a, button, summary, input");
      const isTyping = target.closest("select, input:not([type=checkbox])");
      if (activates || isTyping || event.altKey || inDialog !== !!document.querySelector("dialog[open]")) return;
      const name = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      if ((event.ctrlKey || event.metaKey) && name !== "z") return;
      const act = (event.shiftKey && latest.current[`Shift+${name}`]) || latest.current[name];
      if (!act) return;
      event.preventDefault();
      if (!event.repeat || name.startsWith("Arrow")) act();
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

type KeyButtonProps = { name: string; act?: () => void; kind?: string; pressed?: boolean; children: ComponentChildren };

/** A click leaves the focus where it was, so that Enter keeps its meaning. */
export const KeyButton = ({ name, act, kind, pressed, children }: KeyButtonProps) => (
  <button
    class={kind}
    disabled={!act}
    aria-pressed={pressed}
    onClick={act}
    onMouseDown={(event) => event.preventDefault()}
  >
    {children} <kbd>{name}</kbd>
  </button>
);

/** The keys 1 to 9. */
export const useSpeciesKeys = (choose: (species: string) => void): Keys =>
  Object.fromEntries(
    useSurvey()
      .species.slice(0, 9)
      .map(({ name }, n) => [n + 1, () => choose(name)]),
  );

export function SpeciesButtons({ choose, chosen }: { choose?: (species: string) => void; chosen?: string }) {
  const names = useSurvey().species.map(({ name }) => name);
  const others = names.slice(SPECIES_BUTTONS);
  return (
    <>
      {names.slice(0, SPECIES_BUTTONS).map((name, n) => (
        <KeyButton
          name={`${n + 1}`}
          act={choose && (() => choose(name))}
          pressed={chosen ? chosen === name : undefined}
        >
          {capital(name)}
        </KeyButton>
      ))}
      {others.length > 0 && (
        <Choice
          label="Other species"
          value={chosen && others.includes(chosen) ? chosen : ""}
          options={[["", "Other…"], ...others.map((name) => [name, capital(name) + keyOf(names.indexOf(name))])]}
          onChange={(name) => {
            (document.activeElement as HTMLElement).blur();
            if (name) choose?.(name);
          }}
        />
      )}
    </>
  );
}

const keyOf = (index: number) => (index < 9 ? ` (${index + 1})` : "");

export type Judgement = {
  verdict: "confirm" | "reject" | "unsure" | "change_species";
  species?: string;
  class_name?: string | null;
};

/** The keys and the buttons that judge one animal. */
export function useVerdicts(judge?: (judgement: Judgement) => void) {
  const [c, x, u] = (["confirm", "reject", "unsure"] as const).map((verdict) => judge && (() => judge({ verdict })));
  const rename = (species: string) => judge?.({ verdict: "change_species", species });
  const classes = useSurvey().survey.classes.map(
    (name, n) => [CLASS_KEYS[n], judge && (() => judge({ verdict: "confirm", class_name: name })), name] as const,
  );
  const buttons = (
    <>
      <KeyButton name="C" act={c}>
        Confirm
      </KeyButton>
      <KeyButton name="X" act={x} kind="danger">
        Reject
      </KeyButton>
      <KeyButton name="U" act={u}>
        Unsure
      </KeyButton>
      {classes.map(([key, act, name]) => (
        <KeyButton name={key.toUpperCase()} act={act}>
          {capital(name)}
        </KeyButton>
      ))}
      <SpeciesButtons choose={judge && rename} />
    </>
  );
  return [{ c, x, u, ...Object.fromEntries(classes), ...useSpeciesKeys(rename) } as Keys, buttons] as const;
}
