"""Another model for a survey, on both tiers."""

from sqlalchemy import select, update

from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Flight, FrameRow, Model
from skycount_ground.detection.verification.models import verify_with
from skycount_ground.intake.uploads.counting import queue
from skycount_ground.intake.uploads.originals import uploads_of
from skycount_ground.surveys.service import edit_survey


def use_model(station: Station, survey_id: str, model_id: str) -> None:
    """The windows are verified again. Every review is kept.

    A taught model has a screener of its own, so the originals are queued to be screened again too. Until a frame has
    been, the count says so.
    """
    with station.write() as session:
        survey = edit_survey(session, survey_id)
        models = [fetch(session, Model, one) for one in (model_id, survey.model_id) if one]
        screens_anew = survey.model_id != model_id and len({model.info.get("screener_id") for model in models}) > 1
        if screens_anew:
            searched = update(FrameRow).where(FrameRow.survey_id == survey_id, FrameRow.gap.is_(None))
            # With no scale, a frame's next record replaces its windows.
            session.execute(searched.values(to_rescreen=True, screened_cm_per_px=None))
            session.execute(update(Flight).where(Flight.survey_id == survey_id).values(widening=0))
    verify_with(station, survey_id, model_id)
    if screens_anew:
        with station.write() as session:
            flown = set(session.scalars(select(Flight.name).where(Flight.survey_id == survey_id)))
            for upload in uploads_of(session, survey_id):
                if upload.name in flown or upload.survey_id == survey_id:
                    queue(upload, survey_id)
    station.changes.publish(survey_id, "survey")
