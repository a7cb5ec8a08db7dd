import { useEffect } from "preact/hooks";
import { ComparePage } from "../imports/ComparePage";
import { LivePage } from "../map/LivePage";
import { whole } from "../parts/format";
import { Provisional, Waiting } from "../parts/layout";
import { TopBar } from "../parts/TopBar";
import { PlanPage } from "../plan/PlanPage";
import { ResultsPage } from "../results/ResultsPage";
import { ReviewPage } from "../review/ReviewPage";
import { ALL_TOPICS, useList, useResource } from "../station/resource";
import { useMayOperate } from "../station/session";
import type { Count, Model, Species, Survey } from "../station/types";
import { TeachPage } from "../teach/TeachPage";
import { SurveyContext } from "./context";
import { SetupPage } from "./SetupPage";

/** Those that the survey asks about come first. The model's spelling is kept. */
function speciesOf(survey: Survey, models: Model[]): Species[] {
  const known = (models.find(({ id }) => id === survey.model_id)?.info.species as Species[]) ?? [];
  const asked = survey.species.map(
    (name) => known.find((one) => one.name.toLowerCase() === name.toLowerCase()) ?? { name },
  );
  return [...new Set([...asked, ...known])];
}

export function SurveyPages({ id, parts: [section, ...parts] }: { id: string; parts: string[] }) {
  const path = `/surveys/${id}`;
  const mayOperate = useMayOperate();
  const survey = useResource<Survey>(path, { topics: ["survey", "flight"] });
  const count = useResource<Count>(`${path}/counts`, { topics: ALL_TOPICS, everyMs: 15_000 });
  const models = useList<Model>("/models", { topics: ["survey"] });
  useEffect(() => {
    if (survey.data) document.title = `${survey.data.name} · Skycount`;
    return () => void (document.title = "Skycount");
  }, [survey.data?.name]);

  if (!survey.data || !count.data || !models.data) {
    return (
      <>
        <TopBar />
        <main>
          <Waiting on={{ error: survey.error ?? count.error ?? models.error }} />
        </main>
      </>
    );
  }
  const mayChange = mayOperate && !survey.data.finalised_at;
  const tabs = {
    live: "Live",
    review: mayChange ? "Review" : "Animals",
    ...(mayChange && { teach: "Teach" }),
    results: "Results",
    compare: "Compare",
    ...(mayOperate && { plan: "Plan", setup: "Set-up" }),
  };
  const shown = Object.hasOwn(tabs, section) ? section : "live";
  const species = speciesOf(survey.data, models.data);
  return (
    <SurveyContext.Provider
      value={{ survey: survey.data, path, count: count.data, species, models: models.data, mayChange }}
    >
      <TopBar>
        <h1>{survey.data.name}</h1>
        <nav aria-label="Survey">
          {Object.entries(tabs).map(([name, title]) => (
            <a href={`#${path}/${name}`} aria-current={name === shown ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        {count.data.frames > 0 && (
          <p class="running-count">
            <span class="note">Count</span>
            <strong class={count.data.provisional ? "figure provisional" : "figure"}>{whole(count.data.total)}</strong>
            <Provisional when={count.data.provisional} final={survey.data.finalised_at} />
          </p>
        )}
      </TopBar>
      {shown === "live" && <LivePage />}
      {shown === "review" && <ReviewPage parts={parts} />}
      {shown === "teach" && <TeachPage />}
      {shown === "results" && <ResultsPage />}
      {shown === "compare" && <ComparePage />}
      {shown === "plan" && <PlanPage />}
      {shown === "setup" && <SetupPage />}
    </SurveyContext.Provider>
  );
}
