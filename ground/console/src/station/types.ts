// The parts of the REST API's answers that the console reads.

export type Box = [x1: number, y1: number, x2: number, y2: number];
export type LatLon = [lat: number, lon: number];
export type Role = "viewer" | "operator" | "admin";
export type Status = "unreviewed" | "confirmed" | "rejected" | "unsure";
export type Topic = "survey" | "flight" | "frames" | "sightings" | "animals" | "reviews";
export type Page<Item> = { items: Item[]; next_cursor: string | null };

export type Me = {
  id: string;
  name: string;
  role: Role;
  has_password: boolean;
  may_reset_password: boolean;
  tile_url: string | null;
};

export type Survey = {
  id: string;
  name: string;
  kind: "total" | "sample";
  species: string[];
  model_id: string | null;
  created_at: string;
  finalised_at: string | null;
};

export type Species = { name: string; length_m?: number };
export type Model = { id: string; info: { species: Species[] } };

export type Tally = Record<"count" | Status, number>;
export type Count = {
  total: number;
  provisional: boolean;
  species: Record<string, Tally>;
  frames: number;
  gaps: number;
  first_gaps: { name: string; reason: string }[];
  open_flights: number;
  caveats: string[];
};

export type Flight = {
  id: string;
  name: string;
  flown_at: string | null;
  closed_at: string | null;
  heard_at: string | null;
  heartbeat: Record<
    "lat" | "lon" | "height_m" | "frames_per_s" | "backlog_bytes" | "backlog_s" | "disk_free_bytes" | "temperature_c",
    number | null
  > | null;
  widening: number;
  link_bytes: number;
  frames: number;
};

export type Frame = {
  id: string;
  name: string;
  width_px: number | null;
  height_px: number | null;
  cm_per_px: number | null;
  has_overview: boolean;
  widening: number;
  whole_wanted: boolean;
};
export type FrameWindow = { id: string; xyxy_px: Box; context_xyxy_px: Box; state: string };
export type FrameDetail = Frame & { windows: FrameWindow[] };

export type Sighting = { id: string; frame_id: string; xyxy_px: Box; score: number; by_operator: boolean };
export type Verdict = "confirm" | "reject" | "change_species" | "unsure" | "add" | "undo";
export type Review = {
  id: string;
  verdict: Verdict;
  species: string | null;
  undoes_id: string | null;
  blind: boolean;
  operator: string;
  created_at: string;
};

export type Animal = {
  id: string;
  species: string;
  status: Status;
  counted: boolean;
  score: number;
  machine_species: string;
  length_m: number | null;
  lat: number | null;
  lon: number | null;
  sighting_id: string;
};
export type AnimalDetail = Animal & { sightings: Sighting[]; reviews: Review[] };

export type Mark = {
  animal_id: string;
  xyxy_px: Box;
  projected: boolean;
  species: string;
  status: Status;
  known: boolean;
  outranks: boolean;
};

/** Something to review: a sighting of an animal, or a window. */
export type Task = {
  id: string;
  frame_id: string;
  xyxy_px: Box;
  context_xyxy_px: Box;
  cm_per_px: number | null;
  animal_id: string | null;
  species: string | null;
  score: number | null;
  marks: Mark[];
};

export type Interval = { estimate: number; se: number | null; low: number | null; high: number | null };
export type Step = { key: string; label: string; change: number; total: number };
export type Figures = {
  species: string | null;
  count: number;
  none_found: boolean;
  steps: Step[];
  population: Interval;
  availability: { share: number; se: number; source: string } | null;
  density_per_km2: number | null;
  strata: { name: string; corrected_count: number; density_per_km2: number | null; population: Interval }[];
};
export type Estimate = {
  provisional: boolean;
  notes: string[];
  species: Figures[];
  total: Figures;
  effort: { area_km2: number; searched_km2: number; coverage: number; has_area: boolean };
  reviews: {
    rounds: number;
    animals_reviewed: number;
    faint_reviewed: number;
    faint_confirmed: number;
    animals_added: number;
    windows_searched: number;
  };
};
