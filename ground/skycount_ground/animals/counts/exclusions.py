"""Animals that were found but are no part of the count: those of repeat visits, and those outside the area."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.standing import apply_reviews
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.database import fetch, in_chunks
from skycount_ground.base.store.tables import Animal, Exclusion, Survey
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import read_ground
from skycount_ground.surveys.areas.shapes import AreaError
from skycount_ground.surveys.areas.tables import SurveyArea


def apply_exclusions(session: Session, survey_id: str, repeat_ids: Collection[str] | None = None) -> None:
    """Set `excluded` and `counted`. Without `repeat_ids`, the repeats stay as association last found them."""
    survey = fetch(session, Survey, survey_id)
    query = select(Animal.id, Animal.excluded, Animal.counted)
    rows = session.execute(query.where(Animal.survey_id == survey.id, Animal.excluded.is_not(None))).all()
    held = {row.id: row.excluded for row in rows}
    if repeat_ids is None:
        repeat_ids = [row.id for row in rows if row.excluded == Exclusion.REPEAT]
    wanted = dict.fromkeys(_outside(session, survey), Exclusion.OUTSIDE) | dict.fromkeys(repeat_ids, Exclusion.REPEAT)
    changed = {one for one in held.keys() | wanted.keys() if held.get(one) != wanted.get(one)}
    for reason in (None, *Exclusion):
        for ids in in_chunks(sorted(one for one in changed if wanted.get(one) == reason)):
            session.connection().execute(update(Animal).where(Animal.id.in_(ids)).values(excluded=reason))
    apply_reviews(session, survey.id, sorted(changed | {row.id for row in rows if row.counted}))


def _outside(session: Session, survey: Survey) -> list[str]:
    if session.get(SurveyArea, survey.id):
        with suppress(AreaError):  # an area that is far from the frames bounds nothing, and the estimate refuses it
            ground = read_ground(session, survey)
            query = select(Animal.id, Animal.lat, Animal.lon).where(Animal.survey_id == survey.id)
            ids, *lat_lon = read_columns(session, query, "U", float, float)
            return ids[
                ground.effort.locate(ground.frames.plane.to_metres(np.column_stack(lat_lon))) == OUTSIDE
            ].tolist()
    return []
