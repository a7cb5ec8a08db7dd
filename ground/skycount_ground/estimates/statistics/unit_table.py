"""The estimator on plain tables: one of searched units, and one of strata."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from skycount_core.errors import SkycountError
from skycount_core.tables import Table, TableError, read_table
from skycount_ground.estimates.statistics.intervals import Interval, Quantity, add, divide, interval, within
from skycount_ground.estimates.statistics.jolly import WHOLE, jolly
from skycount_ground.estimates.statistics.wording import lone_transect_note

UNIT_ALIASES = {"stratum": ["strata"], "area": ["area_km2", "searched_area"], "block": ["transect", "unit"]}
STRATUM_ALIASES = {
    "stratum": ["strata"],
    "total_area": ["area", "area_km2", "total_area_km2"],
    "total_blocks": ["total_transects", "total_units"],
}


@dataclass(frozen=True)
class Part:
    stratum: str
    units: int
    counted: float
    sampled_area: float
    total_area: float
    quantity: Quantity
    whole: Quantity | None = None  # of all strata, if this is one of them

    @property
    def interval(self) -> Interval:
        return within(interval(self.quantity), interval(self.whole or self.quantity))

    def to_json(self) -> dict[str, Any]:
        facts = {name: value for name, value in asdict(self).items() if name not in ("quantity", "whole")}
        return {**facts, "density": self.quantity.value / self.total_area, **asdict(self.interval)}


@dataclass(frozen=True)
class TableEstimate:
    strata: list[Part]
    in_sight: Part  # all strata together
    population: Interval  # with the animals out of sight
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        strata = [part.to_json() for part in self.strata]
        return {**asdict(self.population), "strata": strata, "in_sight": self.in_sight.to_json(), "notes": self.notes}


def estimate_table(
    units_path: Path, strata_path: Path, count_column: str, availability: float = 1.0, availability_se: float = 0.0
) -> TableEstimate:
    """Both tables give their areas in one unit."""
    if not (0 < availability <= 1 and 0 <= availability_se <= 1):
        raise SkycountError("the availability is a share above 0 and up to 1, and its standard error from 0 to 1")
    strata = _estimate_strata(units_path, strata_path, count_column)
    whole = Part(
        "All",
        sum(part.units for part in strata),
        math.fsum(part.counted for part in strata),
        math.fsum(part.sampled_area for part in strata),
        math.fsum(part.total_area for part in strata),
        add(part.quantity for part in strata),
    )
    notes = [lone_transect_note(part.stratum, "unit") for part in strata if part.quantity.variance is None]
    notes += [
        f"All of the stratum {part.stratum!r} was searched, so it has no sampling error and no interval of its own."
        for part in strata
        if part.quantity.variance == 0
    ]
    strata = [replace(part, whole=whole.quantity) for part in strata]
    return TableEstimate(strata, whole, interval(divide(whole.quantity, availability, availability_se)), notes)


def _estimate_strata(units_path: Path, strata_path: Path, count_column: str) -> list[Part]:
    units = read_table(units_path, ["stratum", "area", count_column], UNIT_ALIASES)
    strata = read_table(strata_path, ["stratum", "total_area"], STRATUM_ALIASES)
    counts, areas = _amounts(units, count_column, may_be_zero=True), _amounts(units, "area")
    total_areas = _amounts(strata, "total_area")
    total_units = strata.optional_numbers("total_blocks") if strata.has("total_blocks") else [None] * len(strata)
    _refuse_repeats(strata, _keys(strata, "stratum"), "stratum")
    if units.has("block"):
        keys = zip(_keys(units, "stratum"), _keys(units, "block"), strict=True)
        _refuse_repeats(units, [(stratum, block or row) for row, (stratum, block) in enumerate(keys)], "block")
    rows: dict[str, list[int]] = {key: [] for key in _keys(strata, "stratum")}
    for row, key in enumerate(_keys(units, "stratum")):
        if key not in rows:
            raise units.error(row, f"the stratum {units.texts('stratum')[row]!r} is not in {strata.name}")
        rows[key].append(row)
    results = []
    for row, (name, own) in enumerate(zip(strata.texts("stratum"), rows.values(), strict=True)):
        sampled_area, total_area = float(areas[own].sum()), float(total_areas[row])
        if not own:
            raise strata.error(row, f"the stratum {name!r} has no rows in {units.name}; list empty units with a 0")
        if sampled_area > total_area * WHOLE:
            raise strata.error(
                row, f"{sampled_area:g} of {name!r} was searched, more than its area of {total_area:g}; use one unit"
            )
        if len(own) > (total_units[row] or len(own)):
            raise strata.error(row, f"{name!r} has {len(own)} rows in {units.name}, more than its total_blocks")
        quantity = jolly(counts[own], areas[own], total_area)
        results.append(Part(name, len(own), float(counts[own].sum()), sampled_area, total_area, quantity))
    return results


def _amounts(table: Table, column: str, may_be_zero: bool = False) -> np.ndarray:
    values = np.array(table.numbers(column))
    wrong = np.flatnonzero((values < 0 if may_be_zero else values < 1e-12) | (values > 1e15))
    if len(wrong):
        least = "0 or more" if may_be_zero else "above 0"
        raise table.error(wrong[0], f"{column} is {values[wrong[0]]:g}; it must be {least}, and at most 1e15")
    return values


def _keys(table: Table, column: str) -> list[str]:
    return [" ".join(text.casefold().split()) for text in table.texts(column)]


def _refuse_repeats(table: Table, keys: list, column: str) -> None:
    first: dict[object, int] = {}
    for row, key in enumerate(keys):
        if first.setdefault(key, row) != row:
            lines = f"lines {table.lines[first[key]]} and {table.lines[row]}"
            raise TableError(f"{table.name}, {lines}: the {column} {table.texts(column)[row]!r} is listed twice")
