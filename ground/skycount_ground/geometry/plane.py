"""Points of a plane as complex numbers, x + iy or east + i north, so that one product turns and scales them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skycount_core.geometry import Floats, transform_points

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


def sum_by(groups: Indices, values: NDArray, count: int) -> NDArray:
    """The sum of the values in each of `count` groups."""
    sums = np.zeros((count, *values.shape[1:]), np.result_type(values, float))
    np.add.at(sums, groups, values)
    return sums


def members(groups: NDArray, count: int) -> list[Indices]:
    """The indices of each of `count` groups, in rising order."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.searchsorted(groups[order], np.arange(1, count))) if count else []
