import { useState } from "preact/hooks";
import { capital, percent, sentence, whole } from "../parts/format";
import { Choice } from "../parts/forms";
import { Card, Empty, Facts, Provisional, Table, Waiting } from "../parts/layout";
import { withQuery } from "../station/api";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import type { PersonComparison, ImportView } from "../station/types";
import { useSurvey } from "../surveys/context";
import { ImportCard, type Ask } from "./ImportCard";
import { LoneFinds } from "./LoneFinds";

const FINDS_SHOWN = 48;
const SPECIES: Ask = ["species", "Species, if the file's names differ", "pup=seal, adult=seal"];
const SEARCHED: Ask = ["searched", "The whole survey was searched", { ticked: "all" }];
const LAYER: Ask = ["layer", "Layer, in a GIS file with several", ""];

export function ComparePage() {
  const { survey, path, mayChange } = useSurvey();
  const imports = useResource<ImportView[]>("/imports", { topics: ["survey"] }).data;
  const counts = imports?.filter((one) => one.kind === "points" && one.survey_id === survey.id) ?? [];
  const [chosen, choose] = useState("");
  const id = (counts.find((one) => one.id === chosen) ?? counts[0])?.id;
  const address = id ? withQuery(`${path}/comparison`, { import_id: id, limit: FINDS_SHOWN }) : null;
  const resource = useResource<PersonComparison>(address, { topics: ANIMAL_TOPICS });
  const found = resource.data;
  const picker = counts.length > 1 && (
    <Choice label="Person's count" value={id} options={counts.map((one) => [one.id, one.name])} onChange={choose} />
  );
  return (
    <main class="sheet">
      {imports && !id && (
        <Empty title="No count by a person yet">
          <p>Import a person's points to see what they and the machine each found alone.</p>
        </Empty>
      )}
      {id && !found && <Waiting on={resource} />}
      <div class="columns">
        {found && (
          <>
            <Card title="Person against machine" beside={picker}>
              <Table
                columns={["Species", "#Person", "#Machine"]}
                rows={[
                  ...Object.entries({ ...found.species, ...found.classes }).toSorted(),
                  ["all", found] as const,
                ].map(([name, pair]) => [capital(name), whole(pair.person), whole(pair.machine)])}
              />
            </Card>
            <Agreement found={found} />
            <LoneFinds title="Found by the person alone" found={found} of="person" />
            <LoneFinds title="Found by the machine alone" found={found} of="machine" />
          </>
        )}
        {mayChange && (
          <>
            <ImportCard
              title="A person's count"
              note="Points in a CSV table, a DotDotGoose file or a GIS layer. They do not change the survey's count."
              kind="points"
              surveyId={survey.id}
              asks={[SPECIES, SEARCHED, LAYER]}
            />
            <ImportCard
              title="Marks to learn from"
              note="The same files. Their marks go to the Teach page."
              kind="marks"
              surveyId={survey.id}
              asks={[SPECIES, ["length_px", "An animal's length in pixels", "40"], SEARCHED, LAYER]}
            />
            <ImportCard
              title="Another model's boxes"
              note="MegaDetector or COCO JSON. They replace the verifier's boxes, and are then counted and reviewed."
              kind="boxes"
              surveyId={survey.id}
              asks={[SPECIES, ["threshold", "The score from which a box counts", "0.5"]]}
            />
          </>
        )}
      </div>
    </main>
  );
}

function Agreement({ found }: { found: PersonComparison }) {
  const missed = found.missed_by_both;
  return (
    <Card title="Agreement" beside={<Provisional when={found.unsettled > 0} />}>
      <Facts
        of={[
          ["Found by both", whole(found.both)],
          ["As different species", found.other_species && whole(found.other_species)],
          ["Machine's precision", found.precision != null && percent(found.precision)],
          ["Machine's recall", found.recall != null && percent(found.recall)],
          [
            "Missed by both",
            missed && `${whole(missed.value)} (95% interval ${whole(missed.low)} to ${whole(missed.high)})`,
          ],
        ]}
      />
      <ul class="caveats">
        {found.caveats.map((caveat) => (
          <li>{sentence(caveat)}</li>
        ))}
      </ul>
    </Card>
  );
}
