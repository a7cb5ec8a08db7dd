"""Jolly's method II: the ratio estimator for sample units of unequal area (Jolly 1969)."""

import numpy as np

from skycount_ground.estimates.statistics.intervals import Quantity, add

WHOLE = 1.001  # areas are rounded, so a stratum this close to its searched area was counted whole


def jolly(animals: np.ndarray, areas: np.ndarray, stratum_area: float, counting_variance: float = 0.0) -> Quantity:
    """The animals in a stratum, from those on its searched units. One unit gives no variance.

    The stratum is taken to hold N = Z / mean(z) units, so that n / N is the share of its area that was searched.
    `counting_variance` is that of the sum of `animals`, where they are themselves estimates.
    """
    flown, searched, found = len(areas), float(areas.sum()), float(animals.sum())
    expansion = stratum_area / searched
    if expansion <= WHOLE:
        return Quantity(found, counting_variance)
    if flown < 2:
        return Quantity(found * expansion, None)
    squares = float(((animals - found / searched * areas) ** 2).sum()) * flown / (flown - 1)
    # The scatter between units holds the counting noise too, so it cannot truly be less than that. Nor do equal
    # densities, or no animals at all, prove even ground: allow the scatter that one animal would cause.
    scatter = max(squares, counting_variance, 1.0)
    sampling = Quantity(found * expansion, expansion * (expansion - 1) * scatter, flown - 1)
    return add([sampling, Quantity(0.0, expansion * counting_variance)])
