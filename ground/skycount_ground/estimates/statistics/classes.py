"""A species' estimate, divided among its classes.

Each class is a difference estimate of its own, in which an animal counts to the machine for its chance of that class.
So the drawn reviews correct the proposals along with the count, and poor proposals cost only precision.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skycount_ground.base.indices import NONE
from skycount_ground.estimates.statistics.difference import Correction, Observations, correct, worths
from skycount_ground.estimates.statistics.intervals import Quantity, add

SURE_CLASS_RATE = 0.03  # the chance that a proposal is wrong, however sure it is
# The proposals learn from the sample that corrects them, so its errors understate their variance, and most when it
# found few. This share of the variance that the proposals' own chances imply is added.
LEARNING_ALLOWANCE = 0.5
UNCLASSED_VARIANCE = 1 / 4  # any share of the animals that a person left without a class may be of this one


def estimate_classes(
    observations: Observations,
    worth: np.ndarray,
    chances: np.ndarray,
    given: np.ndarray,
    by_stratum: Callable[[Correction], list[Quantity]],
) -> list[Quantity]:
    """`chances` and `given` have a row for each of the observations' animals."""
    pool, animals, rows = observations.pool, observations.animals, observations.findings
    chances = np.where(chances.any(1, keepdims=True), chances, 1 / chances.shape[1])
    machine, person = worths(animals, worth)
    stands_for = rows.share / rows.sent * np.append(pool.used / pool.chances(), 1.0)[rows.unit]
    doubt = stands_for * (person * (given == NONE))[rows.animal]
    stratum = observations.transect_strata[animals.transect[rows.animal]]
    unclassed = UNCLASSED_VARIANCE * np.bincount(stratum, doubt, observations.strata) * doubt.sum()
    unsampled = (rows.share / rows.sent) ** 2 * np.append(1 / pool.chances() - 1, 0.0)[rows.unit]
    parts = []
    for index, chance in enumerate(chances.T):
        told = np.where(given == NONE, chance, given == index)
        correction = correct(observations, worth, (chance, told))
        wrong = machine * (chance * (1 - chance) + SURE_CLASS_RATE)
        learning = LEARNING_ALLOWANCE * np.bincount(stratum, unsampled * wrong[rows.animal], observations.strata)
        confirmed = person * (animals.judged & ~animals.unsure & (given == index))
        variance = replace(correction.variance, fixed=correction.variance.fixed + unclassed + learning)
        least = np.bincount(animals.transect, confirmed, len(observations.transect_strata))
        part = add(by_stratum(replace(correction, confirmed=least, variance=variance)))
        # A few wrong proposals, each standing for many, can be most of the variance: Satterthwaite allows for that.
        terms = (stands_for * (stands_for - 1)).clip(0) * (person * (told - chance))[rows.animal] ** 2
        df = 2 * variance.variances()[0].sum() ** 2 / (terms @ terms) if terms.any() else np.inf
        parts.append(replace(part, df=min(part.df, max(float(df), 1.0))))
    return parts


def share_out(whole: float, parts: list[Quantity]) -> list[Quantity]:
    """Raising one class to the number that a person confirmed takes from the others, so that they still add up."""
    least = np.array([part.least for part in parts])
    beyond = np.array([part.bounded for part in parts]) - least
    shares = beyond / beyond.sum() if beyond.any() else np.full(len(parts), 1 / len(parts))
    values = least + shares * max(whole - least.sum(), 0.0)
    return [replace(part, value=value) for part, value in zip(parts, values.tolist(), strict=True)]
