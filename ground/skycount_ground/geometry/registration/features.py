"""An overview made ready for registration: levelled, evened out, and with corners described all over it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skycount_core.geometry import UNIT_CORNERS, Floats, transform_points
from skycount_core.lens import Lens
from skycount_ground.geometry.plane import Flags, Indices, Points, as_points, as_xy, mapped

Grey = NDArray[np.uint8]

SIDE_PX = 512
BORDER_PX = 16  # what a descriptor needs around its corner
CELL_PX = 24
FEATURES_PER_CELL = 3
PATCH_PX = 13


@dataclass(frozen=True)
class Features:
    """An overview as if taken straight down, in pixels of its own."""

    picture: Grey
    from_frame: Floats  # the homography from the full-size frame's rectified pixels
    size_px: Floats  # of the full-size frame
    nadir: complex
    points: Points
    descriptors: NDArray[np.uint8]
    strongest: Indices  # one point for each cell with texture


def find_features(overview: Grey, size_px: Floats, level: Floats, lens: Lens | None = None) -> Features:
    corners = transform_points(level, size_px * UNIT_CORNERS)
    (left, bottom), (right, top) = corners.min(0), corners.max(0)
    zoom = SIDE_PX / max(right - left, top - bottom)
    from_level = np.array([[zoom, 0, BORDER_PX - zoom * left], [0, -zoom, BORDER_PX + zoom * top], [0, 0, 1]])
    if max(overview.shape) > SIDE_PX:
        shrink = SIDE_PX / max(overview.shape)
        shape = np.maximum(1, np.round(np.array(overview.shape[::-1]) * shrink)).astype(int)
        overview = np.asarray(cv2.resize(overview, tuple(shape), interpolation=cv2.INTER_AREA))
    across, down = size_px / overview.shape[::-1]
    to_frame = np.array([[across, 0, across / 2], [0, down, down / 2], [0, 0, 1]])
    if lens:
        rectified_px = transform_points(to_frame, np.moveaxis(np.indices(overview.shape)[::-1], 0, -1))
        shot = (lens.distorted(rectified_px) / (across, down) - 0.5).astype(np.float32)
        overview = np.asarray(
            cv2.remap(overview, shot[..., 0], shot[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        )
    width, height = (round(zoom * side) + 2 * BORDER_PX for side in (right - left, top - bottom))
    from_frame = from_level @ level
    levelled = cv2.warpPerspective(overview, from_frame @ to_frame, (width, height), borderMode=cv2.BORDER_REPLICATE)
    picture = _even_contrast(levelled)
    points, descriptors, strongest = _spread_features(picture, from_frame, size_px)
    return Features(picture, from_frame, size_px, complex(mapped(from_level, [0, 0])), points, descriptors, strongest)


def _even_contrast(picture: NDArray) -> Grey:
    """So that sand counts like rock, and exposure does not count. The floor leaves calm water blank."""
    grey = picture.astype(np.float32)
    detail = grey - cv2.blur(grey, (17, 17))
    contrast = cv2.blur(np.abs(detail), (33, 33)) + 2
    return (128 + 32 * detail / contrast).clip(0, 255).astype(np.uint8)


def _spread_features(picture: Grey, from_frame: Floats, size_px: Floats) -> tuple[Points, NDArray[np.uint8], Indices]:
    orb = cv2.ORB.create(4000, 1.3, 3, BORDER_PX, scoreType=cv2.ORB_FAST_SCORE, fastThreshold=16)
    found = orb.detect(picture, None)
    if not found:
        return np.empty(0, complex), np.empty((0, 32), np.uint8), np.empty(0, np.intp)
    points = as_points(cv2.KeyPoint.convert(found))
    cells, strength = cells_of(points), np.array([point.response for point in found])
    order = np.lexsort([-strength, cells])
    rank = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    chosen = order[(rank < FEATURES_PER_CELL) & inside(points[order], from_frame, size_px)]
    kept, descriptors = orb.compute(picture, [found[index] for index in chosen])
    if not kept:
        return np.empty(0, complex), np.empty((0, 32), np.uint8), np.empty(0, np.intp)
    points = as_points(cv2.KeyPoint.convert(kept))
    by_strength = np.argsort([-point.response for point in kept], kind="stable")
    return points, np.asarray(descriptors), by_strength[np.unique(cells_of(points)[by_strength], return_index=True)[1]]


def cells_of(points: Points) -> Indices:
    return (points.imag // CELL_PX * SIDE_PX + points.real // CELL_PX).astype(np.intp)


def inside(points: Points, from_frame: Floats, size_px: Floats) -> Flags:
    """Far enough within the frame for a patch."""
    xy_px = transform_points(np.linalg.inv(from_frame), as_xy(points))
    margin_px = PATCH_PX / 3 * size_px.max() / SIDE_PX
    return ((xy_px > margin_px) & (xy_px < size_px - margin_px)).all(1)
