"""How many more reviews, or transects, a precision needs. Precision is half the interval's width, over the estimate."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from skycount_ground.estimates.statistics.difference import Correction
from skycount_ground.estimates.statistics.intervals import Quantity, add, interval
from skycount_ground.estimates.statistics.population import corrected_strata
from skycount_ground.geometry.effort.design import Design
from skycount_ground.review.samples.draws import Kind, upcoming

FORECAST_STEPS = 250  # a few percent apart
ROUND_PRECISIONS = (0.05, 0.1, 0.2, 0.3, 0.5, 1.0)
NEAR_BEST = 1.05  # beyond which reviews are not worth a person's time


@dataclass(frozen=True)
class Forecast:
    best: float  # the precision with everything that the station holds reviewed
    aim: float  # the one that was asked for, or if that is out of reach one that reviews can still give
    kinds: np.ndarray  # of the units to review for `aim`
    held: int  # the units that are still unanswered
    more_audits: int = 0  # the further windows that it would take, if ground that was not sent sets the limit
    transects: int | None = None  # in all, if they set the limit
    fears_misses: bool = False  # the allowance for unseen misses is most of the variance now


def forecast(
    design: Design, correction: Correction, precision: float, kinds: tuple[Kind, ...] = tuple(Kind)
) -> Forecast | None:
    """If errors go on turning up as they have. None while there is no estimate with a variance."""
    model, pool = correction.variance, correction.variance.pool
    now = add(corrected_strata(design, correction))
    if now.variance is None or now.bounded <= 0:
        return None
    pending = np.flatnonzero(pool.drawn & ~pool.answered)
    order = np.concatenate([pending[np.argsort(pool.key[pending])], upcoming(pool, model.error_scales(), kinds)])
    least = int(np.flatnonzero((pool.required & ~(pool.drawn & pool.answered))[order]).max(initial=-1)) + 1
    steps = np.unique(np.geomspace(1, len(order) + 1, FORECAST_STEPS).round().astype(int) - 1).clip(least).tolist()

    def strata_after(reviews: int) -> list[Quantity]:
        left = ~(pool.drawn & pool.answered)
        left[order[:reviews]] = False
        return corrected_strata(design, correction, model.variances(np.maximum(pool.first_keys(left), pool.thresholds)))

    def kinds_for(aim: float) -> np.ndarray:
        enough = bisect_left(steps[:-1], True, key=lambda reviews: _precision(strata_after(reviews)) <= aim)
        units = order[: steps[enough]]
        return pool.kind[units[~pool.answered[units]]]

    best, held = _precision(at_best := strata_after(len(order))), int(np.count_nonzero(~pool.answered[order]))
    if best <= precision:
        return Forecast(best, precision, kinds_for(precision), held)
    present = _precision(strata_after(0))
    aim = next((aim for aim in ROUND_PRECISIONS if NEAR_BEST * best <= aim < present), NEAR_BEST * best)
    found = Forecast(best, aim, kinds_for(aim), held, fears_misses=now.upward > now.variance / 2)
    flown_alone = corrected_strata(design, correction, np.zeros((2, len(at_best))))
    if _precision(flown_alone) > precision:
        return replace(found, transects=_transects_for(design, at_best, precision))
    if Kind.AUDIT in kinds and len(sent := pool.sent[(pool.kind == Kind.AUDIT) & (pool.sent < 1)]):
        # The variance from the ground that was not sent goes as 1 / share - 1.
        share = 1 / (1 + (1 / sent.mean() - 1) * (precision / best) ** 2)
        return replace(found, more_audits=math.ceil(len(sent) * (share / sent.mean() - 1)))
    return found


def _precision(strata: list[Quantity]) -> float:
    return interval(add(strata)).precision or 0.0


def _transects_for(design: Design, strata: list[Quantity], precision: float) -> int:
    """With each stratum's multiplied alike, up to its whole area. Jolly's variance goes as 1 / n - 1 / N."""
    flown, expansions = np.bincount(design.transect_strata, minlength=len(strata)), design.expansions

    def precision_with(times: float) -> float:
        left = ((expansions / times - 1) / np.maximum(expansions - 1, 1e-9)).clip(0).tolist()
        return _precision(
            [
                Quantity(one.bounded, share * (one.variance or 0.0), max(times * lines - 1, 1))
                for one, share, lines in zip(strata, left, flown.tolist(), strict=True)
            ]
        )

    factors = np.geomspace(1, max(expansions.max(), 1), FORECAST_STEPS).tolist()
    times = factors[bisect_left(factors[:-1], True, key=lambda times: precision_with(times) <= precision)]
    return math.ceil(flown @ np.minimum(times, expansions))
