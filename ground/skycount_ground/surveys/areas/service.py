"""A survey's area in the store."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from skycount_core.geometry import LocalPlane
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.surveys.areas.reading import check_near
from skycount_ground.surveys.areas.shapes import Area, AreaError
from skycount_ground.surveys.areas.tables import SurveyArea
from skycount_ground.surveys.service import edit_survey, note_new_bounds

FRAMES_CHECKED = 101


def load_area(session: Session, survey_id: str) -> Area | None:
    row = session.get(SurveyArea, survey_id)
    return Area.from_json(row.shapes) if row else None


def set_area(session: Session, survey_id: str, area: Area | None) -> None:
    edit_survey(session, survey_id)
    note_new_bounds(session, survey_id)
    session.execute(delete(SurveyArea).where(SurveyArea.survey_id == survey_id))
    if area is None:
        return
    placed = select(FrameRow.footprint).where(FrameRow.survey_id == survey_id, FrameRow.footprint.is_not(None))
    if footprints := session.scalars(placed.order_by(FrameRow.id).limit(FRAMES_CHECKED)).all():
        check_near(area, middle_of(np.array(footprints)[:, 0]))
    session.add(SurveyArea(survey_id=survey_id, shapes=area.to_json()))


def give_area(station: Station, survey_ids: Sequence[str], area: Area) -> None:
    """To those of a card's surveys that lie near it. It is refused if none does."""
    refusals = []
    for survey_id in survey_ids:
        try:
            with station.write() as session:
                set_area(session, survey_id, area)
            station.changes.publish(survey_id, "survey")
        except AreaError as error:
            refusals.append(error)
    if refusals and len(refusals) == len(survey_ids):
        raise refusals[0]


def middle_of(lat_lon: np.ndarray) -> LocalPlane:
    """The plane at a point among the others, which a few wild positions do not move."""
    by_latitude = lat_lon[np.lexsort(lat_lon.T[::-1])]
    return LocalPlane(*by_latitude[len(lat_lon) // 2].tolist())
