"""The neighbours that an animal under review may be a double of.

One with a box of its own in the same frame, clear of the animal's, is plainly another. The others are shown.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from skycount_core.detections import areas, shared_areas
from skycount_ground.animals.records.inventory import survey_inventory
from skycount_ground.animals.records.neighbours import Neighbour, neighbours
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, Status, Survey
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.frames.cutting import crop_area

REACH_LENGTHS = 1.5
MIN_SHARED = 0.3  # of the smaller box


@dataclass(frozen=True)
class Subject:
    sighting: Sighting
    animal: Animal
    frame: FrameRow


def possible_doubles(session: Session, survey: Survey, subjects: Sequence[Subject]) -> list[list[Neighbour]]:
    """Of two that are one, exactly one is outranked, so that the operator keeps the other."""
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    parts = [(one.frame.id, crop_area(one.sighting, 2 * REACH_LENGTHS)) for one in subjects]
    return [
        [
            shown.model_copy(update={"known": True, "outranks": _rank(other) > _rank(one.animal)})
            for _, other, shown in found
            if other.id != one.animal.id
            and other.status != Status.REJECTED
            and (other.counted or not one.animal.counted)
            and _may_be_one(np.array(one.sighting.xyxy_px), np.array(shown.xyxy_px), shown.projected)
        ]
        for one, found in zip(subjects, neighbours(session, inventory, parts), strict=True)
    ]


def _rank(animal: Animal) -> tuple[bool, bool, float, str]:
    return animal.status == Status.CONFIRMED, animal.counted, animal.score, animal.id


def _may_be_one(own: np.ndarray, other: np.ndarray, projected: bool) -> bool:
    if projected:
        return np.hypot(*(other - own).reshape(2, 2).mean(0)) <= REACH_LENGTHS * (own[2:] - own[:2]).max()
    return shared_areas(own, other) > MIN_SHARED * min(areas(own), areas(other))
