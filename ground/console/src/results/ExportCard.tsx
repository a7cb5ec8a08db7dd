import { useState } from "preact/hooks";
import { Choice } from "../parts/forms";
import { Card } from "../parts/layout";
import { attempt } from "../parts/notices";
import { API, call, withQuery } from "../station/api";
import { useMayOperate, useMe } from "../station/session";
import { useSurvey } from "../surveys/context";
import { usePublication } from "./PublicationCard";

const FORMATS = [
  ["csv", "CSV tables"],
  ["gpkg", "GeoPackage"],
  ["geojson", "GeoJSON"],
  ["kml", "KML"],
  ["dwca", "Darwin Core Archive"],
  ["megadetector", "MegaDetector JSON"],
  ["coco", "COCO labels"],
  ["yolo", "YOLO data set"],
];

export function ExportCard({ provisional, species }: { provisional: boolean; species: string[] }) {
  const { survey, path, mayChange } = useSurvey();
  const [mayOperate, isAdmin] = [useMayOperate(), useMe()?.role === "admin"];
  const [exact, setExact] = useState(false);
  const [format, setFormat] = useState("csv");
  const publication = usePublication();
  const unnamed = species.filter((name) => !(publication?.saved && publication.scientific_names[name.toLowerCase()]));
  const lacksNames = format === "dwca" && unnamed.length > 0;
  const link = (route: string) => withQuery(`${API}${path}/${route}`, { exact });
  const warning = `${provisional ? "The estimate is still provisional. " : ""}A finalised survey takes no more frames or reviews.`;
  return (
    <Card title="Report and data">
      <div class="row">
        <a class="button primary" href={link("report")} download>
          Download the report
        </a>
        {mayOperate && (
          <label class="check">
            <input type="checkbox" checked={exact} onChange={() => setExact(!exact)} />
            Exact positions
          </label>
        )}
      </div>
      <div class="row">
        <Choice
          label="Format"
          value={format}
          options={FORMATS.filter(([name]) => mayOperate || name !== "yolo")}
          onChange={setFormat}
        />
        {lacksNames ? (
          <button disabled>Export</button>
        ) : (
          <a class="button" href={link(`export/${format}`)} download>
            Export
          </a>
        )}
        <span class="spacer" />
        {mayChange && (
          <button onClick={() => confirm(warning) && attempt(() => call("PUT", `${path}/final`))}>Finalise</button>
        )}
        {survey.finalised_at && isAdmin && (
          <button
            onClick={() =>
              confirm("This discards the frozen figures.") && attempt(() => call("DELETE", `${path}/final`))
            }
          >
            Reopen
          </button>
        )}
      </div>
      {lacksNames && (
        <p class="fault" role="status">
          Darwin Core needs the scientific name of {unnamed.join(", ")}.{" "}
          {mayOperate ? "Give it" : "An operator can give it"} under “For publishing”.
        </p>
      )}
      <p class="note">
        {exact
          ? "These files will say exactly where the animals are. Share them with care."
          : "Positions in these files are blurred to about 11 km."}
        {mayChange && " Finalise freezes the survey, so that it gives these figures from then on."}
      </p>
    </Card>
  );
}
