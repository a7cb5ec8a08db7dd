"""What a count lacks because its uploads were not counted to their end."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.intake.uploads.originals import feeding
from skycount_ground.intake.uploads.tables import Upload, UploadState


def unfinished_uploads(session: Session, survey_id: str) -> list[Upload]:
    """The survey's uploads that are not counted to their end."""
    unfinished = Upload.state.in_([UploadState.COUNTING, UploadState.STOPPED, UploadState.FAILED])
    for_it = (Upload.counted_for == survey_id) | (Upload.counted_for.is_(None) & feeding(session, survey_id))
    query = select(Upload).where(for_it, unfinished)
    return [
        upload
        for upload in session.scalars(query.order_by(Upload.created_at))
        if upload.state != UploadState.FAILED or upload.frames > upload.gaps
        if upload.state == UploadState.COUNTING or upload.frames != upload.total_frames
    ]


def shortfall(upload: Upload) -> str:
    if upload.state == UploadState.COUNTING:
        return f"{upload.name} is still being counted"
    return f"{upload.name} was not counted to its end: {_rest(upload)} not searched"


def _rest(upload: Upload) -> str:
    if upload.total_frames is None:
        return f"all after its first {upload.frames:,} frames was" if upload.frames else "it was"
    return f"{upload.total_frames - upload.frames:,} of its {upload.total_frames:,} frames were"
