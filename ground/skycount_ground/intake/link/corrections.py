"""A frame's windows are those of one scale, so that its audits are cells of one grid."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from skycount_core.corrections import corrected, may_set_scale
from skycount_core.frames import Frame, WindowKind
from skycount_core.scale import is_same_scale, is_wrong_scale
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import insert_new
from skycount_ground.base.store.tables import FrameRow, WindowRow, WindowSearch, WindowState
from skycount_ground.surveys.frames.rows import window_values
from skycount_ground.surveys.frames.sightings import renew_sightings
from skycount_ground.surveys.series import end_series


def is_other_scale(held: FrameRow, cm_per_px: float | None) -> bool:
    return cm_per_px is not None and not is_same_scale(cm_per_px, held.screened_cm_per_px)


def takes_new_scale(held: FrameRow, frame: Frame, cm_per_px: float | None, basis_cm_per_px: float | None) -> bool:
    """A card that is read again, with the same wrong heights, does not undo the scale that was measured for it."""
    if cm_per_px is None or not is_other_scale(held, cm_per_px):
        return False
    true, before = None if held.height_unchecked else held.cm_per_px, held.screened_cm_per_px
    if not (basis_cm_per_px and true and before) or corrected(held.record, frame) != held.record:
        return may_set_scale(held.record, frame)
    return not is_wrong_scale(basis_cm_per_px, true) or abs(math.log(cm_per_px / true)) < abs(math.log(before / true))


def retire_windows(session: Session, survey_id: str, frame_ids: Sequence[str]) -> None:
    """Windows that were chosen at another scale give way to the new ones, and a drawn sample starts afresh.

    Reviewed sightings stay. So do windows that a person searched, but as candidates: they stand for no other ground.
    """
    end_series(session, survey_id)
    connection, of_frames = session.connection(), WindowRow.frame_id.in_(frame_ids)
    connection.execute(update(FrameRow).where(FrameRow.id.in_(frame_ids)).values(to_rescreen=False))
    searched = exists().where(WindowSearch.window_id == WindowRow.id, WindowSearch.undone_at.is_(None))
    for audit in session.scalars(
        select(WindowRow).where(of_frames, WindowRow.kind == WindowKind.AUDIT, searched)
    ).all():
        window = replace(audit.record, kind=WindowKind.CANDIDATE, probability=1.0)
        values = window_values(survey_id, audit.frame_id, window)
        insert_new(session, WindowRow, [values])
        connection.execute(update(WindowRow).where(WindowRow.id == values["id"]).values(picture=audit.picture))
        connection.execute(
            update(WindowSearch).where(WindowSearch.window_id == audit.id).values(window_id=values["id"])
        )
    connection.execute(delete(WindowRow).where(of_frames, ~searched))
    afresh = {"claim": None, "claimed_until": None, "attempts": 0, "error": None, "boxes": None}
    connection.execute(update(WindowRow).where(of_frames).values(state=WindowState.QUEUED, queued_at=now(), **afresh))
    renew_sightings(session, survey_id, frame_ids)
