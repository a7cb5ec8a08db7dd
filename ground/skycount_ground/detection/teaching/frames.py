"""The frames in which to look for animals."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_core.frames import WindowKind
from skycount_ground.base.store.tables import FrameRow, WindowRow


def promising_frames(session: Session, survey_id: str, limit: int | None = None) -> list[FrameRow]:
    """Those that stirred the screener most come first. It often notices animals that the verifier cannot name."""
    alarms = select(func.coalesce(func.sum(WindowRow.score * WindowRow.score), 0.0))
    alarms = alarms.where(WindowRow.frame_id == FrameRow.id, WindowRow.kind == WindowKind.CANDIDATE)
    query = select(FrameRow).where(FrameRow.survey_id == survey_id, FrameRow.gap.is_(None))
    return list(session.scalars(query.order_by(alarms.scalar_subquery().desc(), FrameRow.name).limit(limit)))
