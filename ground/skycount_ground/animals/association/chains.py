"""Sightings linked into chains, one for each animal.

Each sighting may pass on to one sighting of a later frame, so two boxes of a frame are never one animal. The links
are chosen all at once, for the most probable account of what was seen and of what was looked at and not seen.
How often animals move and how often the verifier misses one are learnt from the survey itself.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from skycount_core.geometry import Floats
from skycount_ground.animals.association.candidates import Candidates, Evidence, batches
from skycount_ground.animals.association.looks import SURE_SCORE, Looks
from skycount_ground.animals.association.matching import best_matching
from skycount_ground.geometry.plane import Indices, sum_by

# For each setting of Candidates, the shares of links that are of each kind before the survey says otherwise.
USUAL_SHARES = np.array(
    [
        [0.95, 0.04, 0.005, 0.004, 0.001],
        [0.88, 0.10, 0.010, 0.008, 0.002],
        [0.05, 0.10, 0.050, 0.600, 0.200],
        [0.02, 0.05, 0.030, 0.550, 0.350],
    ]
)
USUAL_MISS, MIN_MISS = 0.15, 0.01
USUAL_LINKS = 10.0  # how many links the usual values are worth
ROUNDS = 3


def link_chains(evidence: Evidence, earlier: Looks, later: Looks) -> Indices:
    """The next sighting of each sighting's animal, or -1."""
    count, belief = len(earlier.frame), evidence.sightings.belief
    before, after = earlier.chance.sum(1, dtype=float), later.chance.sum(1, dtype=float)
    candidates, shares, miss = evidence.in_next_views(), USUAL_SHARES, USUAL_MISS
    links = np.empty(0, np.intp)
    for round_ in range(ROUNDS):
        if round_:
            ends, starts = np.ones((2, count), bool)
            firm = links[candidates.odds[links].argmax(1) == shares.argmax(1)[candidates.setting[links]]]
            ends[candidates.earlier[firm]] = starts[candidates.later[firm]] = False
            candidates += evidence.between_loose_ends(ends, starts, candidates)
        misses = 1 - (1 - miss) * np.minimum(1, belief / SURE_SCORE)  # a faint animal is often missed
        alone = _log_unseen(after, misses), _log_unseen(before, misses)
        parts = (candidates.take(batch) for batch in batches(len(candidates.later)))
        # The odds rest on the density of sightings, and animals are denser by those that were missed.
        gains = np.concatenate([_gains(part, shares * (1 - miss), misses, *alone) for part in parts])
        links = best_matching(candidates.earlier, candidates.later, gains)
        shares, miss = _shares(candidates, links, gains[links], shares), _miss_rate(candidates, links, after, belief)
    following = np.full(count, -1)
    following[candidates.earlier[links]] = candidates.later[links]
    return following


def _gains(candidates: Candidates, shares: Floats, misses: Floats, ending: Floats, starting: Floats) -> NDArray:
    """The log odds of each link, against one chain ending there and another starting."""
    odds = (candidates.odds * shares[candidates.setting]).sum(1)
    linked = np.log(odds + 1e-30) + _log_unseen(candidates.missed_between, misses[candidates.earlier])
    return (linked - ending[candidates.earlier] - starting[candidates.later]).astype(np.float32)


def _log_unseen(looks: NDArray[np.floating], miss: Floats) -> Floats:
    """The log chance of going unseen in so many looks. Whatever hid an animal once tends to hide it again."""
    return np.log(1 - np.minimum(looks, 1) * (1 - miss)) * np.maximum(looks, 1) ** 0.4


def _shares(candidates: Candidates, links: Indices, gains: Floats, shares: Floats) -> Floats:
    """A few steps of expectation and maximisation, in which a doubtful link counts for less."""
    setting, odds = candidates.setting[links].astype(np.intp), candidates.odds[links]
    unlinked = (odds * shares[setting]).sum(1, keepdims=True) * np.exp(-gains[:, None])
    for _ in range(4):
        kinds = odds * shares[setting]
        kinds /= kinds.sum(1, keepdims=True) + unlinked
        tally = sum_by(setting, kinds, len(shares)) + USUAL_LINKS * USUAL_SHARES
        shares = np.maximum(tally / tally.sum(1, keepdims=True), USUAL_SHARES / 20)
    return shares


def _miss_rate(candidates: Candidates, links: Indices, after: Floats, belief: Floats) -> float:
    """How often the next look at a sure sighting's spot found nothing."""
    missed, found = after.copy(), np.zeros(len(after), bool)
    missed[candidates.earlier[links]], found[candidates.earlier[links]] = candidates.missed_between[links], True
    missed = np.minimum(missed, 1)
    sure = belief >= SURE_SCORE
    looks = np.where(found, 1, missed)[sure].sum()
    return max(MIN_MISS, float((missed[sure].sum() + USUAL_LINKS * USUAL_MISS) / (looks + USUAL_LINKS)))


def chain_labels(following: Indices) -> Indices:
    """Numbers the chains from 0, in the order of their first sightings."""
    linked = np.flatnonzero(following >= 0)
    graph = sparse.coo_matrix((np.ones(len(linked), bool), (linked, following[linked])), (len(following),) * 2)
    return csgraph.connected_components(graph, directed=False)[1].astype(np.intp)
