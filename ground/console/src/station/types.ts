// The REST API's types, which `npm run build` and `npm run check` generate, and short names for the commonest.
import type { MapAnimal, SightingView } from "./schema";

export type * from "./schema";
export type {
  AccountView as Account,
  AnimalView as Animal,
  DeviceView as Device,
  FlightView as Flight,
  FrameView as Frame,
  ModelView as Model,
  ReviewView as Review,
  SightingView as Sighting,
  SurveyView as Survey,
} from "./schema";

export type Box = SightingView["xyxy_px"];
export type LatLon = MapAnimal["at"];
export type Page<Item> = { items: Item[]; next_cursor: string | null };

// The OpenAPI document describes neither the event stream nor what a model file says of itself.
export type Topic = "survey" | "flight" | "frames" | "sightings" | "animals" | "reviews";
export type Species = { name: string; length_m?: number };
