from pydantic import BaseModel, Field

from skycount_ground.base.store.tables import Status


class LoneFind(BaseModel):
    """An animal that only one of the two found."""

    point_id: str | None = Field(None, description="Of the person's point")
    animal_id: str | None = Field(None, description="Of the survey's animal, if there is one")
    sighting_id: str | None = None
    frame_id: str
    frame: str
    frame_size_px: tuple[int, int]
    xyxy_px: tuple[float, float, float, float]
    species: str
    status: Status
    review_ids: list[str] = Field(default=[], description="Its standing reviews, for a verdict's `shown`")


class CountPair(BaseModel):
    person: int = 0
    machine: int = 0


class MissedByBoth(BaseModel):
    value: float
    se: float
    low: float
    high: float


class PersonComparison(BaseModel):
    """On the ground that the person searched, and for the species that they counted."""

    import_id: str
    name: str
    person: int
    machine: int = Field(description="Its own opinion, whatever reviews say")
    species: dict[str, CountPair]
    classes: dict[str, CountPair] = Field(description="Named as in 'seal (pup)'; empty if the person gave none")
    both: int
    other_species: int = Field(description="Found by both, but named differently")
    person_alone: int
    machine_alone: int
    unsettled: int = Field(description="Lone finds that nobody has confirmed or rejected")
    precision: float | None = Field(description="The share of the machine's animals that a person has seen too")
    recall: float | None = Field(description="The machine's share of the animals that a person has seen")
    found: int = Field(description="By either, and not rejected")
    missed_by_both: MissedByBoth | None = Field(description="The double-observer estimate, with its 95% interval")
    caveats: list[str]
    person_finds: list[LoneFind] = Field(description="Up to the limit; settled ones are left out first")
    machine_finds: list[LoneFind]
