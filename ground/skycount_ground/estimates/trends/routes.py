from fastapi import APIRouter

from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import Id, Name, StationDep, Time
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.trends.surveys import Comparison, Trend, compare_surveys, survey_trend

router = APIRouter(tags=["estimates"])


@router.get("/surveys/{survey_id}/change/{other_id}")
def get_change(station: StationDep, _: Viewer, survey_id: Id, other_id: Id, species: Name | None = None) -> Comparison:
    """From the earlier of two surveys to the later. They are compared on the ground and species that they share."""
    with station.read() as session:
        return compare_surveys(session, fetch(session, Survey, survey_id), fetch(session, Survey, other_id), species)


@router.get("/surveys/{survey_id}/trend")
def get_trend(
    station: StationDep,
    _: Viewer,
    survey_id: Id,
    species: Name | None = None,
    since: Time | None = None,
    until: Time | None = None,
) -> Trend:
    """This survey and the others of its place, with the change from each to the next."""
    with station.read() as session:
        return survey_trend(session, fetch(session, Survey, survey_id), species, since, until)
