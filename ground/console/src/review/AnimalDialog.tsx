// One animal: each of its views in its frame, its reviews, and merging and splitting.
import { useState } from "preact/hooks";
import { capital, percent, plural, rough } from "../parts/format";
import { Badge, Dialog, Facts, Waiting } from "../parts/layout";
import { attempt } from "../parts/notices";
import { API, call, cropUrl } from "../station/api";
import { post } from "../station/outbox";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type {
  AnimalClass,
  AnimalDetail,
  Box,
  DecisionView,
  Frame,
  Neighbour,
  PossibleMerge,
  Shown,
} from "../station/types";
import { useSurvey } from "../surveys/context";
import { FrameView, longSide } from "./FrameView";
import { History, shownOf } from "./History";
import { useKeys, useVerdicts, type Judgement } from "./keys";

const CONTEXT_LENGTHS = 8;
const LETTERS = "ABCD";

type Props = {
  animalId: string;
  onClose: () => void;
  /** Takes the verdict, which the dialog then does not record itself. */
  onJudge?: (judgement: Judgement, shown: Shown) => void;
  onDecide?: (decision: DecisionView) => void;
};

export function AnimalDialog(props: Props) {
  const animal = useResource<AnimalDetail>(`/animals/${props.animalId}`, { topics: ANIMAL_TOPICS });
  return (
    <Dialog title={capital(animal.data?.species ?? "animal")} onClose={props.onClose}>
      {animal.data?.sightings.length ? <Details {...props} animal={animal.data} /> : <Waiting on={animal} />}
    </Dialog>
  );
}

function Details({ animal, onJudge, onDecide }: Props & { animal: AnimalDetail }) {
  const { survey, path, mayChange } = useSurvey();
  const mayOperate = useMayOperate();
  const [shownId, show] = useState(animal.sighting_id);
  const [ticked, setTicked] = useState<string[]>([]);
  const index = Math.max(
    0,
    animal.sightings.findIndex(({ id }) => id === shownId),
  );
  const view = animal.sightings[index];
  const frame = useResource<Frame>(mayOperate ? `/frames/${view.frame_id}` : null).data;
  const live = { topics: ANIMAL_TOPICS };
  const marks = useResource<Neighbour[]>(mayOperate ? `/frames/${view.frame_id}/marks` : null, live).data;
  const others = marks?.filter((mark) => mark.animal_id !== animal.id) ?? [];
  const decisions = useResource<DecisionView[]>(`/animals/${animal.id}/decisions`, live).data;
  const classed = useResource<AnimalClass>(survey.classes.length ? `/animals/${animal.id}/class` : null, live).data;
  const mayMerge = mayChange && animal.status !== "rejected";
  const doubles = useResource<PossibleMerge[]>(mayMerge ? `/sightings/${view.id}/merges` : null, live).data ?? [];

  function judge(given: Judgement) {
    const said =
      given.verdict === "confirm" ? { class_name: classed?.class_name, ...given, species: animal.species } : given;
    if (onJudge) onJudge(said, shownOf(animal));
    else post(survey.id, { opinions: [{ sighting_id: view.id, ...said, shown: shownOf(animal) }] });
  }

  const [verdictKeys, verdictButtons] = useVerdicts(mayChange ? judge : undefined);
  const step = (by: number) => () => show(animal.sightings.at((index + by) % animal.sightings.length)!.id);
  useKeys({ ...verdictKeys, n: step(1), p: step(-1) }, true);

  const decide = (route: string, body: object) =>
    attempt(async () => {
      const decision = await call<DecisionView>("POST", route, body);
      onDecide?.(decision);
      setTicked([]);
    });
  const merge = ({ animal_id, review_ids }: PossibleMerge) =>
    decide("/animals/merge", {
      animal_ids: [animal.id, animal_id],
      shown_review_ids: [...animal.reviews.map(({ id }) => id), ...review_ids],
    });
  const maySplit = mayChange && animal.sightings.length > 1;

  return (
    <div class="animal">
      {!mayOperate ? (
        <img class="frame-view" src={cropUrl(view.id, 768, 6)} alt="The animal and the ground round it" />
      ) : frame ? (
        <FrameView
          frameId={frame.id}
          area={[0, 0, frame.width_px!, frame.height_px!]}
          cmPerPx={frame.cm_per_px}
          start={around(view.xyxy_px, frame)}
          focus={view.xyxy_px}
          marks={others}
          labels={doubles.map(({ xyxy_px }, n) => [xyxy_px, LETTERS[n]])}
        />
      ) : (
        <div class="frame-view" />
      )}
      <div class="about">
        <Facts
          of={[
            ["Status", <Badge kind={animal.status}>{capital(animal.status)}</Badge>],
            ["The machine says", `${capital(animal.machine_species)}, ${percent(animal.score)}`],
            ["Class", classed?.class_name && capital(classed.class_name) + (classed.class_given ? "" : ", proposed")],
            ["Length", animal.length_m && `${rough(animal.length_m)} m`],
            [
              "Position",
              animal.lat != null && [animal.lat, animal.lon!].map((deg) => deg.toFixed(mayOperate ? 5 : 2)).join(", "),
            ],
            [
              "Frame",
              frame && (mayChange ? <a href={`#${path}/review/frames/${frame.id}`}>{frame.name}</a> : frame.name),
            ],
          ]}
        />
        <h3>{plural(animal.sightings.length, "view")}</h3>
        <div class="views">
          {animal.sightings.map(({ id }, n) => (
            <div key={id}>
              <button class="crop" aria-pressed={id === view.id} onClick={() => show(id)}>
                <img src={cropUrl(id)} alt={`View ${n + 1}`} />
              </button>
              {maySplit && (
                <input
                  type="checkbox"
                  aria-label={`View ${n + 1} is another animal`}
                  checked={ticked.includes(id)}
                  onChange={() => setTicked(ticked.includes(id) ? ticked.filter((one) => one !== id) : [...ticked, id])}
                />
              )}
            </div>
          ))}
        </div>
        {maySplit && (
          <button
            disabled={!ticked.length}
            onClick={() => decide(`/animals/${animal.id}/split`, { sighting_ids: ticked })}
          >
            Split off the ticked views
          </button>
        )}
        {doubles.length > 0 && <h3>Nearby, and never in one frame with it</h3>}
        <div class="views">
          {doubles.map((other, n) => (
            <div key={other.animal_id}>
              <span class="crop">
                <img src={`${API}/animals/${other.animal_id}/crop`} alt={`A nearby ${other.species}`} />
                <span class="caption">
                  {other.status === "confirmed" && "✓ "}
                  {capital(other.species)}
                </span>
              </span>
              <button onClick={(event) => event.detail < 2 && merge(other)}>Merge {LETTERS[n]}</button>
            </div>
          ))}
        </div>
        <History
          reviews={animal.reviews}
          decisions={decisions}
          onUndo={mayChange ? (undoing) => post(survey.id, undoing) : undefined}
        />
      </div>
      {mayChange && <div class="row">{verdictButtons}</div>}
    </div>
  );
}

/** A square round the box, moved to lie within the frame. */
function around(box: Box, { width_px, height_px }: Frame): Box {
  const side = CONTEXT_LENGTHS * longSide(box);
  const [x, y] = [width_px!, height_px!].map((room, n) =>
    Math.max(0, Math.min((box[n] + box[n + 2] - side) / 2, room - side)),
  );
  return [x, y, x + side, y + side];
}
