"""Whether a survey's figures may have changed, told for thousands of surveys in one query."""

from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import DrawRound, Flight, Review, Survey, WindowSearch
from skycount_ground.estimates.population.tables import AvailabilityRow
from skycount_ground.surveys.areas.tables import SurveyArea


def survey_versions(session: Session, *conditions: ColumnElement[bool]) -> dict[str, str]:
    """A hash of all that each survey's estimate is made from, by its id."""

    def of(table: Any, value: Any) -> Any:
        return select(value).where(table.survey_id == Survey.id).scalar_subquery()

    own = Survey.created_at, Survey.revision, Survey.linked_revision, Survey.kind, Survey.species, Survey.model_id
    query = select(
        Survey.id,
        *own,
        Survey.classes,
        Survey.finalised_at,
        of(SurveyArea, SurveyArea.set_at),
        of(Review, func.max(Review.id)),
        of(WindowSearch, func.count() + func.count(WindowSearch.undone_at)),
        of(DrawRound, func.sum(DrawRound.number + DrawRound.series)),
        of(Flight, func.count() + func.count(Flight.closed_at)),
        of(AvailabilityRow, func.sum(AvailabilityRow.share + 0.618 * AvailabilityRow.se)),
    )
    return {row[0]: derived_id("", *row) for row in session.connection().execute(query.where(*conditions))}
