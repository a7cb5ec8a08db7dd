"""Corrected counts on transects, scaled to their strata; and how many more reviews a precision needs."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from skycount_ground.estimates.statistics.difference import Correction
from skycount_ground.estimates.statistics.intervals import Quantity, add, interval
from skycount_ground.estimates.statistics.jolly import jolly
from skycount_ground.geometry.effort.design import Design
from skycount_ground.review.samples.draws import Kind, upcoming

FORECAST_STEPS = 250  # a few percent apart
ROUND_PRECISIONS = (0.05, 0.1, 0.2, 0.3, 0.5, 1.0)


@dataclass(frozen=True)
class Forecast:
    """Precision is half the interval's width, over the estimate."""

    best_precision: float | None  # with everything that the station holds reviewed
    kinds: np.ndarray | None  # of the units still to review; None if no number of reviews is enough
    lacks_audits: bool = False  # if none is, the ground that was not sent is the main reason
    instead: tuple[float, int] | None = (
        None  # and a precision that they can still reach, with the reviews that it takes
    )
    fears_misses: bool = False  # and whether the allowance for unseen misses is most of the variance now


def by_stratum(design: Design, animals: np.ndarray, counting_variances: np.ndarray) -> list[Quantity]:
    """`animals` are by transect. A sample's stratum that was not flown has no variance."""
    quantities = []
    for stratum, variance in enumerate(counting_variances.tolist()):
        flown, area_m2 = design.transect_strata == stratum, float(design.stratum_areas_m2[stratum])
        if not design.sampled:
            quantities.append(Quantity(float(animals[flown].sum()), variance))
        elif flown.any():
            quantities.append(jolly(animals[flown], design.transect_areas_m2[flown], area_m2, variance))
        else:
            quantities.append(Quantity(0.0, None))
    return quantities


def corrected_strata(design: Design, correction: Correction) -> list[Quantity]:
    full, below = (by_stratum(design, correction.corrected, variances) for variances in correction.variance.variances())
    confirmed = np.bincount(design.transect_strata, correction.confirmed, len(full)).tolist()
    return [
        replace(one, least=least, upward=(one.variance or 0.0) - (low.variance or 0.0))
        for one, low, least in zip(full, below, confirmed, strict=True)
    ]


def forecast(
    design: Design, correction: Correction, precision: float, kinds: tuple[Kind, ...] = tuple(Kind)
) -> Forecast:
    """The reviews that would bring the interval to `precision`, if errors go on turning up as they have."""
    model, pool = correction.variance, correction.variance.pool
    order = np.concatenate([np.flatnonzero(pool.drawn & ~pool.answered), upcoming(pool, model.error_scales(), kinds)])
    pending = np.count_nonzero(pool.drawn & ~pool.answered)
    order[:pending] = order[:pending][np.argsort(pool.key[order[:pending]], kind="stable")]
    now = add(corrected_strata(design, correction))
    if now.variance is None or now.bounded <= 0:
        return Forecast(None, None)
    squared_expansions = design.expansions**2
    sampling = (now.variance - np.array([0, now.upward]) - model.variances() @ squared_expansions).clip(0)

    def counting_after(reviews: int) -> np.ndarray:
        left = ~(pool.drawn & pool.answered)
        left[order[:reviews]] = False
        return model.variances(np.maximum(pool.first_keys(left), pool.thresholds)) @ squared_expansions

    def precision_after(reviews: int) -> float:
        full, below = (sampling + counting_after(reviews)).tolist()
        return interval(replace(now, variance=full, upward=max(full - below, 0.0))).precision or 0.0

    def kinds_for(aim: float) -> np.ndarray:
        tries = [0, *np.unique(np.geomspace(1, max(len(order), 1), FORECAST_STEPS).round().astype(int)).tolist()]
        units = order[: tries[bisect_left(tries, True, key=lambda reviews: precision_after(reviews) <= aim)]]
        return pool.kind[units[~pool.answered[units]]]

    best = precision_after(len(order))
    if best <= precision:
        return Forecast(best, kinds_for(precision))
    by_audits = len(kinds) == len(Kind) and (pool.sent < 1).any()
    present = precision_after(0)
    aim = next((aim for aim in ROUND_PRECISIONS if best <= aim < present), best)
    reviews = len(kinds_for(aim))
    return Forecast(
        best,
        None,
        lacks_audits=bool(by_audits and counting_after(len(order))[0] > sampling[0]),
        instead=(aim, reviews) if reviews else None,
        fears_misses=now.upward > now.variance / 2,
    )
