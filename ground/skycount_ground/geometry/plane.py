"""Points of a plane as complex numbers, x + iy or east + i north, so that one product turns and scales them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skycount_core.geometry import Floats, LocalPlane, transform_points
from skycount_ground.surveys.areas.reading import MAX_SPAN_KM
from skycount_ground.surveys.areas.service import middle_of

Points = NDArray[np.complex128]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def as_points(xy: ArrayLike) -> Points:
    pairs = np.asarray(xy, float)
    return pairs[..., 0] + 1j * pairs[..., 1]


def as_xy(points: Points) -> Floats:
    return np.stack([points.real, points.imag], -1)


def mapped(homography: NDArray[np.floating], xy: ArrayLike) -> Points:
    return as_points(transform_points(homography, xy))


def on_one_plane(lat_lon: Floats, fallback: LocalPlane | None = None) -> tuple[LocalPlane, Floats]:
    """The plane among the positions, and their metres on it. One too far from the rest is a false fix, and is NaN."""
    known = lat_lon[~np.isnan(lat_lon).any(-1)]
    plane = middle_of(known) if len(known) else fallback or LocalPlane(0.0, 0.0)
    east_north_m = plane.to_metres(lat_lon)
    near = np.linalg.norm(east_north_m, axis=-1) < 1000 * MAX_SPAN_KM
    near[near] = np.abs(plane.to_lat_lon(east_north_m[near]) - lat_lon[near])[:, 0] < 1e-3  # not the Earth's far side
    return plane, np.where(near[..., None], east_north_m, np.nan)


def sum_by(groups: Indices, values: NDArray, count: int) -> NDArray:
    """The sum of the values in each of `count` groups."""
    sums = np.zeros((count, *values.shape[1:]), np.result_type(values, float))
    np.add.at(sums, groups, values)
    return sums


def members(groups: NDArray, count: int) -> list[Indices]:
    """The indices of each of `count` groups, in rising order."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.searchsorted(groups[order], np.arange(1, count))) if count else []
