"""Deleting a survey or a model, which reaches into several wings."""

from fastapi import APIRouter
from sqlalchemy import delete, select, update

from skycount_ground.base.accounts.roles import Admin
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.tables import Model, Survey
from skycount_ground.detection.teaching.tables import Teaching
from skycount_ground.detection.verification.models import add_model
from skycount_ground.intake.imports.tables import Import
from skycount_ground.intake.uploads.originals import hand_on_uploads
from skycount_ground.surveys import service
from skycount_ground.surveys.sites.finding import site_of
from skycount_ground.surveys.sites.service import drop_if_forgotten

router = APIRouter()


@router.delete("/surveys/{survey_id}", status_code=204, tags=["surveys"])
def delete_survey(station: StationDep, _: Admin, survey_id: Id) -> None:
    """With its flights, reviews and pictures, for good. An upload that holds another day or site too stays."""
    with station.write() as session:
        site = site_of(session, survey_id)
        hand_on_uploads(session, survey_id)
    service.delete_survey(station, survey_id)
    with station.write() as session:
        # The same card makes a survey of the same id, which must not seem to hold these.
        session.execute(delete(Import).where(Import.survey_id == survey_id))
        drop_if_forgotten(session, site.id if site else None)


@router.delete("/models/{model_id}", status_code=204, tags=["verification"])
def delete_model(station: StationDep, _: Admin, model_id: Id) -> None:
    """With its file, for good. It is refused while a survey uses the model, or new surveys would."""
    usual_id = add_model(station, station.settings.model)
    with station.write() as session:
        lock(session, "opening")
        model = fetch(session, Model, model_id)
        if model_id == usual_id:
            raise ConflictError(f"new surveys use the model {model.name!r}, so it cannot be deleted")
        for survey_id, name, used in session.execute(select(Survey.id, Survey.name, Model).join(Model)):
            # Teaching a survey again starts from the model that its first teaching replaced.
            origin = used.info.get("provenance", {}).get("teaching")
            if used is model or origin == {"survey_id": survey_id, "replaces": model_id}:
                raise ConflictError(f"the survey {name!r} uses the model {model.name!r}, so it cannot be deleted")
        session.execute(update(Teaching).where(Teaching.model_id == model_id).values(model_id=None))
        session.delete(model)
    station.pictures.delete(model.file)
