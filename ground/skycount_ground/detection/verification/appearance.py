"""What a sighting looks like, in a few bytes that change little with its heading or the exposure."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

APPEARANCE_BYTES = 3
STEPS_PER_LOG_UNIT = 64
EMBEDDING_BYTES = 32
EMBEDDING_STEPS = 16  # to a standard deviation


def describe(picture_bgr: NDArray[np.uint8], xyxy_px: ArrayLike) -> bytes:
    """The brightness and two hues of the middle of a box. Brightness is relative to the ground around it."""
    box = np.ravel(xyxy_px).tolist()
    middle, around = np.log(np.array([_mean_colour(picture_bgr, box, share) for share in (0.4, 3.0)]) + 4)
    blue, green, red = middle
    values = np.array([(middle - around).mean(), red - green, blue - green])
    return (128 + STEPS_PER_LOG_UNIT * values).round().clip(1, 255).astype(np.uint8).tobytes()


def pack_embeddings(embeddings: NDArray[np.float32]) -> NDArray[np.int8]:
    return (np.nan_to_num(embeddings[:, :EMBEDDING_BYTES]) * EMBEDDING_STEPS).round().clip(-127, 127).astype(np.int8)


def _mean_colour(picture_bgr: NDArray[np.uint8], xyxy_px: Sequence[float], share: float) -> Sequence[float]:
    spans = []
    for start, end, side in zip(xyxy_px[:2], xyxy_px[2:], picture_bgr.shape[1::-1], strict=True):
        middle, half = (start + end) / 2, (end - start) * share / 2
        first, last = (int(min(max(edge, 0), side - 1)) for edge in (middle - half, middle + half))
        spans.append(slice(first, last + 1))
    return cv2.mean(picture_bgr[spans[1], spans[0]])[:3]
