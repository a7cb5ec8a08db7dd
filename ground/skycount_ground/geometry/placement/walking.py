"""Heights that only seem wrong. Over bare ground the overviews register on the animals, and if those walk, the picture
moves faster or slower than the aircraft's speed and true height would have it.
"""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from skycount_ground.geometry.placement.placement import Pair, Placement
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.plane import Flags, members
from skycount_ground.geometry.registration.ties import Ties
from skycount_ground.geometry.tags import Tags

MAX_WALK_M_PER_S = 2.0
MIN_ERROR = 0.08  # of a height: a smaller one does no harm, whatever its cause
ON_ANIMALS_SHARE = 0.6
PAIRS_TRIED = 20


def might_be_walking(tags: Tags, placement: Placement) -> Flags:
    """The frames of components whose height is out by no more than a walking pace would explain."""
    might = np.zeros(len(tags), bool)
    error = np.abs(tags.height_m / placement.height_m - 1)
    for own in members(placement.component, int(placement.component.max()) + 1):
        if len(own) > 1 and placement.height_checked[own[0]] and np.median(error[own]) > MIN_ERROR:
            flown_m, seconds = np.abs(np.diff(placement.nadir_m[own])).sum(), np.ptp(tags.time_s[own])
            might[own] = flown_m * np.median(error[own]) < MAX_WALK_M_PER_S * seconds
    return might


def tied_by_walkers(tags: Tags, placement: Placement, ties: Mapping[Pair, Ties], sightings: Sightings) -> Flags:
    """Those of them whose ties lie mostly on animals. `sightings` are rectified."""
    might, slices = might_be_walking(tags, placement), sightings.slices(len(tags))
    centre_px, size_px = sightings.centre_px, sightings.size_px.max(1)
    for component in np.unique(placement.component[might]).tolist():
        pairs = [pair for pair in placement.pairs if placement.component[pair[0]] == component]
        on_animals, count = 0, 0
        for pair in pairs[:: 1 + len(pairs) // PAIRS_TRIED]:
            own = slices[pair[0]]
            count += len(ties[pair])
            if own.stop > own.start:
                apart_px, near = KDTree(centre_px[own]).query(ties[pair][:, :2])
                on_animals += (apart_px < size_px[own][near]).sum()
        might[placement.component == component] = on_animals > ON_ANIMALS_SHARE * count
    return might
