"""A species' estimate, divided among its classes.

Each class is a difference estimate of its own, in which an animal counts to the machine for its chance of that class.
So the drawn reviews correct the proposals along with the count, and poor proposals cost only precision.
"""

from dataclasses import replace

import numpy as np

from skycount_ground.base.indices import NONE
from skycount_ground.estimates.statistics.difference import Correction, Observations, correct, worths
from skycount_ground.estimates.statistics.intervals import Quantity

SURE_CLASS_RATE = 0.03  # the chance that a proposal is wrong, however sure it is
UNCLASSED_VARIANCE = 1 / 4  # any share of the animals that a person left without a class may be of this one


def class_corrections(
    observations: Observations, worth: np.ndarray, chances: np.ndarray, given: np.ndarray
) -> list[Correction]:
    """One for each class. `chances` and `given` have a row for each of the observations' animals."""
    pool, animals, rows = observations.pool, observations.animals, observations.findings
    chances = np.where(chances.any(1, keepdims=True), chances, 1 / chances.shape[1])
    machine, person = worths(animals, worth)
    stands_for = rows.share / rows.sent * np.append(pool.used / pool.chances(), 1.0)[rows.unit]
    doubt = stands_for * (person * (given == NONE))[rows.animal]
    stratum = observations.transect_strata[animals.transect[rows.animal]]
    unclassed = UNCLASSED_VARIANCE * np.bincount(stratum, doubt, observations.strata) * doubt.sum()
    frozen, corrections = animals.unit != NONE, []
    for index, chance in enumerate(chances.T):
        correction = correct(observations, worth, (chance, np.where(given == NONE, chance, given == index)))
        wrong = machine * (chance * (1 - chance) + SURE_CLASS_RATE)
        rate = correction.variance.rate + np.bincount(animals.unit[frozen], wrong[frozen], len(pool))
        confirmed = person * (animals.judged & ~animals.unsure & (given == index))
        corrections.append(
            replace(
                correction,
                confirmed=np.bincount(animals.transect, confirmed, len(observations.transect_strata)),
                variance=replace(correction.variance, rate=rate, fixed=correction.variance.fixed + unclassed),
            )
        )
    return corrections


def share_out(whole: float, parts: list[Quantity]) -> list[Quantity]:
    """Raising one class to the number that a person confirmed takes from the others, so that they still add up."""
    least = np.array([part.least for part in parts])
    beyond = np.array([part.bounded for part in parts]) - least
    shares = beyond / beyond.sum() if beyond.any() else np.full(len(parts), 1 / len(parts))
    values = least + shares * max(whole - least.sum(), 0.0)
    return [replace(part, value=value) for part, value in zip(parts, values.tolist(), strict=True)]
