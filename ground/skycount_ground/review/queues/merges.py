"""The animals that one under review can be merged with."""

import numpy as np
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.verdicts import standing_verdicts
from skycount_ground.animals.records.inventory import survey_inventory
from skycount_ground.animals.records.neighbours import Neighbour, neighbours
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Sighting, Status, Survey
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.frames.cutting import crop_area

REACH_LENGTHS = 3.5
MAX_OFFERED = 4


class PossibleMerge(Neighbour):
    review_ids: list[str] = Field(description="Its standing reviews")


def possible_merges(session: Session, sighting: Sighting) -> list[PossibleMerge]:
    """The nearest first. Two boxes in one frame are two animals, so none shares a frame with the sighting's animal."""
    survey = fetch(session, Survey, sighting.survey_id)
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    (found,) = neighbours(session, inventory, [(sighting.frame_id, crop_area(sighting, 2 * REACH_LENGTHS))])
    near = {row.id: shown for _, row, shown in found if row.status != Status.REJECTED}
    its_frames = select(Sighting.frame_id).where(Sighting.animal_id == sighting.animal_id)
    beside = select(Sighting.animal_id).where(Sighting.animal_id.in_(near), Sighting.frame_id.in_(its_frames))
    possible = sorted(
        (near[animal_id] for animal_id in near.keys() - set(session.scalars(beside))),
        key=lambda shown: np.hypot(*np.subtract(shown.xyxy_px, sighting.xyxy_px).reshape(2, 2).sum(0)),
    )[:MAX_OFFERED]
    verdicts = standing_verdicts(session, [shown.animal_id for shown in possible])
    return [
        PossibleMerge(**dict(shown), review_ids=[review.id for review in verdicts[shown.animal_id]])
        for shown in possible
    ]
