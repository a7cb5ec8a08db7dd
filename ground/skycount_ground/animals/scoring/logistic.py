"""Penalised logistic regression, by Newton's method."""

import numpy as np
from scipy.special import expit

from skycount_core.geometry import Floats
from skycount_ground.geometry.plane import Flags

MAX_STEPS = 30
TOLERANCE = 1e-4


def fit_logistic(
    design: Floats, outcome: Flags, penalty: Floats | float, weight: Floats | float = 1.0, offset: Floats | float = 0.0
) -> Floats:
    """The most probable coefficients, under normal priors whose precisions are `penalty`."""
    coefficients = np.zeros(design.shape[1])
    prior = np.diag(penalty + coefficients)
    for _ in range(MAX_STEPS):
        chance = expit(offset + design @ coefficients)
        curvature = (design.T * (weight * chance * (1 - chance))) @ design + prior
        step = np.linalg.solve(curvature, design.T @ (weight * (outcome - chance)) - prior @ coefficients)
        coefficients += step
        if np.abs(step).max() < TOLERANCE:
            break
    return coefficients
