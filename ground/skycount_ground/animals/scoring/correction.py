"""What verdicts teach: a Gaussian-process classifier whose prior mean is the fitted model's log odds.

It is solved by Laplace's approximation (Rasmussen and Williams 2006, section 3.4), which also says what each verdict
would have been predicted as without itself (Vehtari and others 2016).
"""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skycount_core.geometry import Floats
from skycount_ground.animals.scoring.features import LIKENESS, LOG_ODDS, TRENDS, Features
from skycount_ground.geometry.plane import Flags

# Prior standard deviations in logits, chosen on validation flights: of an error that the whole survey shares, that a
# species shares, and that things share which look alike within each of two distances.
SURVEY_SD, SPECIES_SD = 2.0, 0.7
LIKENESS_SDS = {1.0: 1.5, 0.4: 2.0}
# Queues are judged from the threshold outwards, so verdicts cover a narrow band of scores. Each error is shared only by
# animals whose log odds are about this near: confirming counted animals says little of faint ones.
REACH_LOG_ODDS = 2.0
LEAST_GAIN = 1.0  # in log likelihood; chance alone often gives less
MAX_STEPS, TOLERANCE = 50, 1e-3
ROWS_PER_BATCH = 2000

Names = NDArray[np.str_]


@dataclass(frozen=True)
class Correction:
    """Each row is an animal that it learnt from."""

    animal_ids: Names
    species: Names
    features: Features
    weights: Floats

    def shifts(self, animal_ids: Names, species: Names, features: Features) -> Floats:
        """To add to the log odds. Those that it learnt from keep their own, which no verdict has flattered."""
        shifts = np.zeros(len(features))
        for start in range(0, len(features), ROWS_PER_BATCH):
            rows = slice(start, start + ROWS_PER_BATCH)
            shifts[rows] = _kernel(species[rows], features[rows], self.species, self.features) @ self.weights
        return np.where(np.isin(animal_ids, self.animal_ids), 0.0, shifts)

    def to_bytes(self) -> bytes:
        np.savez(file := io.BytesIO(), **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Correction":
        return cls(**np.load(io.BytesIO(content)))


def learn_correction(animal_ids: Names, species: Names, features: Features, is_real: Flags) -> Correction | None:
    """None unless it predicts the verdicts, each left out in turn, better than the scores do without it.

    It must get more of them right, too. A verdict that agrees with the machine may be a page passed with one key, and
    any shift that is large enough makes such a page likelier. Only mistakes that people found call for a correction.
    """
    prior, kernel = features[:, LOG_ODDS].astype(float), _kernel(species, features, species, features).astype(float)
    shift, identity = np.zeros(len(prior)), np.eye(len(prior))
    for _ in range(MAX_STEPS):
        chance = expit(prior + shift)
        curvature = chance * (1 - chance)
        weights = np.linalg.solve(identity + curvature[:, None] * kernel, curvature * shift + is_real - chance)
        step = kernel @ weights - shift
        if np.abs(step).max() < TOLERANCE:
            break
        shift += step / max(1, np.abs(step).max() / 3)  # whole steps overshoot where the prior is sure and wrong
    variance = np.diag(np.linalg.solve(identity + kernel * curvature, kernel))
    left_out = prior + shift - weights / (1 / variance - curvature)
    (loss, errors), (loss_before, errors_before) = _faults(left_out, is_real), _faults(prior, is_real)
    better = loss < loss_before - LEAST_GAIN and errors < errors_before
    return Correction(animal_ids, species, features, weights) if better else None


def _faults(log_odds: Floats, is_real: Flags) -> tuple[float, int]:
    """The logarithmic loss, and how many are on the wrong side."""
    loss = np.logaddexp(0, np.where(is_real, -log_odds, log_odds)).sum()
    return loss, int(np.count_nonzero((log_odds >= 0) != is_real))


def _kernel(species: Names, features: Features, other_species: Names, other_features: Features) -> NDArray[np.float32]:
    ours, theirs = features.astype(np.float32), other_features.astype(np.float32)
    a, b = ours[:, LIKENESS], theirs[:, LIKENESS]
    squares = (a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T
    kernel = ours[:, TRENDS] @ theirs[:, TRENDS].T + SURVEY_SD**2
    names, column = np.unique(other_species, return_inverse=True)
    kernel += (np.float32(SPECIES_SD**2) * (species[:, None] == names))[:, column]
    for distance, sd in LIKENESS_SDS.items():
        kernel += sd**2 * np.exp(squares * (-0.5 / distance**2))
    return kernel * np.exp((ours[:, LOG_ODDS, None] - theirs[:, LOG_ODDS]) ** 2 * (-0.5 / REACH_LOG_ODDS**2))
