"""Random patterns for the things that augmentation paints."""

import cv2
import numpy as np


def noise(side_px: int, cell_px: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth square of about unit spread, whose blotches are about `cell_px` across."""
    cells = max(2, round(side_px / cell_px))
    return cv2.resize(rng.standard_normal((cells, cells)), (side_px, side_px), interpolation=cv2.INTER_CUBIC)
