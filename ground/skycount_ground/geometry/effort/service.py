"""A survey's searched ground, from the store."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_ground.base.cache import Cache, cache_of
from skycount_ground.base.store.tables import Animal, FrameRow, Survey, SurveyKind, WindowRow
from skycount_ground.geometry.effort.frames import Frames, read_footprints
from skycount_ground.geometry.effort.searched import Effort, sample_effort, total_effort, with_unplaced
from skycount_ground.surveys.areas.reading import UNNAMED, check_near
from skycount_ground.surveys.areas.service import load_area
from skycount_ground.surveys.areas.shapes import Area, polygons_of, to_degrees, to_metres
from skycount_ground.surveys.areas.tables import SurveyArea

Made = TypeVar("Made")


@dataclass(frozen=True)
class Narrowing:
    """Part of a survey: the frames of a span of time, and the ground in a box of west, south, east and north."""

    since: datetime | None = None
    until: datetime | None = None
    bbox: tuple[float, float, float, float] | None = None
    within: BaseGeometry | None = None  # or the ground in this outline, in degrees


WHOLE_SURVEY = Narrowing()


@dataclass(frozen=True)
class Ground:
    """It holds while the survey's frames, sightings and area stay as they are, and so does all that it `keeps`."""

    area: Area | None
    frames: Frames
    chosen: np.ndarray  # the frames that the narrowing leaves, scouting pictures aside
    effort: Effort
    _kept: Cache = field(default_factory=Cache)

    def keeps(self, name: str, version: object, make: Callable[[], Made]) -> Made:
        """What `make` gave last time, if that was for an equal `version`."""
        return self._kept.get(name, None, version, make)


def survey_ground(session: Session, survey: Survey, narrowing: Narrowing = WHOLE_SURVEY) -> Ground:
    """The latest few are kept, since an operator asks again after every review."""
    if narrowing != WHOLE_SURVEY:
        return read_ground(session, survey, narrowing)
    rows = [select(func.count()).where(table.survey_id == survey.id) for table in (FrameRow, WindowRow, Animal)]
    rows.append(select(SurveyArea.set_at).where(SurveyArea.survey_id == survey.id))  # type: ignore[arg-type]
    version = (survey.created_at, survey.revision, survey.linked_revision, survey.kind, *map(session.scalar, rows))
    return cache_of(session).get("ground", survey.id, version, lambda: read_ground(session, survey, narrowing))


def read_ground(session: Session, survey: Survey, narrowing: Narrowing = WHOLE_SURVEY) -> Ground:
    area = load_area(session, survey.id)
    frames = read_footprints(session, survey.id, area.plane if area else None)
    chosen = frames.between(narrowing.since, narrowing.until)
    if area:
        check_near(area, frames.plane)
    strata = area.strata_m(frames.plane) if area else None
    if cut := narrowing.bbox or narrowing.within is not None:
        strata = strata or total_effort(frames, chosen, None, UNNAMED).strata
        kept_m = shapely.union_all(list(strata.values()))
        if narrowing.bbox:
            kept_m = _box_m(narrowing.bbox, kept_m, frames)
        if narrowing.within is not None:
            kept_m &= to_metres(narrowing.within, frames.plane)
        strata = {name: part for name, outline in strata.items() if (part := polygons_of(outline & kept_m)).area}
    unplaced = chosen & ~frames.placed
    none_placed = unplaced.any() and not frames.placed.any()
    if area and strata is not None and survey.kind == SurveyKind.SAMPLE and not (none_placed or frames.is_mosaic):
        lines = [replace(line, path=to_metres(line.path, frames.plane)) for line in area.lines]
        return Ground(area, frames, chosen, sample_effort(frames, chosen, strata, lines))
    effort = total_effort(frames, chosen, strata, UNNAMED)
    return Ground(area, frames, chosen, with_unplaced(effort) if area and unplaced.any() and not cut else effort)


def _box_m(bbox: tuple[float, float, float, float], around_m: BaseGeometry, frames: Frames) -> BaseGeometry:
    """The part of the box near the survey, which is all that the plane can hold."""
    west, south, east, north = bbox
    box = shapely.box(west, south, east + 360 * (east < west), north)
    near = to_degrees(around_m.buffer(100, quad_segs=1).envelope, frames.plane)
    return to_metres(shapely.union_all([translate(box, turn) & near for turn in (-360, 0, 360)]), frames.plane)
