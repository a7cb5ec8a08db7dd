"""Counted animals over searched ground, cell by cell."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from skycount_ground.base.errors import StationError
from skycount_ground.geometry.effort.service import Ground
from skycount_ground.surveys.areas.shapes import (
    M2_PER_KM2,
    collection,
    feature,
    ground_feature,
)
from skycount_ground.surveys.blur import BLUR_DEG, Blur

USUAL_CELLS_ACROSS = 30
MAX_CELLS = 40_000
LEAST_SEARCHED_SHARE = 0.02  # of a cell: a sliver with one animal on it has no meaningful density


class _Cell(NamedTuple):
    place: complex  # column + row * 1j, which sorts and hashes as one number
    feature: dict[str, Any]
    searched_m2: float
    whole_m2: float


def density_grid(ground: Ground, animals_m: np.ndarray, cell_m: float | None) -> dict[str, Any]:
    """GeoJSON squares. Ground that was not searched has no cell, since it is not known to be empty."""
    searched, plane = ground.effort.searched, ground.frames.plane
    if searched.is_empty:
        return collection([])
    west, south, east, north = searched.bounds
    cell_m = cell_m or round_up(math.sqrt((east - west) * (north - south)) / USUAL_CELLS_ACROSS)
    if ((east - west) / cell_m + 2) * ((north - south) / cell_m + 2) > MAX_CELLS:
        raise StationError(f"cell_m: cells of {cell_m:g} m would make more than {MAX_CELLS:,}; choose larger ones")

    def cut() -> list[_Cell]:
        return [
            _Cell(place, ground_feature(square, plane), part.area, square.area)
            for place, square, part in _squares(searched, cell_m)
        ]

    return _filled(ground.keeps("cells", cell_m, cut), animals_m // cell_m)


def blurred_density_grid(ground: Ground, animals: int, blur: Blur) -> dict[str, Any]:
    """One square, which stands for the whole survey."""
    if ground.effort.searched.is_empty or blur.cell is None:
        return collection([])
    square = feature(shapely.Point(blur.cell[::-1]).buffer(BLUR_DEG / 2, cap_style="square"))
    return collection([{**square, "properties": _facts(_Cell(0, square, ground.effort.searched.area, 0.0), animals)}])


def _squares(searched: BaseGeometry, side: float) -> Iterator[tuple[complex, BaseGeometry, BaseGeometry]]:
    """Each square that holds searched ground: its place, itself, and that ground."""
    first_column, first_row, last_column, last_row = (int(edge // side) for edge in searched.bounds)
    for row in range(first_row, last_row + 1):
        band = searched & shapely.box(first_column * side, row * side, (last_column + 1) * side, (row + 1) * side)
        columns = np.arange(first_column, last_column + 1)
        squares = shapely.box(columns * side, row * side, (columns + 1) * side, (row + 1) * side)
        shapely.prepare(band)
        for index in np.flatnonzero(shapely.intersects(band, squares)):
            if (part := band & squares[index]).area:
                yield complex(columns[index], row), squares[index], part


def _filled(cells: list[_Cell], columns_and_rows: np.ndarray) -> dict[str, Any]:
    """The cells, with the animals at those places counted into them."""
    places, numbers = np.unique(columns_and_rows @ np.array([1, 1j]), return_counts=True)
    counts = dict(zip(places.tolist(), numbers.tolist(), strict=True))
    return collection([{**cell.feature, "properties": _facts(cell, counts.get(cell.place, 0))} for cell in cells])


def _facts(cell: _Cell, count: int) -> dict[str, Any]:
    is_sliver = cell.searched_m2 <= LEAST_SEARCHED_SHARE * cell.whole_m2
    density = None if is_sliver else count / cell.searched_m2 * M2_PER_KM2
    return {"count": count, "searched_km2": cell.searched_m2 / M2_PER_KM2, "density_per_km2": density}


def round_up(metres: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(max(metres, 1)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= metres)
