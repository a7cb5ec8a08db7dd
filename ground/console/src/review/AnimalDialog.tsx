// One animal: each of its views in its frame, its reviews, and merging and splitting.
import { useState } from "preact/hooks";
import { capital, moment, percent, plural, rough } from "../parts/format";
import { Badge, Dialog, Facts, Waiting } from "../parts/layout";
import { attempt } from "../parts/notices";
import { API, call, cropUrl } from "../station/api";
import { post } from "../station/outbox";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { AnimalDetail, Box, Frame, Mark, Review, Sighting } from "../station/types";
import { useSurvey } from "../surveys/context";
import { FrameView, longSide } from "./FrameView";
import { useKeys, useVerdicts, type Judgement } from "./keys";

const CONTEXT_LENGTHS = 7;
const MERGE_CANDIDATES = 4;
const PAST = {
  confirm: "confirmed",
  reject: "rejected",
  change_species: "named",
  unsure: "unsure",
  add: "added",
  undo: "",
};

type Props = { animalId: string; onClose: () => void; onJudge?: (judgement: Judgement) => void };

export function AnimalDialog({ animalId, onClose, onJudge }: Props) {
  const animal = useResource<AnimalDetail>(`/animals/${animalId}`, { topics: ANIMAL_TOPICS });
  return (
    <Dialog title={capital(animal.data?.species ?? "animal")} onClose={onClose}>
      {animal.data?.sightings.length ? <Details animal={animal.data} onJudge={onJudge} /> : <Waiting on={animal} />}
    </Dialog>
  );
}

function Details({ animal, onJudge }: { animal: AnimalDetail } & Pick<Props, "onJudge">) {
  const { survey, path, mayChange } = useSurvey();
  const mayOperate = useMayOperate();
  const [shownId, show] = useState(animal.sighting_id);
  const [ticked, setTicked] = useState<string[]>([]);
  const [decision, setDecision] = useState<{ id: string; kind: string }>();
  const index = Math.max(
    0,
    animal.sightings.findIndex(({ id }) => id === shownId),
  );
  const view = animal.sightings[index];
  const frame = useResource<Frame>(mayOperate ? `/frames/${view.frame_id}` : null).data;
  const marks = useResource<Mark[]>(mayOperate ? `/frames/${view.frame_id}/marks` : null, {
    topics: ANIMAL_TOPICS,
  }).data;
  const others = marks?.filter((mark) => mark.animal_id !== animal.id) ?? [];

  const judge = (given: Judgement) => post(survey.id, { opinions: [{ sighting_id: view.id, ...given }] });
  const [verdictKeys, verdictButtons] = useVerdicts(mayChange ? (onJudge ?? judge) : undefined);
  const step = (by: number) => () => show(animal.sightings.at((index + by) % animal.sightings.length)!.id);
  useKeys({ ...verdictKeys, n: step(1), p: step(-1) }, true);

  const decide = (route: string, body: object) =>
    attempt(async () => {
      setDecision(await call("POST", route, body));
      setTicked([]);
    });
  const undoDecision = () =>
    attempt(() => call("POST", `/decisions/${decision!.id}/undo`).then(() => setDecision(undefined)));
  const maySplit = mayChange && animal.sightings.length > 1;
  const doubles = mayChange ? nearest(others, view) : [];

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
        />
      ) : (
        <div class="frame-view" />
      )}
      <div class="about">
        <Facts
          of={[
            ["Status", <Badge kind={animal.status}>{capital(animal.status)}</Badge>],
            ["The machine says", `${capital(animal.machine_species)}, ${percent(animal.score)}`],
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
        {doubles.length > 0 && <h3>Nearby, and seen only in other frames</h3>}
        <div class="views">
          {doubles.map(({ animal_id, species }) => (
            <div key={animal_id}>
              <span class="crop">
                <img src={`${API}/animals/${animal_id}/crop`} alt={`A nearby ${species}`} />
              </span>
              <button onClick={() => decide("/animals/merge", { animal_ids: [animal.id, animal_id] })}>Merge</button>
            </div>
          ))}
        </div>
        {decision && <button onClick={undoDecision}>Undo the {decision.kind}</button>}
        <History reviews={animal.reviews} />
      </div>
      {mayChange && <div class="row">{verdictButtons}</div>}
    </div>
  );
}

function History({ reviews }: { reviews: Review[] }) {
  const undone = new Set(reviews.map((review) => review.undoes_id));
  return (
    <ul class="history">
      {reviews
        .filter(({ verdict }) => verdict !== "undo")
        .toReversed()
        .map(({ id, verdict, species, blind, operator, created_at }) => (
          <li>
            <strong>{capital([PAST[verdict], species && `as ${species}`].filter(Boolean).join(" "))}</strong>
            {blind && ", blind"}
            {undone.has(id) && ", undone"} · {operator}, {moment(created_at)}
          </li>
        ))}
    </ul>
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

/** Two boxes in one frame are two animals, so only what other frames saw can be a double. */
function nearest(marks: Mark[], { xyxy_px: own }: Sighting) {
  const distance = ({ xyxy_px: box }: Mark) =>
    Math.hypot(box[0] + box[2] - own[0] - own[2], box[1] + box[3] - own[1] - own[3]) / 2;
  const near = marks.filter(
    (mark) => mark.projected && mark.status !== "rejected" && distance(mark) < 10 * longSide(own),
  );
  return near.sort((a, b) => distance(a) - distance(b)).slice(0, MERGE_CANDIDATES);
}
