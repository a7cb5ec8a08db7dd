import { plural } from "../parts/format";
import { Empty, Waiting } from "../parts/layout";
import { Advice, UsualDrawButton } from "../results/DrawButton";
import { useSurvey } from "../surveys/context";
import type { Queue } from "../station/types";
import { useQueueSizes } from "./queues";

type Props = { queue: Queue; asked: boolean; elsewhere: number; error?: string };

const WHY_EMPTY: Partial<Record<Queue, string>> = {
  blind: "A second review is of animals that another operator has judged and you have not.",
  unsure: "Animals that an operator marks as unsure gather here.",
};

/** What an empty queue says, and where to go next. */
export function QueueEnd({ queue, asked, elsewhere, error }: Props) {
  const { path, count } = useSurvey();
  const sizes = useQueueSizes();
  if (!asked || error) return <Waiting on={{ error }} />;
  const drawn = (["drawn_animals", "drawn_windows"] as const).find((other) => other !== queue && sizes?.[other]);
  return (
    <Empty title={queue.startsWith("drawn") ? "Nothing drawn is waiting here" : "Nothing left in this queue"}>
      {elsewhere > 0 && (
        <p>
          Other consoles hold {plural(elsewhere, "more item")}. What a closed console held comes back here within three
          minutes.
        </p>
      )}
      {count.open_flights > 0 && <p>A flight is open, and what it finds will appear here.</p>}
      <p>{WHY_EMPTY[queue] ?? <Advice />}</p>
      <div class="row">
        {drawn ? (
          <a class="button primary" href={`#${path}/review/${drawn}`}>
            Go on to the {drawn.replace("_", " ")}
          </a>
        ) : (
          !WHY_EMPTY[queue] && count.frames > 0 && <UsualDrawButton />
        )}
        <a class="button" href={`#${path}/results`}>
          See the results
        </a>
      </div>
    </Empty>
  );
}
