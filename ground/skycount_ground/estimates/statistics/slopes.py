"""Slopes of the natural logarithm, per year: of a programme's totals, and of each site's own counts."""

import math
from dataclasses import dataclass

import numpy as np

from skycount_ground.estimates.statistics.intervals import t_value

STEEPEST = 20.0
LEAST_STEP = 0.05  # of the animals. A regressor for fewer would only fit noise


@dataclass(frozen=True)
class Slope:
    """The error is None where the counts cannot show how much they scatter."""

    rate: float
    se: float | None
    low: float | None
    high: float | None
    detected: bool  # the 95% interval leaves out zero

    @classmethod
    def of(cls, rate: float, variance: float, df: int) -> "Slope":
        if df < 1:
            return cls(rate, None, None, None, False)
        se = math.sqrt(variance)
        margin = t_value(df) * se
        return cls(rate, se, rate - margin, rate + margin, abs(rate) > margin)


def slope_of_totals(
    years: np.ndarray, totals: np.ndarray, covariance: np.ndarray, df: int, steps: np.ndarray | None = None
) -> Slope | None:
    """TRIM's overall slope: least squares on the log totals, with its error by the delta method.

    `steps` are further regressors, as (year, step). With no `df` from the model, as at a lone site, only the totals'
    scatter about the line can show how far they stray.
    """
    others = np.column_stack([np.ones(len(years)), *([] if steps is None else [steps])])
    time = years - years.mean()
    own = time - others @ np.linalg.lstsq(others, time, rcond=None)[0]
    if own @ own < 1e-6 or not (totals > 0).all():
        return None
    weights, logs = own / (own @ own), np.log(totals)
    variance = float((weights / totals) @ covariance @ (weights / totals))
    if not df:
        design = np.column_stack([time, others])
        line, _, rank, _ = np.linalg.lstsq(design, logs, rcond=None)
        df = len(years) - int(rank)
        variance = max(variance, float(((logs - design @ line) ** 2).sum() / max(df, 1) / (own @ own)))
    return Slope.of(float(weights @ logs), variance, df)


def method_steps(fitted: np.ndarray) -> np.ndarray:
    """Regressors as (year, step), from the fitted values of the counted cells as (site, year, method).

    To first order, a method's bias moves a year's log total by its share in that year, less its usual share at the
    same sites, which their own effects have taken up.
    """
    cells, of_site = fitted.sum(2), fitted.sum(1)
    usual = cells.T @ (of_site / of_site.sum(1, keepdims=True))
    shares = (fitted.sum(0) - usual) / cells.sum(0)[:, None]
    directions, sizes, _ = np.linalg.svd(shares - shares.mean(0), full_matrices=False)
    steps = directions * sizes / math.sqrt(2)  # what one method gains, another loses
    return steps[:, np.ptp(steps, axis=0) > LEAST_STEP]


def slope_of_site(years: np.ndarray, counts: np.ndarray, variances: np.ndarray, methods: np.ndarray) -> Slope | None:
    """A Poisson regression on the year, with a level for each method. Its scatter can only widen the `variances`."""
    from scipy.optimize import brentq

    level = np.unique(methods, return_inverse=True)[1]
    sums, time = np.bincount(level, counts)[level], (years - years.mean()) / max(np.ptp(years), 1)

    def means(rate: float) -> np.ndarray:
        growth = np.exp(rate * time)
        return sums * growth / np.bincount(level, growth)[level]

    def score(rate: float) -> float:
        return float(time @ (counts - means(rate)))

    if not (score(-STEEPEST) > 1e-9 and score(STEEPEST) < -1e-9):  # all its animals were in its first or last year
        return None
    rate, alive = brentq(score, -STEEPEST, STEEPEST, xtol=1e-9), sums > 0
    mean, df = means(rate), int(alive.sum()) - len(np.unique(level[alive])) - 1
    centred = (time - np.bincount(level, mean * time)[level] / np.where(alive, sums, 1.0))[alive]
    mean, variances = mean[alive], np.maximum(variances, mean)[alive]
    scatter = max(float(((counts[alive] - mean) ** 2 / variances).sum()) / max(df, 1), 1.0)
    variance = scatter * float(centred**2 @ variances / (centred**2 @ mean) ** 2)
    return Slope.of(rate / float(np.ptp(years)), variance / float(np.ptp(years)) ** 2, df)
