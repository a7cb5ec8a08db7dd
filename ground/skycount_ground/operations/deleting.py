"""Deleting a survey, which reaches into several wings."""

from fastapi import APIRouter

from skycount_ground.base.accounts.roles import Admin
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.intake.uploads.originals import hand_on_uploads
from skycount_ground.surveys import service
from skycount_ground.surveys.sites.finding import site_of
from skycount_ground.surveys.sites.service import drop_if_forgotten

router = APIRouter(tags=["surveys"])


@router.delete("/surveys/{survey_id}", status_code=204)
def delete_survey(station: StationDep, _: Admin, survey_id: Id) -> None:
    """With its flights, reviews and pictures, for good. An upload that holds another day or site too stays."""
    with station.write() as session:
        site = site_of(session, survey_id)
        hand_on_uploads(session, survey_id)
    service.delete_survey(station, survey_id)
    with station.write() as session:
        drop_if_forgotten(session, site.id if site else None)
