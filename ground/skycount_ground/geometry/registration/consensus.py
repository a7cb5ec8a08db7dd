"""The turn, scale and shift that most of a set of doubtful matches agree on (RANSAC, Fischler and Bolles 1981)."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from skycount_ground.geometry.plane import Flags, Indices, Points

Plausible = Callable[[Points, Points], Flags]


def similarities(
    source: Points, target: Points, tolerance: float, plausible: Plausible, tries: int
) -> Iterator[tuple[complex, complex, Flags]]:
    """Rival maps `target = factor * source + shift`, each with the matches that bear it out, best first.

    Matches come most trusted first. `plausible` sifts arrays of factors and shifts.
    """
    first, second = _trials(len(source), tries)
    long_enough = np.abs(source[first] - source[second]) > 2 * tolerance
    first, second = first[long_enough], second[long_enough]
    factors = (target[first] - target[second]) / (source[first] - source[second])
    shifts = target[first] - factors * source[first]
    kept = plausible(factors, shifts)
    agree = np.abs(factors[kept, None] * source + shifts[kept, None] - target) < tolerance
    unclaimed = np.ones(len(source), bool)
    while len(agree) and (votes := (agree & unclaimed).sum(1)).max() > 2:
        inliers = seed = agree[votes.argmax()]
        for _ in range(2):
            factor, shift = fit_similarity(source[inliers], target[inliers])
            inliers = seed | (np.abs(factor * source + shift - target) < tolerance)
        yield factor, shift, inliers
        unclaimed &= ~inliers


def fit_similarity(source: Points, target: Points) -> tuple[complex, complex]:
    """By least squares."""
    source_middle, target_middle = source.mean(), target.mean()
    centred = source - source_middle
    factor = np.vdot(centred, target - target_middle) / np.vdot(centred, centred)
    return complex(factor), complex(target_middle - factor * source_middle)


@cache
def _draws(tries: int) -> NDArray[np.float64]:
    # Squared, so that the trusted matches are drawn more often.
    return np.random.default_rng(0).random((2, tries)) ** 2


def _trials(count: int, tries: int) -> tuple[Indices, Indices]:
    if count * (count - 1) <= 2 * tries:
        first, second = np.triu_indices(count, 1)
    else:
        first, second = (_draws(tries) * count).astype(np.intp)
    return first, second
