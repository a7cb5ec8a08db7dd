"""What a person would say of the animals not yet reviewed, going by those that were.

Each species' expected error rates are shifted, on the logit scale, until they explain its sample exactly, each animal
weighing as the others that it stands for. So the prediction alone never takes away more animals than there are
unreviewed. `correct` adds the sample's residuals, each divided by one less its leverage, and those need not cancel.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from skycount_ground.base.indices import NONE
from skycount_ground.estimates.statistics.findings import Classifications, Findings
from skycount_ground.review.samples.draws import Pool

MAX_SHIFT = 40.0  # takes any rate to 0 or 1, within rounding
MAX_LEVERAGE = 0.5


@dataclass(frozen=True)
class Prediction:
    """Arrays by animal."""

    species: np.ndarray  # the machine's, or NONE where there is nothing to predict
    wrong: np.ndarray  # the chance that a person would not confirm it as that
    example: np.ndarray  # of an error in the sample: its share of the species' errors that were not seen
    leverage: np.ndarray  # of an animal in the sample: its share in the fit

    def errors(self, seen: np.ndarray) -> np.ndarray:
        """Each animal's expected error, given the `seen` ones: they say what a wrong animal turns out to be."""
        return self.wrong * np.bincount(self.species + 1, self.example * seen)[self.species + 1]


def predict(pool: Pool, animals: Classifications, findings: Findings) -> Prediction:
    species = np.where(animals.unit == NONE, NONE, animals.machine)
    stands_for = np.append(pool.used * (1 / pool.chances() - 1), 0.0)[animals.unit]
    stands_for *= np.bincount(findings.animal, findings.share / findings.sent, len(species))
    erred = stands_for * ((animals.person != animals.machine) | animals.unsure)
    wrong, example, leverage = np.zeros((3, len(species)))
    for one in np.unique(species[(erred > 0) & (species != NONE)]):
        own = np.flatnonzero(species == one)
        logits = logit(pool.rate[animals.unit[own]])
        wrong[own] = expit(logits + _shift(logits, stands_for[own], erred[own].sum()))
        example[own] = erred[own] / erred[own].sum()
        pull = stands_for[own] * wrong[own] * (1 - wrong[own])
        leverage[own] = pull / (pull.sum() or 1.0)
    return Prediction(species, wrong, example, leverage.clip(max=MAX_LEVERAGE))


def _shift(logits: np.ndarray, weights: np.ndarray, errors: float) -> float:
    """By bisection, since importing scipy.optimize would slow every command's start."""
    logits, weights, shift = logits[weights > 0], weights[weights > 0], 0.0
    for step in MAX_SHIFT / 2.0 ** np.arange(1, 45):
        shift += step if weights @ expit(logits + shift) <= errors else -step
    return shift
