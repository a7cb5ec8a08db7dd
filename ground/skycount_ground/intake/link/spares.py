"""Audits beyond a small share are spare: the verifier takes them, in a seeded turn, only as they are needed."""

import random

from skycount_core.frames import Window, WindowKind, audit_seed
from skycount_ground.base.store.tables import FrameRow, WindowState

FIRST_SHARE = 0.02  # of the ground, verified whatever the screener's record


def state_on_arrival(frame: FrameRow, window: Window) -> WindowState:
    is_spare = window.kind is WindowKind.AUDIT and audit_turn(frame, window) > FIRST_SHARE
    return WindowState.SPARE if is_spare else WindowState.QUEUED


def audit_turn(frame: FrameRow, audit: Window) -> float:
    """The share of the ground by which this audit is verified. It is seeded by the frame, so order cannot matter."""
    return audit.probability * random.Random(f"{audit_seed(frame.record)} {audit.xyxy_px}").random()
