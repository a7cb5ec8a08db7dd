"""How a count is going, and what it found."""

from dataclasses import dataclass, field, fields
from typing import Any

from skycount_edge.agent import Progress
from skycount_edge.sources import Source
from skycount_ground.animals.counts.listing import CountedAnimal, counted_animals, frames_off_the_map
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey


@dataclass(frozen=True)
class CountProgress:
    frames: int
    total_frames: int | None
    gaps: int
    link_bytes: int
    windows_verified: int
    windows_received: int
    linking: bool = False  # the last stage has begun


@dataclass(frozen=True)
class CountResult:
    """The bytes are those of this run. All the rest is the whole survey's, reviews included."""

    survey_id: str
    survey: str
    frames: int  # gaps included
    counts: dict[str, int]
    provisional: bool
    source_bytes: int
    link_bytes: int
    sightings: int  # of the counted animals
    gaps: list[dict[str, str]]  # the `name` and `reason` of each frame that was not searched
    unplaced: list[str]  # frames that were searched and counted, but have no place on the map
    left_out: list[dict[str, str]]  # the `name` and `reason` of each file that shows no ground of its own
    windows_unsent: int
    caveats: list[str]  # what the count rests on, in words
    warnings: list[str]
    animals: list[CountedAnimal] = field(repr=False)

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def to_json(self) -> dict[str, Any]:
        """All but the animals, whose positions are sensitive."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "animals"}


def read_result(station: Station, survey_id: str, source: Source, flown: Progress) -> CountResult:
    with station.read() as session:
        count, survey = count_survey(session, survey_id), fetch(session, Survey, survey_id)
        animals, off_the_map = counted_animals(session, survey_id), frames_off_the_map(session, survey_id)
    return CountResult(
        survey_id=survey_id,
        survey=survey.name,
        frames=count.frames,
        counts=count.counts,
        provisional=count.provisional,
        source_bytes=source.source_bytes,
        link_bytes=flown.link_bytes,
        sightings=sum(animal.views for animal in animals),
        gaps=[{"name": name, "reason": gap} for name, gap in off_the_map if gap is not None],
        unplaced=[name for name, gap in off_the_map if gap is None],
        left_out=[{"name": file.name, "reason": file.reason} for file in source.left_out],
        windows_unsent=count.windows_unsent,
        caveats=count.caveats,
        warnings=[*source.notes, *flown.notes],
        animals=animals,
    )
