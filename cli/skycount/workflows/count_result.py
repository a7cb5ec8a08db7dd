"""How a count is going, and what it found."""

from dataclasses import dataclass, field, fields, replace
from functools import reduce
from itertools import accumulate, pairwise
from operator import add
from pathlib import Path
from typing import Any

from skycount_core.frames import split_name
from skycount_edge.agent import Progress
from skycount_edge.sources import Source
from skycount_ground.animals.counts.listing import CountedAnimal, counted_animals, frames_off_the_map
from skycount_ground.animals.counts.strata import count_strata
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.review.samples.sufficiency import checked_count
from skycount_ground.surveys.recordings import frame_names
from skycount_ground.surveys.sites.finding import site_of

SUMMED = "frames", "source_bytes", "link_bytes", "sightings", "gaps", "unplaced", "windows_unsent", "animals"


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
    """The bytes are those of this run. All the rest is the whole survey's, reviews included.

    A card of several days or sites has no one count: see each of its `surveys`.
    """

    survey_id: str | None
    survey: str | None
    site: str | None
    frames: int  # gaps included
    counts: dict[str, int] | None
    strata: dict[str, dict[str, int]]  # the counts in each; empty without an area
    provisional: bool
    source_bytes: int
    link_bytes: int
    sightings: int  # of the counted animals
    gaps: list[dict[str, str]]  # the `name` and `reason` of each frame that was not searched
    unplaced: list[str]  # frames that were searched and counted, but have no place on the map
    left_out: list[dict[str, str]]  # the `name` and `reason` of each file that shows no ground of its own
    repeats: list[dict[str, Any]]  # not added: the `time` and `counts` of each later visit to searched ground
    outside: dict[str, int]  # not added: outside the survey's area
    windows_unsent: int
    caveats: list[str]  # what the count rests on, in words
    warnings: list[str]
    animals: list[CountedAnimal] = field(repr=False)
    surveys: list["CountResult"] = field(default_factory=list, repr=False)

    @property
    def total(self) -> int | None:
        return None if self.counts is None else sum(self.counts.values())

    def to_json(self) -> dict[str, Any]:
        """All but the animals, whose positions are sensitive."""
        own = {item.name: getattr(self, item.name) for item in fields(self) if item.name not in ("animals", "surveys")}
        return own | ({"surveys": [one.to_json() for one in self.surveys]} if self.surveys else {})


def read_result(station: Station, flown_to: dict[str, int], root: Path, source: Source, flown: Progress) -> CountResult:
    """`flown_to` has each survey's bytes over the link, which share out this run's."""
    with station.read() as session:
        sizes = [_size(root, frame_names(session, one)) for one in flown_to] if len(flown_to) > 1 else [1]
    shares = _shares(source.source_bytes, sizes), _shares(flown.link_bytes, list(flown_to.values()))
    each = [_survey_result(station, *own) for own in zip(flown_to, *shares, strict=True)]
    of_card: dict[str, Any] = {
        "left_out": [{"name": file.name, "reason": file.reason} for file in source.left_out],
        "warnings": [*source.notes, *flown.notes],
    }
    if len(each) == 1:
        only = replace(each[0], **of_card)
        return replace(only, surveys=[only])
    summed = {name: reduce(add, (getattr(one, name) for one in each)) for name in SUMMED}
    apart: dict[str, Any] = {
        "survey_id": None,
        "survey": None,
        "site": None,
        "counts": None,
        "strata": {},
        "repeats": [],
        "outside": {},
    }
    caveats = [f"{len(each)} surveys, of different days or sites: their counts are not to be added"]
    provisional = any(one.provisional for one in each)
    return replace(each[0], **summed | apart | of_card, provisional=provisional, caveats=caveats, surveys=each)


def _survey_result(station: Station, survey_id: str, source_bytes: int, link_bytes: int) -> CountResult:
    with station.read() as session:
        count, survey = checked_count(session, survey_id), fetch(session, Survey, survey_id)
        animals, off_the_map = counted_animals(session, survey_id), frames_off_the_map(session, survey_id)
        site = site_of(session, survey_id)
        strata, of_strata = count_strata(session, survey)
    return CountResult(
        survey_id=survey_id,
        survey=survey.name,
        site=site.name if site else None,
        frames=count.frames,
        counts=count.counts,
        strata=strata,
        provisional=count.provisional,
        source_bytes=source_bytes,
        link_bytes=link_bytes,
        sightings=sum(animal.views for animal in animals),
        gaps=[{"name": name, "reason": gap} for name, gap in off_the_map if gap is not None],
        unplaced=[name for name, gap in off_the_map if gap is None],
        left_out=[],
        repeats=[repeat.model_dump(mode="json") for repeat in count.repeats],
        outside=count.outside,
        windows_unsent=count.windows_unsent,
        caveats=list(dict.fromkeys(count.caveats + of_strata)),
        warnings=[],
        animals=animals,
    )


def _size(root: Path, names: list[str]) -> int:
    paths = {root / split_name(name)[0] for name in names}
    return sum(path.stat().st_size for path in paths if path.is_file())


def _shares(total: int, weights: list[int]) -> list[int]:
    ends = [total * reached // max(sum(weights), 1) for reached in accumulate(weights[:-1])]
    return [end - start for start, end in pairwise([0, *ends, total])]
