import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Queue } from "./desk";

export type QueueSizes = Record<Queue, number>;

export const QueueSizesContext = createContext<QueueSizes | undefined>(undefined);
export const useQueueSizes = () => useContext(QueueSizesContext);

export const QUEUES: Record<Queue, { title: string; hint: string }> = {
  counted: {
    title: "Counted",
    hint: "Least certain first. Reject the wrong ones, and any that a pink box shows is counted already; then confirm the page.",
  },
  faint: {
    title: "Faint",
    hint: "Too faint for the machine to count. Confirm any animal that has no pink box on it; then reject the page.",
  },
  unsure: { title: "Unsure", hint: "An operator could not tell. Open one to see all its views." },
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
