import { capital, whole } from "../parts/format";
import { Card } from "../parts/layout";
import { attempt } from "../parts/notices";
import { API, call, withQuery } from "../station/api";
import { useMayOperate } from "../station/session";
import type { PersonComparison, LoneFind } from "../station/types";
import { useSurvey } from "../surveys/context";

const CROP_LENGTHS = 3;
const CROP_PX = 320;

/** The square round a find, moved to lie within its frame. */
function cropOf({ xyxy_px: [left, top, right, bottom], frame_size_px: [width, height] }: LoneFind) {
  const side = Math.round(Math.min(width, height, CROP_LENGTHS * Math.max(right - left, bottom - top, 16)));
  const start = (middle: number, most: number) => Math.round(Math.max(0, Math.min(middle - side / 2, most - side)));
  return [start((left + right) / 2, width), start((top + bottom) / 2, height), side];
}

/** What only one of the two found, as crops to settle. */
export function LoneFinds({ title, found, of }: { title: string; found: PersonComparison; of: "person" | "machine" }) {
  const { path, mayChange } = useSurvey();
  const mayOperate = useMayOperate();
  const [finds, total] = [found[`${of}_finds`], found[`${of}_alone`]];

  async function settle(find: LoneFind, isAnimal: boolean) {
    const { point_id, animal_id, frame_id, xyxy_px, species, review_ids } = find;
    const review = isAnimal ? { verdict: "confirm", species } : { verdict: "reject" };
    if (animal_id)
      await call("POST", `/animals/${animal_id}/reviews`, { ...review, shown: { review_ids, amends: true } });
    else if (isAnimal) await call("POST", `/frames/${frame_id}/sightings`, { xyxy_px, species });
    if (point_id)
      await call("PUT", `${path}/comparison/${found.import_id}/points/${point_id}`, { rejected: !isAnimal });
  }

  const more = total > finds.length ? ` The first ${finds.length} are shown, and the rest follow as you go.` : "";
  const note = mayChange && total ? `Your answers are reviews, so they change the survey's count.${more}` : undefined;
  return (
    <Card title={title} note={note} beside={<strong>{whole(total)}</strong>} wide>
      <ul class="finds" aria-label={title}>
        {(mayOperate ? finds : []).map((find) => {
          const [x1, y1, side] = cropOf(find);
          const [left, top, right, bottom] = find.xyxy_px;
          const part = { x1, y1, x2: x1 + side, y2: y1 + side, factor: Math.max(1 / 64, Math.min(1, CROP_PX / side)) };
          return (
            <li key={find.point_id ?? find.animal_id}>
              <div class="crop">
                <img loading="lazy" alt={find.frame} src={withQuery(`${API}/frames/${find.frame_id}/original`, part)} />
                <svg viewBox={`${x1} ${y1} ${side} ${side}`} aria-hidden="true">
                  <circle cx={(left + right) / 2} cy={(top + bottom) / 2} r={side / 4} />
                </svg>
                <span class="caption">{capital(find.species)}</span>
              </div>
              {[true, false].map((isAnimal) => (
                <button
                  disabled={!mayChange}
                  aria-pressed={find.status === (isAnimal ? "confirmed" : "rejected")}
                  onClick={(event) => event.detail < 2 && attempt(() => settle(find, isAnimal))}
                >
                  {isAnimal ? "Animal" : "None"}
                </button>
              ))}
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
