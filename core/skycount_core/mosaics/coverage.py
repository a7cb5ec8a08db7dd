"""Where a piece of a mosaic has data."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from skycount_core.frames import MAX_OUTLINE_POINTS, Camera, Ring, Window
from skycount_core.tiling import crop

Mask = NDArray[np.uint8]  # 255 where it holds, and else 0

MIN_RING_PX2 = 16


def large_patches(mask: Mask, min_area_px2: float) -> Mask:
    """The no-data value may also be the colour of a shadow, or of a white bird."""
    if cv2.countNonZero(mask) < min_area_px2:
        return np.zeros_like(mask)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    kept = np.where(stats[:, cv2.CC_STAT_AREA] >= min_area_px2, 255, 0).astype(np.uint8)
    kept[0] = 0
    return kept[np.asarray(labels, np.int32)]


def outline(valid: Mask, size_px: tuple[int, int]) -> tuple[Ring, ...]:
    """The rings round the data, in a frame of this size. A ring within another is a hole."""
    contours = cv2.findContours(valid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    contours = [contour for contour in contours if cv2.contourArea(contour) >= MIN_RING_PX2]
    # A contour runs through the middles of pixels, and is to reach the frame's edges.
    stretch = np.divide(size_px, np.maximum(1, np.subtract(valid.shape[::-1], 1)))
    tolerance_px = 1.0
    while True:
        rings = [ring for contour in contours if len(ring := cv2.approxPolyDP(contour, tolerance_px, True)) > 2]
        if sum(map(len, rings)) <= MAX_OUTLINE_POINTS:
            return tuple(tuple((ring * stretch).round().astype(int).ravel().tolist()) for ring in rings)
        tolerance_px *= 2


def within(rings: Sequence[Ring], size_px: tuple[int, int]) -> Mask:
    """The inverse of `outline`."""
    mask = np.zeros(size_px[::-1], np.uint8)
    cv2.fillPoly(mask, [np.reshape(ring, (-1, 2)).astype(np.int32) for ring in rings], (255,))
    return mask


def on_searched_ground(windows: Sequence[Window], camera: Camera) -> tuple[Window, ...]:
    """Without those that show nothing but a mosaic's no-data."""
    if not (camera.ortho and camera.ortho.searched_px):
        return tuple(windows)
    searched = within(camera.ortho.searched_px, (camera.width_px, camera.height_px))
    return tuple(window for window in windows if crop(searched, window.xyxy_px).any())
