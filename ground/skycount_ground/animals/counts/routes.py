from fastapi import APIRouter

from skycount_ground.animals.counts.service import Count, count_survey
from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.surveys.filters import AnimalFilter

router = APIRouter(tags=["counts"])


@router.get("/surveys/{survey_id}/counts")
def get_counts(station: StationDep, _: Viewer, survey_id: Id, conditions: AnimalFilter) -> Count:
    """The animals found on the searched ground, and what that rests on. Filters narrow the animals alone."""
    with station.read() as session:
        return count_survey(session, survey_id, conditions)
