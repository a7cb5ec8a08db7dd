"""The chance of each class, from the animals of one species whose class a person gave.

This is a Gaussian process fitted by least squares, whose prediction for each example without itself has a closed form
(Rasmussen and Williams 2006, sections 6.5 and 5.4.2).
"""

import numpy as np

from skycount_core.geometry import Floats
from skycount_ground.base.indices import NONE
from skycount_ground.geometry.plane import Indices

MIN_EXAMPLES = 6
MAX_EXAMPLES = 400  # more are thinned evenly, which bounds the work for each animal
LENGTH_SCALE = 0.3  # of the logarithm of length
NOISE = 0.5  # variance, where each term of the kernel has 1
SHARPNESS = 2  # least squares stops short of 0 and 1
ROWS_PER_BATCH = 2000


def class_chances(length_m: Floats, looks: Floats, given: Indices, classes: int) -> Floats:
    """(animal, class), and zeros while there are too few examples. What is not known of an animal is NaN.

    No animal's chances rest on its own class, so the examples' errors are a fair measure of the others'.
    """
    examples = np.flatnonzero(given != NONE)
    if len(examples) < MIN_EXAMPLES:
        return np.zeros((len(given), classes))
    examples = examples[np.linspace(0, len(examples) - 1, min(len(examples), MAX_EXAMPLES)).astype(int)]
    traits = np.column_stack([np.log(length_m.clip(1e-3)) / LENGTH_SCALE, looks])
    known = np.isfinite(traits)
    traits = np.where(known, traits - traits.sum(0, where=known) / known.sum(0).clip(1), 0.0)
    targets = np.eye(classes)[given[examples]] - 1 / classes
    inverse = np.linalg.inv(_kernel(traits[examples], traits[examples]) + NOISE * np.eye(len(examples)))
    weights = inverse @ targets
    batches = np.split(traits, range(ROWS_PER_BATCH, len(traits), ROWS_PER_BATCH))
    fitted = np.concatenate([_kernel(batch, traits[examples]) @ weights for batch in batches])
    fitted[examples] = targets - weights / np.diag(inverse)[:, None]
    chances = (fitted + 1 / classes).clip(0) ** SHARPNESS
    return chances / chances.sum(1, keepdims=True)


def _kernel(ours: Floats, theirs: Floats) -> Floats:
    """A class that all share, and one that animals share for being alike in length, or in looks."""
    length, a, b = ours[:, :1] - theirs[:, 0], ours[:, 1:], theirs[:, 1:]
    looks = (a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T
    return 1 + np.exp(-0.5 * length**2) + np.exp(-0.5 * looks)
