// What people have said and decided about one animal.
import { capital, moment } from "../parts/format";
import type { Content } from "../station/outbox";
import { useMe } from "../station/session";
import type { AnimalDetail, DecisionView, Review, Shown, Verdict } from "../station/types";

const PAST = {
  confirm: "confirmed",
  reject: "rejected",
  change_species: "named",
  unsure: "unsure",
  add: "added",
  undo: "",
  merge: "Merged",
  split: "Split",
};

type Said = { verdict: Verdict; species?: string | null; class_name?: string | null };

export const verdictText = ({ verdict, species, class_name }: Said) =>
  capital(PAST[verdict] + (species ? ` as ${species}` : "") + (class_name ? `, ${class_name}` : ""));

/** What an operator knows who has the animal's history before them. */
export const shownOf = ({ reviews }: AnimalDetail): Shown => ({
  review_ids: reviews.map(({ id }) => id),
  amends: true,
});

type Props = { reviews: Review[]; decisions?: DecisionView[]; onUndo?: (undoing: Content) => void };

/** The latest first. One can undo one's own verdicts, and anybody's merges and splits. */
export function History({ reviews, decisions = [], onUndo }: Props) {
  const me = useMe();
  const undone = new Set(reviews.map((review) => review.undoes_id));
  const entries = [
    ...reviews
      .filter(({ verdict }) => verdict !== "undo")
      .map((one) => ({
        ...one,
        text: verdictText(one) + (one.blind ? ", blind" : ""),
        isUndone: undone.has(one.id),
        what: "verdict",
        undoing: one.operator === me?.name && { opinions: [{ verdict: "undo" as const, undoes_id: one.id }] },
      })),
    ...decisions.map((one) => ({
      ...one,
      text: PAST[one.kind],
      isUndone: !!one.undone_at,
      what: one.kind,
      undoing: { undoDecisionId: one.id },
    })),
  ].sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  return (
    <ul class="history">
      {entries.toReversed().map(({ text, isUndone, operator, created_at, what, undoing }) => (
        <li>
          <span>
            <strong>{text}</strong>
            {isUndone && ", undone"} · {operator}, {moment(created_at)}
          </span>
          {onUndo && undoing && !isUndone && (
            <button aria-label={`Undo the ${what}`} onClick={(event) => event.detail < 2 && onUndo(undoing)}>
              Undo
            </button>
          )}
        </li>
      ))}
    </ul>
  );
}
