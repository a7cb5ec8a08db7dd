"""Another model for a survey, on both tiers."""

from sqlalchemy import exists, select

from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.detection.verification.models import verify_with
from skycount_ground.intake.uploads.counting import queue
from skycount_ground.intake.uploads.originals import feeding
from skycount_ground.intake.uploads.tables import Upload, UploadState


def use_model(station: Station, survey_id: str, model_id: str) -> None:
    """As `verify_with`, and the originals of frames that another screener searched are queued to be screened again."""
    verify_with(station, survey_id, model_id)
    with station.write() as session:
        if session.scalar(select(exists().where(FrameRow.survey_id == survey_id, FrameRow.to_rescreen))):
            kept = feeding(session, survey_id), ~Upload.removed, Upload.state != UploadState.RECEIVING
            for upload in session.scalars(select(Upload).where(*kept)):
                queue(upload, survey_id)
    station.changes.publish(survey_id, "survey")
