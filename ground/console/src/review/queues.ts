import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Queue } from "../station/types";

export type QueueSizes = Record<Queue, number>;

export const QueueSizesContext = createContext<QueueSizes | undefined>(undefined);
export const useQueueSizes = () => useContext(QueueSizesContext);

export const QUEUES: Record<Queue, { title: string; hint: string }> = {
  counted: {
    title: "Counted",
    hint: "The least certain page comes first, grouped by species. Reject the wrong ones, then confirm the page. A pink box on the same animal means a double: reject it.",
  },
  faint: {
    title: "Faint",
    hint: "Too faint for the machine to count. Confirm any real animal, unless a pink box is on it too. Then reject the page.",
  },
  unsure: { title: "Unsure", hint: "An operator could not tell. Open one to see all its views." },
  unclassed: {
    title: "No class",
    hint: "Confirmed without a class. Press a class's key where the caption has none or a wrong one, then confirm the page.",
  },
  blind: {
    title: "Blind",
    hint: "Second reviews, with every opinion hidden. They measure agreement, and do not change the count.",
  },
  drawn_animals: {
    title: "Drawn animals",
    hint: "Judge the animal in the yellow corners. If it is the same individual as one in a pink box, reject it.",
  },
  drawn_windows: {
    title: "Drawn windows",
    hint: "Search inside the outline. Solid boxes are known animals; mark every other one, dashed hints included.",
  },
  audits: {
    title: "Audits",
    hint: "Random ground. Solid boxes are known animals; mark every other one inside the outline.",
  },
};
