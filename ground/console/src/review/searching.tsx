// What searching a window and searching a frame share: adding missed animals, opening known ones, and undoing.
import { useRef, useState } from "preact/hooks";
import { post, type Content } from "../station/outbox";
import type { Box, Neighbour } from "../station/types";
import { useSurvey } from "../surveys/context";
import { AnimalDialog } from "./AnimalDialog";
import { KeyButton, SpeciesButtons, useSpeciesKeys, type Keys } from "./keys";
import { useSteps } from "./steps";

const USUAL_LENGTH_M = 1.5;
const USUAL_CM_PER_PX = 4;
const BY_TOUCH = matchMedia("(pointer: coarse) and (hover: none)").matches;

type Step<Place> = { undoing: Content; place: Place; added?: Neighbour };
type Search<Place> = {
  queue: string;
  /** What is being searched. An undo goes back to it. */
  place?: Place;
  goBack: (place: Place) => void;
  onChange?: () => void;
};

export function useSearch<Place extends { frame_id: string; cm_per_px: number | null }>(search: Search<Place>) {
  const { queue, place, goBack, onChange } = search;
  const { survey, species, count } = useSurvey();
  const commonest = useRef(
    species.toSorted((a, b) => (count.species[b.name]?.count ?? 0) - (count.species[a.name]?.count ?? 0))[0],
  );
  const [chosen, choose] = useState(commonest.current?.name);
  const [openId, onOpen] = useState<string>();
  const [crowdedFrameId, setCrowded] = useState<string>();
  const inBoxes = !!place && crowdedFrameId === place.frame_id;
  const steps = useSteps<Step<Place>>(queue);
  const lengthM = species.find(({ name }) => name === chosen)?.length_m ?? USUAL_LENGTH_M;

  function onAdd(xyxy_px: Box, beside: Neighbour[]) {
    // Those that were just added have no id yet, and `amends` stands for them.
    const shown = { apart_from: beside.flatMap((one) => one.animal_id || []), amends: true };
    const parcel = post(survey.id, { frameId: place!.frame_id, missed: { xyxy_px, species: chosen, shown } });
    const added: Neighbour = {
      animal_id: "",
      xyxy_px,
      species: chosen,
      status: "confirmed",
      known: true,
      projected: false,
      outranks: false,
    };
    steps.push({ undoing: { undo: parcel }, place: place!, added });
  }

  function recordLook(windowIds: string[]) {
    steps.push({ undoing: { undo: post(survey.id, { windowIds }) }, place: place! });
    setCrowded(undefined);
  }

  function undo() {
    const step = steps.pop();
    post(survey.id, step.undoing);
    goBack(step.place);
  }

  function close() {
    onOpen(undefined);
    onChange?.();
  }

  const keys: Keys = {
    ...useSpeciesKeys(choose),
    b: () => setCrowded(inBoxes ? undefined : place?.frame_id),
    z: steps.all.length ? undo : undefined,
  };
  const buttons = (
    <>
      <span class="note">
        {BY_TOUCH ? "Tap a missed animal" : "Click a missed animal, or aim with the arrows and press A"}. Add as:
      </span>
      <SpeciesButtons choose={choose} chosen={chosen} />
      <KeyButton name="B" act={keys.b} pressed={inBoxes}>
        Add in boxes
      </KeyButton>
      <KeyButton name="Z" act={keys.z}>
        Undo
      </KeyButton>
      {openId && <AnimalDialog animalId={openId} onClose={close} />}
    </>
  );
  return {
    adding: { sidePx: (100 * lengthM) / (place?.cm_per_px ?? USUAL_CM_PER_PX), inBoxes, onAdd },
    added: steps.all.flatMap((step) => (step.place.frame_id === place?.frame_id && step.added) || []),
    recordLook,
    onOpen,
    keys,
    buttons,
  };
}
