"""A screened frame that comes again, as when the user corrects its height or adds a log."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import delete, exists, update
from sqlalchemy.orm import Session

from skycount_core import geometry
from skycount_core.frames import Frame, Pose
from skycount_core.scale import is_same_scale
from skycount_ground.estimate.tables import DrawRound, Look
from skycount_ground.store.base import now
from skycount_ground.store.tables import FrameRow, WindowRow, WindowState
from skycount_ground.verify.sightings import renew_sightings


def corrected(held: Frame, new: Frame) -> Frame:
    """The latest word holds, and what it leaves unknown stays as it was."""
    assert held.camera and new.camera
    stated = {name: value for name, value in vars(new.pose).items() if value is not None}
    if new.pose.height_m is None:
        del stated["above_ground"]
    camera = replace(new.camera, focal_px=new.camera.focal_px or held.camera.focal_px)
    return replace(held, time=new.time or held.time, pose=Pose(**vars(held.pose) | stated), camera=camera)


def changes_scale(held: FrameRow, new: Frame, cm_per_px: float | None) -> bool:
    """A scale that was only assumed does not displace one that was measured."""

    def is_measured(frame: Frame) -> bool:
        return frame.camera is not None and geometry.cm_per_px(frame.pose, frame.camera) is not None

    if cm_per_px is None or is_same_scale(cm_per_px, held.screened_cm_per_px):
        return False
    return is_measured(new) or not is_measured(corrected(held.record, new))


def retire_windows(session: Session, survey_id: str, frame_ids: Sequence[str]) -> None:
    """Windows that were chosen at another scale give way to the new ones. Reviewed sightings stay.

    Those that a person searched, or that a sample for review was drawn from, are verified again instead.
    """
    of_frames = WindowRow.frame_id.in_(frame_ids)
    in_use = exists().where(Look.window_id == WindowRow.id) | exists().where(DrawRound.survey_id == survey_id)
    connection = session.connection()
    connection.execute(delete(WindowRow).where(of_frames, ~in_use))
    verified = WindowRow.state.in_([WindowState.QUEUED, WindowState.VERIFIED, WindowState.SET_ASIDE])
    afresh = {"claim": None, "claimed_until": None, "attempts": 0, "error": None, "boxes": None}
    connection.execute(
        update(WindowRow).where(of_frames, verified).values(state=WindowState.QUEUED, queued_at=now(), **afresh)
    )
    renew_sightings(session, survey_id, frame_ids)
