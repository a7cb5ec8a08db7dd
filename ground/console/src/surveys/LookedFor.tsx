import { useSurvey } from "./context";
import { speciesNames } from "./ModelChoice";

export const lacking = (asked: string[], known: string[]) =>
  asked.filter((name) => !known.some((other) => other.toLowerCase() === name.toLowerCase()));

/** Says which species a count is of, and leads to teaching where that may be why it is empty. */
export function LookedFor() {
  const { survey, path, count, models, mayChange } = useSurvey();
  const known = speciesNames(models.find(({ id }) => id === survey.model_id));
  if (!known.length || count.frames === count.gaps) return null;
  const unknown = lacking(survey.species, known);
  const sought = survey.species.length ? lacking(known, lacking(known, survey.species)) : known;
  const isEmpty = !count.total && !count.open_flights && !count.windows_unverified && !count.linking;
  const lookedFor = sought.length ? `Looked for ${sought.join(", ")}.` : "";
  const teach = (text: string, kind?: string) =>
    mayChange && (
      <a class={kind} href={`#${path}/teach`}>
        {text}
      </a>
    );
  return unknown.length || isEmpty ? (
    <div class="invitation">
      <p>
        {lookedFor}{" "}
        {unknown.length
          ? `The model does not know ${unknown.join(", ")} yet.`
          : "None was found. If your animals are there, a minute of clicks teaches them."}
      </p>
      {teach(unknown.length ? `Teach it ${unknown[0]}` : "Teach it your animal", "button primary")}
    </div>
  ) : (
    <p class="note">
      {lookedFor} {teach("Teach another species")}
    </p>
  );
}
