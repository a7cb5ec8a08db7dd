"""Sightings joined into chains, one for each animal.

Each sighting may pass on to one sighting of a later frame, so two boxes of a frame are never one animal. The matches
are chosen all at once, for the most probable account of what was seen and of what was looked at and not seen.
How often animals move and how often the verifier misses one are learnt from the survey itself.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from skycount_core.geometry import Floats
from skycount_ground.animals.association.matching import best_matching
from skycount_ground.animals.association.occasions import SURE_SCORE, Occasions
from skycount_ground.animals.association.pairings import PairingModel, Pairings, batches
from skycount_ground.geometry.plane import Indices, sum_by

# For each setting of Pairings, the shares of matches that are of each kind before the survey says otherwise.
USUAL_SHARES = np.array(
    [
        [0.95, 0.04, 0.005, 0.004, 0.001],
        [0.88, 0.10, 0.010, 0.008, 0.002],
        [0.05, 0.10, 0.050, 0.600, 0.200],
        [0.02, 0.05, 0.030, 0.550, 0.350],
    ]
)
USUAL_MISS, MIN_MISS = 0.15, 0.01
USUAL_MATCHES = 10.0  # how many matches the usual values are worth
ROUNDS = 3


def match_chains(model: PairingModel, earlier: Occasions, later: Occasions) -> Indices:
    """The next sighting of each sighting's animal, or -1."""
    count, belief = len(earlier.frame), model.sightings.belief
    before, after = earlier.chance.sum(1, dtype=float), later.chance.sum(1, dtype=float)
    pairings, shares, miss = model.in_next_views(), USUAL_SHARES, USUAL_MISS
    matches = np.empty(0, np.intp)
    for round_ in range(ROUNDS):
        if round_:
            ends, starts = np.ones((2, count), bool)
            firm = matches[pairings.odds[matches].argmax(1) == shares.argmax(1)[pairings.setting[matches]]]
            ends[pairings.earlier[firm]] = starts[pairings.later[firm]] = False
            pairings += model.between_loose_ends(ends, starts, pairings)
        misses = 1 - (1 - miss) * np.minimum(1, belief / SURE_SCORE)  # a faint animal is often missed
        alone = _log_unseen(after, misses), _log_unseen(before, misses)
        parts = (pairings.take(batch) for batch in batches(len(pairings.later)))
        # The odds rest on the density of sightings, and animals are denser by those that were missed.
        gains = np.concatenate([_gains(part, shares * (1 - miss), misses, *alone) for part in parts])
        matches = best_matching(pairings.earlier, pairings.later, gains)
        shares, miss = _shares(pairings, matches, gains[matches], shares), _miss_rate(pairings, matches, after, belief)
    following = np.full(count, -1)
    following[pairings.earlier[matches]] = pairings.later[matches]
    return following


def _gains(pairings: Pairings, shares: Floats, misses: Floats, ending: Floats, starting: Floats) -> NDArray:
    """The log odds of each match, against one chain ending there and another starting."""
    odds = (pairings.odds * shares[pairings.setting]).sum(1)
    matched = np.log(odds + 1e-30) + _log_unseen(pairings.missed_between, misses[pairings.earlier])
    return (matched - ending[pairings.earlier] - starting[pairings.later]).astype(np.float32)


def _log_unseen(occasions: NDArray[np.floating], miss: Floats) -> Floats:
    """The log chance of going unseen in so many occasions. Whatever hid an animal once tends to hide it again."""
    return np.log(1 - np.minimum(occasions, 1) * (1 - miss)) * np.maximum(occasions, 1) ** 0.4


def _shares(pairings: Pairings, matches: Indices, gains: Floats, shares: Floats) -> Floats:
    """A few steps of expectation and maximisation, in which a doubtful match counts for less."""
    setting, odds = pairings.setting[matches].astype(np.intp), pairings.odds[matches]
    unmatched = (odds * shares[setting]).sum(1, keepdims=True) * np.exp(-gains[:, None])
    for _ in range(4):
        kinds = odds * shares[setting]
        kinds /= kinds.sum(1, keepdims=True) + unmatched
        tally = sum_by(setting, kinds, len(shares)) + USUAL_MATCHES * USUAL_SHARES
        shares = np.maximum(tally / tally.sum(1, keepdims=True), USUAL_SHARES / 20)
    return shares


def _miss_rate(pairings: Pairings, matches: Indices, after: Floats, belief: Floats) -> float:
    """How often the next occasion at a sure sighting's spot found nothing."""
    missed, found = after.copy(), np.zeros(len(after), bool)
    missed[pairings.earlier[matches]], found[pairings.earlier[matches]] = pairings.missed_between[matches], True
    missed = np.minimum(missed, 1)
    sure = belief >= SURE_SCORE
    occasions = np.where(found, 1, missed)[sure].sum()
    return max(MIN_MISS, float((missed[sure].sum() + USUAL_MATCHES * USUAL_MISS) / (occasions + USUAL_MATCHES)))


def chain_labels(following: Indices) -> Indices:
    """Numbers the chains from 0, in the order of their first sightings."""
    matched = np.flatnonzero(following >= 0)
    graph = sparse.coo_matrix((np.ones(len(matched), bool), (matched, following[matched])), (len(following),) * 2)
    return csgraph.connected_components(graph, directed=False)[1].astype(np.intp)
