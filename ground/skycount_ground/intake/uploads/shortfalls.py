"""What a count lacks because its uploads were not counted to their end."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.intake.uploads.originals import counted_with, feeding
from skycount_ground.intake.uploads.tables import Upload, UploadState


def unfinished_uploads(session: Session, survey_id: str) -> list[Upload]:
    """The survey's uploads that are not counted to their end."""
    unfinished = Upload.state.in_([UploadState.COUNTING, UploadState.STOPPED, UploadState.FAILED])
    query = select(Upload).where((Upload.counted_for == survey_id) | feeding(session, survey_id), unfinished)
    return [
        upload
        for upload in session.scalars(query.order_by(Upload.created_at))
        if _is_counted_for(session, upload, survey_id)
        if upload.state != UploadState.FAILED or upload.frames > upload.gaps
        if upload.state == UploadState.COUNTING or upload.frames != upload.total_frames
    ]


def _is_counted_for(session: Session, upload: Upload, survey_id: str) -> bool:
    if upload.counted_for in (None, survey_id):
        return True
    served = counted_with(fetch(session, Survey, str(upload.counted_for)))
    return bool(session.scalar(select(served).where(Survey.id == survey_id)))


def shortfall(upload: Upload) -> str:
    if upload.state == UploadState.COUNTING:
        return f"{upload.name} is still being counted"
    return f"{upload.name} was not counted to its end: {_rest(upload)} not searched"


def _rest(upload: Upload) -> str:
    if upload.total_frames is None:
        return f"all after its first {upload.frames:,} frames was" if upload.frames else "it was"
    return f"{upload.total_frames - upload.frames:,} of its {upload.total_frames:,} frames were"
