"""Windows that owe nothing to the screener's opinion. Pixels here are at the scale that the verifier needs."""

import hashlib

import numpy as np

from skycount_core.frames import Window, WindowKind
from skycount_core.tiling import AUDIT_CORE_PX, tile_cores, with_margin

WHOLE_CORE_PX = 704


def audit_windows(seed: str, size_px: tuple[int, int], share: float, margin_px: int) -> list[Window]:
    """Each cell of a grid over the whole frame, with the chance `share`. A larger share draws a superset."""
    cores = tile_cores(*size_px, AUDIT_CORE_PX)
    draws = np.frombuffer(hashlib.shake_128(seed.encode()).digest(4 * len(cores)), "<u4") / 2**32
    return [
        Window(WindowKind.AUDIT, cores[k], with_margin(cores[k], margin_px, *size_px), probability=share)
        for k in np.flatnonzero(draws < share)
    ]


def whole_frame_windows(size_px: tuple[int, int], score: float, margin_px: int) -> list[Window]:
    """The whole frame, in pieces small enough for a slow link."""
    return [
        Window(WindowKind.CANDIDATE, core, with_margin(core, margin_px, *size_px), score)
        for core in tile_cores(*size_px, WHOLE_CORE_PX)
    ]
