"""The one rule for what counts. `kind` holds places in `species`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skycount_core.detections import Indices
from skycount_core.model_file import Species


def impossible(species: Sequence[Species], kind: Indices, length_m: ArrayLike, cut: ArrayLike) -> NDArray[np.bool_]:
    """Boxes whose longer side rules them out. It is NaN where the scale is unknown. A `cut` box may be any shorter."""
    shortest_m, longest_m = np.reshape([(one.min_length_m, one.max_length_m) for one in species], (-1, 2))[kind].T
    return (length_m > longest_m) | ((length_m < shortest_m) & np.logical_not(cut))


def counts(species: Sequence[Species], kind: Indices, score: ArrayLike) -> NDArray[np.bool_]:
    """A score of 0 says that it was ruled out, or that only a person saw it."""
    return (score >= np.array([one.threshold for one in species])[kind]) & np.greater(score, 0)
