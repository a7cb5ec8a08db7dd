"""What a sighting looks like, in a few bytes that change little with its heading or the exposure."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

APPEARANCE_BYTES = 3
STEPS_PER_LOG_UNIT = 64
EMBEDDING_BYTES = 32
EMBEDDING_STEPS = 16  # to a standard deviation


def describe(picture_bgr: NDArray[np.uint8], xyxy_px: ArrayLike) -> bytes:
    """The brightness and two hues of the middle of a box. Brightness is relative to the ground around it."""
    box = np.reshape(xyxy_px, (2, 2))
    middle, around = (np.log(_mean_colour(picture_bgr, box, share) + 4) for share in (0.4, 3.0))
    blue, green, red = middle
    values = np.array([(middle - around).mean(), red - green, blue - green])
    return (128 + STEPS_PER_LOG_UNIT * values).round().clip(1, 255).astype(np.uint8).tobytes()


def pack_embeddings(embeddings: NDArray[np.float32]) -> NDArray[np.int8]:
    return (np.nan_to_num(embeddings[:, :EMBEDDING_BYTES]) * EMBEDDING_STEPS).round().clip(-127, 127).astype(np.int8)


def _mean_colour(picture_bgr: NDArray[np.uint8], box: NDArray, share: float) -> NDArray[np.float64]:
    half, last = (box[1] - box[0]) * share / 2, np.array(picture_bgr.shape[1::-1]) - 1
    (x0, y0), (x1, y1) = np.clip([box.mean(0) - half, box.mean(0) + half], 0, last).astype(int)
    return picture_bgr[y0 : y1 + 1, x0 : x1 + 1].mean((0, 1))
