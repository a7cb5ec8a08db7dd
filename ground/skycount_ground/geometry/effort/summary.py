"""Effort as it is reported."""

from datetime import datetime, timezone
from typing import Any

import numpy as np
import shapely
from pydantic import BaseModel, Field
from shapely.geometry.base import BaseGeometry

from skycount_ground.geometry.effort.service import Ground
from skycount_ground.surveys.areas.shapes import M2_PER_KM2, collection, feature, ground_feature, to_degrees, wrapped

MIN_GAP_M2 = 4.0
MAP_TOLERANCE_M = 0.5


class TransectEffort(BaseModel):
    stratum: str
    line: int
    frames: int
    length_m: float
    searched_km2: float


class StratumEffort(BaseModel):
    name: str
    area_km2: float
    searched_km2: float
    coverage: float
    transects: int | None = Field(description="Null in a total count")


class EffortSummary(BaseModel):
    sampled: bool = Field(description="Whether the searched ground is a sample, to be scaled up to the area")
    has_area: bool
    area_km2: float
    searched_km2: float
    coverage: float
    strata: list[StratumEffort]
    transects: list[TransectEffort]
    frames_used: int
    frames_left_out: int = Field(description="Taken outside the area, or in a sample's turns and transit")
    frames_unplaced: int
    lines_unflown: int
    gaps: int = Field(
        description="Pieces of ground to fly again: unsearched in a total count, breaks in a sample's lines"
    )
    gaps_km2: float
    visits: int = Field(description="Spells of flying between which the animals had time to move")
    first_time: datetime | None
    last_time: datetime | None


def summarise_effort(ground: Ground) -> EffortSummary:
    effort, frames = ground.effort, ground.frames
    names = list(effort.strata)
    strata = []
    for number, (name, outline) in enumerate(effort.strata.items()):
        own = effort.of_stratum(number)
        searched_m2 = sum(transect.ground.area for transect in own)
        strata.append(
            StratumEffort(
                name=name,
                area_km2=outline.area / M2_PER_KM2,
                searched_km2=searched_m2 / M2_PER_KM2,
                coverage=min(searched_m2 / outline.area, 1.0) if searched_m2 else 0.0,
                transects=len(own) if effort.sampled else None,
            )
        )
    area_km2, searched_km2 = sum(one.area_km2 for one in strata), sum(one.searched_km2 for one in strata)
    used = len(np.unique(np.concatenate([[], *(transect.frames for transect in effort.transects)])))
    times = frames.time_s[ground.chosen & np.isfinite(frames.time_s)]
    first, last = (datetime.fromtimestamp(end(times), timezone.utc) if len(times) else None for end in (min, max))
    return EffortSummary(
        sampled=effort.sampled,
        has_area=ground.area is not None,
        area_km2=area_km2,
        searched_km2=searched_km2,
        coverage=min(searched_km2 / area_km2, 1.0) if area_km2 else 0.0,
        strata=strata,
        transects=[
            TransectEffort(
                stratum=names[one.stratum],
                line=one.line,
                frames=len(one.frames),
                length_m=one.length_m,
                searched_km2=one.ground.area / M2_PER_KM2,
            )
            for one in effort.transects
            if one.line is not None and one.length_m is not None
        ],
        frames_used=used,
        frames_left_out=int((ground.chosen & frames.placed).sum()) - used,
        frames_unplaced=int((ground.chosen & ~frames.placed).sum()),
        lines_unflown=len(effort.unflown),
        gaps=len(gaps_of(ground)),
        gaps_km2=sum(gap.area for gap in gaps_of(ground)) / M2_PER_KM2,
        visits=len(np.unique(frames.visit[ground.chosen])),
        first_time=first,
        last_time=last,
    )


def gaps_of(ground: Ground) -> list[BaseGeometry]:
    """The largest first."""

    def find() -> list[BaseGeometry]:
        pieces = shapely.get_parts(ground.effort.unsearched())
        return sorted((piece for piece in pieces if piece.area >= MIN_GAP_M2), key=lambda piece: -piece.area)

    return ground.keeps("gaps", None, find)


def effort_geojson(ground: Ground) -> dict[str, Any]:
    """Features whose `kind` is searched, gap or unflown."""
    effort, plane, names = ground.effort, ground.frames.plane, list(ground.effort.strata)

    def drawn(metres: BaseGeometry, **properties: Any) -> dict[str, Any]:
        return ground_feature(metres.simplify(MAP_TOLERANCE_M), plane, **properties, area_m2=round(metres.area, 1))

    searched = [
        drawn(one.ground, kind="searched", stratum=names[one.stratum], line=one.line)
        for one in effort.transects
        if not one.ground.is_empty
    ]
    unflown = [feature(wrapped(to_degrees(line, plane)), kind="unflown") for line in effort.unflown]
    return collection([*searched, *(drawn(gap, kind="gap") for gap in gaps_of(ground)), *unflown])
