import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Count, Model, Species, Survey } from "../station/types";

export type OpenSurvey = {
  survey: Survey;
  /** Such as /surveys/ID, in the API and after the # of the console's address. */
  path: string;
  count: Count;
  /** All that an operator may call an animal, those that the survey counts first. */
  species: Species[];
  /** All that the station holds. */
  models: Model[];
  mayChange: boolean;
};

export const SurveyContext = createContext<OpenSurvey>(null!);
export const useSurvey = () => useContext(SurveyContext);
