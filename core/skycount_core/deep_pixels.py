"""Pictures of more than 8 bits, whose files do not say how much of the range their camera uses."""

import cv2
import numpy as np
from numpy.typing import NDArray

SENSOR_BITS = (8, 10, 12, 14, 16)
BLOCK_PX = 8
MIN_DETAIL_PER_NOISE = 4.0  # noise alone gives under 2
NARROW_SHARE = 1 / 8


def to_8_bits(values: NDArray, levels: tuple[float, float] | None = None) -> NDArray[np.uint8]:
    black, white = levels or find_levels(values)
    values = _finite(values)
    values -= black
    values *= 256 / (white - black)
    return values.clip(0, 255, out=values).astype(np.uint8)


def find_levels(values: NDArray) -> tuple[float, float]:
    """Black and white, by the fewest bits that hold it. One band with a narrow range, as if thermal, is stretched.

    Noise alone is never brightened, so a picture of a lens cap stays black.
    """
    is_float = values.dtype.kind == "f"
    values = _finite(values)
    brightest = values.max(2) if values.ndim == 3 else values
    steady = cv2.medianBlur(brightest, 3)  # without hot and dead pixels
    low, high = float(steady.min()), float(steady.max())
    black, white = 0.0, 1.0 if is_float and high <= 1 else 2.0**16
    if _detail(steady) > MIN_DETAIL_PER_NOISE * float(np.abs(np.diff(brightest.ravel())).mean()):
        white = min(white, next((2.0**bits for bits in SENSOR_BITS if high < 2**bits), white))
        if values.ndim == 2 and (high - low < NARROW_SHARE * white or low < 0 or high > white):
            black, white = low, high
    return black, white


def _finite(values: NDArray) -> NDArray[np.float32]:
    floats = values.astype(np.float32)
    return np.nan_to_num(floats, copy=False, posinf=0, neginf=0) if values.dtype.kind == "f" else floats


def _detail(values: NDArray) -> float:
    """The range that is left when noise is averaged away."""
    size = [max(1, side // BLOCK_PX) for side in values.shape[::-1]]
    return float(np.ptp(cv2.resize(values, size, interpolation=cv2.INTER_AREA)))
