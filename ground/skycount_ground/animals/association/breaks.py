"""Where the chain of frames is broken, so that an animal in the overlap would be counted on both sides."""

import numpy as np

from skycount_ground.geometry.placement.placement import Pair, Placement
from skycount_ground.geometry.plane import Flags, Indices
from skycount_ground.geometry.tags import Tags


def find_breaks(tags: Tags, placement: Placement, frame: Indices, counted: Flags) -> dict[Pair, int]:
    """With the most animals that each can double. `frame` and `counted` are each sighting's."""
    animals, first = np.bincount(frame[counted], minlength=len(tags)), np.arange(len(tags) - 1)
    at_stake = np.minimum(animals[:-1], animals[1:])
    broken = (np.diff(placement.datum) != 0) & (at_stake > 0) & tags.same_pass(first, first + 1)
    broken &= (np.diff(tags.size_px, axis=0) == 0).all(1)  # else they are of different cameras
    return {(one, one + 1): int(at_stake[one]) for one in np.flatnonzero(broken).tolist()}
