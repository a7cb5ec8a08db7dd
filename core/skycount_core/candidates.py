"""From a heat map to candidate windows. Pixels here are at the scale that the verifier needs."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from skycount_core.frames import Rect, Window, WindowKind
from skycount_core.tiling import round_up, with_margin

REACH_PX = 8  # how far outside its warm cells an animal's centre may lie
MARGIN_PX = 16  # the least ground that a window shows round its warm cells; the verifier gains nothing from more
JOIN_PX = 48  # cells nearer than this cost fewer bytes in one window than in two
MAX_CELLS_PX = 352  # cutting a dense group smaller loses animals at the cuts


def window_margin_px(length_px: float) -> int:
    """For animals of this usual length."""
    return max(MARGIN_PX, round(length_px / 2))


def candidate_windows(
    heat: NDArray[np.float32],
    cell_px: float,
    size_px: tuple[int, int],
    thresholds: Sequence[float],
    margin_px: int = MARGIN_PX,
) -> list[Window]:
    """Windows round the cells that reach each of the falling thresholds in turn, best first.

    A lower threshold only adds windows, and only round peaks: the glow round an animal is no second candidate.
    """
    remaining = heat.copy()
    windows = []
    for threshold in thresholds:
        for score, (x1, y1, x2, y2) in sorted(_groups(remaining, threshold, cell_px), reverse=True):
            remaining[y1:y2, x1:x2] = -1
            cells = round(x1 * cell_px), round(y1 * cell_px), round(x2 * cell_px), round(y2 * cell_px)
            core = with_margin(cells, REACH_PX, *size_px)
            windows.append(Window(WindowKind.CANDIDATE, core, _context(cells, margin_px, size_px), score))
        remaining[heat < cv2.dilate(heat, np.ones((3, 3), np.uint8))] = -1
    return windows


def _context(cells: Rect, margin_px: int, size_px: tuple[int, int]) -> Rect:
    """Its sides are those that a network takes, so that the verifier spends no time on padding."""
    least = with_margin(cells, margin_px, *size_px)
    spans = []
    for start, end, limit in zip(least[:2], least[2:], size_px, strict=True):
        side = min(round_up(end - start), limit)
        first = min(max((start + end - side) // 2, 0), limit - side)
        spans.append((first, first + side))
    (x1, x2), (y1, y2) = spans
    return x1, y1, x2, y2


def _groups(heat: NDArray[np.float32], threshold: float, cell_px: float) -> Iterator[tuple[float, Rect]]:
    """The best score and the bounds, in cells, of each group of neighbouring warm cells."""
    warm = (heat >= threshold).astype(np.uint8)
    if not warm.any():
        return
    join = max(1, round(JOIN_PX / cell_px))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(warm, np.ones((join, join), np.uint8)))
    rows, columns = np.nonzero(warm)
    label = labels[rows, columns].astype(np.int64)
    piece = label
    for place, start, extent in ((columns, stats[:, 0], stats[:, 2]), (rows, stats[:, 1], stats[:, 3])):
        cuts = np.ceil(extent / math.ceil(MAX_CELLS_PX / cell_px)).astype(int)
        piece = piece * cuts.max() + (place - start[label]) * cuts[label] // extent[label]
    order = np.argsort(piece, kind="stable")
    starts = np.flatnonzero(np.diff(piece[order], prepend=-1))
    cells = np.column_stack([columns, rows])[order]
    bounds = np.hstack([np.minimum.reduceat(cells, starts), np.maximum.reduceat(cells, starts) + 1])
    scores = np.maximum.reduceat(heat[rows, columns][order], starts)
    yield from zip(scores.tolist(), map(tuple, bounds.tolist()), strict=True)
