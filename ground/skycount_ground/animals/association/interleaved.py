"""Joins two chains that take turns on one spot.

Pairings are weighed one by one, so an animal whose colour flickers between views can become a chain for each colour.
"""

import numpy as np
from scipy.spatial import KDTree

from skycount_ground.geometry.placement.pairs import search_spots
from skycount_ground.geometry.placement.sightings import Spots
from skycount_ground.geometry.plane import Indices, sum_by

SAME_SPOT_LENGTHS = 0.25
NEAREST = 3  # a chain itself included


def join_interleaved(label: Indices, frame: Indices, datum: Indices, spots: Spots, told_apart: Indices) -> Indices:
    """`frame` and `datum` are each sighting's. Labels stay numbered from 0, in the order of their first sightings."""
    while pairs := _interleaved(label, frame, datum, spots, told_apart):
        renamed = np.arange(label.max() + 1)
        renamed[list(pairs.values())] = list(pairs)
        label = np.unique(renamed[label], return_inverse=True)[1]
    return label


def _interleaved(label: Indices, frame: Indices, datum: Indices, spots: Spots, told_apart: Indices) -> dict[int, int]:
    """Each chain is in at most one pair, so that two boxes of a frame never become one animal."""
    if not len(label):
        return {}
    views = np.bincount(label)
    middle_m = sum_by(label, spots.position_m, len(views)) / views
    scatter_m = np.sqrt(np.bincount(label, np.abs(spots.position_m - middle_m[label]) ** 2) / views)
    reach_m = SAME_SPOT_LENGTHS * np.bincount(label, spots.length_m) / views
    order, ends = np.lexsort([frame, label]), views.cumsum()
    first, last = order[ends - views], order[ends - 1]
    places = search_spots(middle_m, datum[first])
    own, other = np.repeat(np.arange(len(views)), NEAREST), KDTree(places).query(places, NEAREST)[1].ravel()
    found = (other != own) & (other < len(views))
    own, other = own[found], other[found]
    apart_m = np.linalg.norm(places[own] - places[other], axis=1) + np.maximum(scatter_m[own], scatter_m[other])
    take_turns = (frame[first[own]] < frame[last[other]]) & (frame[first[other]] < frame[last[own]])
    likely = take_turns & (apart_m < np.minimum(reach_m[own], reach_m[other]))
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    distinct = set(map(tuple, np.sort(label[told_apart], 1).tolist()))
    for a, b in np.sort([own[likely], other[likely]], 0).T.tolist():
        frames_a, frames_b = (frame[order[ends[chain] - views[chain] : ends[chain]]] for chain in (a, b))
        if not taken & {a, b} and (a, b) not in distinct and not np.isin(frames_a, frames_b).any():
            pairs[a] = b
            taken |= {a, b}
    return pairs
