"""Visits to a site in one season are replicates. Their spread is the day-to-day variation in what can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

Summary = Literal["mean", "peak"]

LEAST_BREAK_MONTHS = 3  # without a visit, for New Year to part two seasons


@dataclass(frozen=True)
class Visits:
    """Parallel arrays. Sites and methods are indices."""

    site: np.ndarray
    year: np.ndarray  # in which the season began
    count: np.ndarray
    se: np.ndarray  # each count's own error; 0 where none is known
    method: np.ndarray


@dataclass(frozen=True)
class Seasons:
    """Parallel arrays, with one item for each site and year that has a count, in that order."""

    site: np.ndarray
    year: np.ndarray
    count: np.ndarray
    method: np.ndarray
    visits: np.ndarray
    averaged: np.ndarray  # the visits that the count is a mean of; a peak is as uncertain as one visit
    own_variance: np.ndarray  # of the count, from the visits' own errors
    of_visit: np.ndarray  # each visit's season, or -1 if another method was taken for that season
    day_cv: float | None  # None without replicates

    def known_variance(self, expected: np.ndarray) -> np.ndarray:
        """What the visits show of each count's variance, beyond Poisson's."""
        return self.own_variance + ((self.day_cv or 0.0) * expected) ** 2 / self.averaged


def first_month(dates: Sequence[date]) -> int:
    """January, unless visits run across New Year. Then it is the first month after their longest break."""
    months = np.unique([day.month for day in dates])
    if not len(months):
        return 1
    breaks = np.diff(months, prepend=months[-1] - 12) - 1
    return 1 if breaks[0] >= min(LEAST_BREAK_MONTHS, breaks.max()) else int(months[breaks.argmax()])


def season_year(stated: int | None, day: date | None, first: int) -> int:
    """The year in which a visit's season began. A `stated` year holds, unless it only repeats the date's."""
    if day and stated in (None, day.year):
        return day.year - (day.month < first)
    assert stated is not None
    return stated


def summarise(visits: Visits, summary: Summary = "mean") -> Seasons:
    """A season counted by several methods takes the one with the highest index, since they are not replicates."""
    cells, cell = np.unique(np.column_stack([visits.site, visits.year]), axis=0, return_inverse=True)
    method, peak = np.zeros(len(cells), int), np.zeros(len(cells))
    np.maximum.at(method, cell := cell.ravel(), visits.method)
    used = visits.method == method[cell]
    own, count = cell[used], visits.count[used]
    number = np.bincount(own)
    mean, variance = np.bincount(own, count) / number, np.bincount(own, visits.se[used] ** 2) / number
    np.maximum.at(peak, own, count)
    averaged = number if summary == "mean" else np.ones_like(number)
    return Seasons(
        site=cells[:, 0],
        year=cells[:, 1],
        count=mean if summary == "mean" else peak,
        method=method,
        visits=number,
        averaged=averaged,
        own_variance=variance / averaged,
        of_visit=np.where(used, cell, -1),
        day_cv=_day_cv(number, mean, np.bincount(own, (count - mean[own]) ** 2), variance),
    )


def _day_cv(number: np.ndarray, mean: np.ndarray, squares: np.ndarray, own_variance: np.ndarray) -> float | None:
    """By moments, pooled over seasons: the spread beyond Poisson's and the visits' own errors.

    A season weighs by its mean, as it does in the model, so that a few stray animals do not speak for a colony.
    """
    repeated = (number > 1) & (mean > 0)
    if not repeated.any():
        return None
    df, mean = number[repeated] - 1, mean[repeated]
    excess = (squares[repeated] - df * (mean + own_variance[repeated])) / mean
    return float(np.sqrt(max(excess.sum() / (df * mean).sum(), 0.0)))
