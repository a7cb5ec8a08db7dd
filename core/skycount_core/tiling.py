"""Cut a picture into overlapping tiles, and pad pictures to the sides that a network takes."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from skycount_core.frames import Rect
from skycount_core.model_file import SIDE_MULTIPLE_PX
from skycount_core.pictures import Pixels

PADDING_GREY = 114

AUDIT_CORE_PX = 224  # the side of an audit window, at the scale of the training pictures


def round_up(side_px: float, multiple_px: int = SIDE_MULTIPLE_PX) -> int:
    return math.ceil(side_px / multiple_px) * multiple_px


def tile_cores(width_px: int, height_px: int, max_side_px: int) -> list[Rect]:
    """Rectangles of about equal size that cover a picture once. They start on the networks' coarsest grid."""
    columns, rows = (
        [*range(0, side, round_up(side / math.ceil(side / max_side_px))), side] for side in (width_px, height_px)
    )
    return [(x1, y1, x2, y2) for y1, y2 in pairwise(rows) for x1, x2 in pairwise(columns)]


def with_margin(core: Rect, margin_px: int, width_px: int, height_px: int) -> Rect:
    x1, y1, x2, y2 = core
    return max(x1 - margin_px, 0), max(y1 - margin_px, 0), min(x2 + margin_px, width_px), min(y2 + margin_px, height_px)


def crop(pixels: Pixels, rect: Rect) -> Pixels:
    return pixels[rect[1] : rect[3], rect[0] : rect[2]]


def padded_shape(pixels: Pixels) -> tuple[int, int]:
    return round_up(pixels.shape[0]), round_up(pixels.shape[1])


def padded_batch(pictures: Sequence[Pixels], shape: tuple[int, int] | None = None) -> Pixels:
    """Stack pictures with grey to their right and below, by default to the first one's padded shape."""
    batch = np.empty((len(pictures), *(shape or padded_shape(pictures[0])), 3), np.uint8)
    for slot, picture in zip(batch, pictures, strict=True):
        height, width = picture.shape[:2]
        slot[:height, :width] = picture
        slot[height:] = slot[:height, width:] = PADDING_GREY
    return batch
