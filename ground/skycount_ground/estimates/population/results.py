"""An estimate as it is published."""

from datetime import datetime

from pydantic import BaseModel, Field

from skycount_ground.base.rest.fields import Body, Name
from skycount_ground.base.store.tables import SurveyKind
from skycount_ground.estimates.statistics.intervals import Interval
from skycount_ground.geometry.effort.summary import EffortSummary


class Availability(Body):
    share: float = Field(ge=0.001, le=1, description="Of the population, the share that was in sight")
    se: float = Field(ge=0, le=1, description="That share's standard error")
    source: Name = Field(description="Where the share comes from, for the report")


class Step(BaseModel):
    key: str = Field(description="machine, false, missed, unsent, area, confirmed or availability")
    label: str
    change: float
    total: float
    measured: bool = Field(True, description="If false, no drawn review has yet told anything of this step")


class StratumFigures(BaseModel):
    name: str
    machine_count: int
    corrected_count: float = Field(description="On the searched ground")
    density_per_km2: float | None = Field(description="Of the animals in sight")
    in_sight: Interval
    population: Interval
    transect_counts: list[float] = Field(
        description="Corrected, in the order of the effort's transects of this stratum"
    )


class ClassFigures(BaseModel):
    name: str
    count: int = Field(description="On the searched ground, as people gave the classes and learning proposed the rest")
    in_sight: Interval
    population: Interval


class Figures(BaseModel):
    species: str | None = Field(description="Null for all species together")
    count: int = Field(description="Animals on the searched ground, with the reviews so far applied one by one")
    none_found: bool = Field(description="None counts or is estimated. Among several species, it has no interval")
    steps: list[Step] = Field(description="From the machine's count to the estimate")
    uncorrected: Interval = Field(description="From the machine's count alone, with any sampling error")
    in_sight: Interval = Field(description="Corrected for the machine's errors")
    availability: Availability | None
    population: Interval = Field(description="The final figure, with the animals out of sight if their share is given")
    density_per_km2: float | None = Field(description="Of the animals in sight")
    strata: list[StratumFigures]
    classes: list[ClassFigures] = Field(default=[], description="They add up to the species; all together have none")


class KindEffort(BaseModel):
    units: int
    certain: int = Field(description="Reviewed before the draw")
    drawn: int
    used: int = Field(description="Drawn and answered, up to the first that is not")


class ReviewEffort(BaseModel):
    rounds: int = Field(description="Of draws; 0 from a change of verifier or scale until the next draw")
    restarts: int
    animal: KindEffort = Field(description="Those that the machine counted")
    candidate: KindEffort
    audit: KindEffort
    animals_reviewed: int = Field(description="Of those that the machine counted, drawn or chosen")
    faint_reviewed: int = Field(description="Of those that the machine marked, but too faintly to count")
    faint_confirmed: int
    animals_added: int = Field(
        description="To the machine's count: the faint ones confirmed, and those it never marked"
    )
    unsure: int
    windows_searched: int
    ground_audited: float | None = Field(description="The share of the searched ground that a person searched too")


class Estimate(BaseModel):
    survey_id: str
    name: str
    kind: SurveyKind
    finalised_at: datetime | None
    provisional: bool
    notes: list[str] = Field(description="Why it is provisional or has no interval, and what it leaves out")
    species: list[Figures]
    total: Figures
    effort: EffortSummary
    reviews: ReviewEffort
