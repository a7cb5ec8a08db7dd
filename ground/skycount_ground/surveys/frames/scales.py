"""Frames that were screened at another scale than the one which the station has since measured."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Select, or_, select
from sqlalchemy.orm import InstrumentedAttribute

from skycount_core.scale import SCALE_TOLERANCE
from skycount_ground.base.store.tables import FrameRow


def at_wrong_scale() -> ColumnElement[bool]:
    """A frame whose scale the user set never is."""
    return _differs(FrameRow.basis_cm_per_px) & _differs(FrameRow.screened_cm_per_px)


def to_screen_afresh(flight_ids: Sequence[str]) -> Select:
    """Each frame's content id and true resolution, oldest first."""
    wanted = FrameRow.flight_id.in_(flight_ids), _differs(FrameRow.basis_cm_per_px), ~FrameRow.shed
    return select(FrameRow.content_id, FrameRow.cm_per_px).where(*wanted).order_by(FrameRow.time, FrameRow.name)


def _differs(cm_per_px: InstrumentedAttribute[float | None]) -> ColumnElement[bool]:
    # A little beyond the aircraft's own test, so that rounding never leaves a request unanswered.
    tolerance = SCALE_TOLERANCE + 1e-6
    differs = or_(cm_per_px > tolerance * FrameRow.cm_per_px, FrameRow.cm_per_px > tolerance * cm_per_px)
    return differs & ~FrameRow.height_unchecked
