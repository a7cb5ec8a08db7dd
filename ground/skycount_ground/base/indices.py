"""Places in parallel arrays."""

import numpy as np

NONE = -1


def find(sorted_ids: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Each id's place, or NONE."""
    if not len(sorted_ids):
        return np.full(len(ids), NONE)
    places = np.searchsorted(sorted_ids, ids).clip(max=len(sorted_ids) - 1)
    return np.where(sorted_ids[places] == ids, places, NONE)
