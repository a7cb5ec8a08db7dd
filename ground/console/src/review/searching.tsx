// What searching a window and searching a frame share: adding missed animals, and undoing.
import { useRef, useState } from "preact/hooks";
import { post, type Parcel } from "../station/outbox";
import type { Box, Mark } from "../station/types";
import { useSurvey } from "../surveys/context";
import { KeyButton, SpeciesButtons, useSpeciesKeys, type Keys } from "./keys";

const USUAL_LENGTH_M = 1.5;
const USUAL_CM_PER_PX = 4;
const BY_TOUCH = matchMedia("(pointer: coarse) and (hover: none)").matches;

type Step = { parcel: Parcel; frameId: string; added?: Mark; onUndo?: () => void };

export function useSearch(frameId: string | undefined, cmPerPx: number | null | undefined) {
  const { survey, species, count } = useSurvey();
  const commonest = useRef(
    species.toSorted((a, b) => (count.species[b.name]?.count ?? 0) - (count.species[a.name]?.count ?? 0))[0],
  );
  const [chosen, choose] = useState(commonest.current?.name);
  const [steps, setSteps] = useState<Step[]>([]);
  const lengthM = species.find(({ name }) => name === chosen)?.length_m ?? USUAL_LENGTH_M;

  function onAdd(xyxy_px: Box) {
    const parcel = post(survey.id, { frameId: frameId!, missed: { xyxy_px, species: chosen } });
    const added: Mark = {
      animal_id: "",
      xyxy_px,
      species: chosen,
      status: "confirmed",
      known: true,
      projected: false,
      outranks: false,
    };
    setSteps([...steps, { parcel, frameId: frameId!, added }]);
  }

  function recordLook(windowIds: string[], onUndo: () => void) {
    setSteps([...steps, { parcel: post(survey.id, { windowIds }), frameId: frameId!, onUndo }]);
  }

  function undo() {
    const step = steps.at(-1)!;
    post(survey.id, { undo: step.parcel });
    step.onUndo?.();
    setSteps(steps.slice(0, -1));
  }

  const keys: Keys = { ...useSpeciesKeys(choose), z: steps.length ? undo : undefined };
  const buttons = (
    <>
      <span class="note">
        {BY_TOUCH ? "Tap a missed animal" : "Click a missed animal, or aim with the arrows and press A"}. Add as:
      </span>
      <SpeciesButtons choose={choose} chosen={chosen} />
      <KeyButton name="Z" act={keys.z}>
        Undo
      </KeyButton>
    </>
  );
  return {
    adding: { sidePx: (100 * lengthM) / (cmPerPx ?? USUAL_CM_PER_PX), onAdd },
    added: steps.flatMap((step) => (step.frameId === frameId && step.added) || []),
    recordLook,
    keys,
    buttons,
  };
}
