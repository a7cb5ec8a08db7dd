"""The light in which a survey was searched, and whether its verifier knows it."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_core.frames import Band
from skycount_ground.base.store.tables import FrameRow, Model, Survey


def searched_bands(session: Session, survey_id: str) -> dict[str, int]:
    """How many frames were searched in each band."""
    query = select(FrameRow.band, func.count()).where(FrameRow.survey_id == survey_id, FrameRow.gap.is_(None))
    return dict(session.execute(query.group_by(FrameRow.band).order_by(FrameRow.band)).all())


def band_caveats(session: Session, survey: Survey) -> list[str]:
    verifier = session.get(Model, survey.model_id) if survey.model_id else None
    known = verifier.info.get("band", Band.VISIBLE.value) if verifier else None
    return [
        f"{frames:,} {band} frame{'s' * (frames != 1)} searched by a model of {known} pictures, "
        "so not to be relied on; teach a model on them"
        for band, frames in searched_bands(session, survey.id).items()
        if known and band != known
    ]
