"""Ties between neighbouring frames from their animals alone, under any change of perspective and with no tags.

An animal and the offsets of its neighbours propose a match. The best proposals are grown into homographies, and one is
believed by its Bayes factor against the two frames' showing different animals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from skycount_core.geometry import UNIT_CORNERS, Floats, local_scale, transform_points
from skycount_ground.geometry.plane import Flags, Points, as_xy, mapped
from skycount_ground.geometry.registration.consensus import fit_similarity
from skycount_ground.geometry.registration.growth import Beliefs
from skycount_ground.geometry.registration.ties import NO_TIES, Ties

NEIGHBOURS = 7
MAX_PROPOSALS = 4000  # for each turn
MIN_SEEKERS, MAX_GROWN = 16, 160
ROUNDS = 9
STRAY = 0.3  # in lengths: how far an animal's own step takes it from its place in the herd
STRAYS = np.array([0.12, 0.22, 0.4, 0.7])[:, None, None]
SEEN_AGAIN, SEEN_NEARBY, NEARBY_LENGTHS = 0.7, 0.85, 3.0
POINT_ERROR = 0.003  # of a frame's diagonal: how near to a spot an operator clicks
MIN_SPREAD_PX = 4.0
ZOOM_ERROR = 0.45
GROUP_POWER, GROUP_ODDS = 0.65, 8
CERTAIN = 24.0  # log odds beyond which no more is tried
TURN_STEP_RAD = np.radians(15)


@dataclass(frozen=True)
class _Search:
    turns: Sequence[int]  # in steps
    stretches: Sequence[float]  # up the picture, against across it
    chance: float  # that the camera made each of these
    rivals: int  # how many proposals are grown
    stray: float


SEARCHES = (
    _Search((-1, 0, 1), (1,), 0.2, 4, STRAY),
    _Search((-1, 0, 1), (0.7, 1, 1.4), 0.15, 32, STRAY),
    _Search((-1, 0, 1), (0.8, 1.25), 0.15, 16, 2 * STRAY),
    _Search((*range(-12, -1), *range(2, 12)), (1,), 0.01, 24, STRAY),
)


@dataclass(frozen=True)
class Herd:
    """A frame's animals, in level coordinates."""

    points: Points
    length: Floats  # the usual one around each, which perspective changes smoothly
    # (n, NEIGHBOURS), to the nearest others, in lengths; very far where there are no more
    offsets: NDArray[np.complex64]
    density: Floats  # of the others around each
    tree: KDTree
    level: Floats
    corners: Points  # clockwise
    area: float

    def clearance(self, points: Points) -> Floats:
        """How far within the frame each point lies."""
        along = np.roll(self.corners, -1) - self.corners
        return ((self.corners - points[..., None]) * along.conj() / np.abs(along)).imag.min(-1)


def find_herd(level: Floats, size_px: Floats, xyxy_px: Floats) -> Herd:
    centre_px = (xyxy_px[:, :2] + xyxy_px[:, 2:]) / 2
    points = mapped(level, centre_px)
    own_length = np.maximum(1, 0.8 * np.hypot(*(xyxy_px[:, 2:] - xyxy_px[:, :2]).T)) * local_scale(level, centre_px)
    tree, others = KDTree(as_xy(points)), min(NEIGHBOURS, len(points) - 1)
    distances, near = tree.query(tree.data, np.arange(1, others + 2))
    length = np.median(own_length[near], 1)
    offsets = np.full((len(points), NEIGHBOURS), 1e6, np.complex64)
    offsets[:, :others] = (points[near[:, 1:]] - points[:, None]) / length[:, None]
    crowd = min(4, others)
    corners = mapped(level, size_px * UNIT_CORNERS)
    area = abs(((corners[2] - corners[0]).conj() * (corners[3] - corners[1])).imag) / 2
    density = crowd / (np.pi * (distances[:, crowd] + length / 2) ** 2) + 1 / area
    return Herd(points, length, offsets, density, tree, level, corners, area)


def match_herds(views: Sequence[Sequence[Herd]], thorough: bool) -> tuple[float, Ties]:
    """The best match's log odds; and the first frame's matched animals, with where the second shows their places.

    `views` holds the two frames, levelled for each tilt that they may have had.
    """
    best, most = NO_TIES, 0.0
    for search, (first, second) in product(SEARCHES if thorough else SEARCHES[:2], views):
        odds, homography, matched = _best_of(search, first, second)
        if odds > most and matched.any():
            ties = _ties_at(homography, first.level, second.level, first.points[matched])
            if (np.ptp(ties, axis=0).reshape(2, 2).max(1) > MIN_SPREAD_PX).all():
                best, most = ties, odds
        if most > CERTAIN:
            break
    return most, best


def _best_of(search: _Search, first: Herd, second: Herd) -> tuple[float, Floats, Flags]:
    prior = _proposals(search, first, second)
    beliefs = grow(prior, first, second, search.stray)
    odds, matched = _log_odds(beliefs, first, second)
    # A seed is one of all the places where its animal might have fallen.
    odds += np.log(search.chance * np.pi / prior.precision[:, 4, 4] / second.area) - beliefs.surprise(prior)
    return odds.max(), beliefs.homographies[odds.argmax()], matched[odds.argmax()]


def ties_from_points(levels: Floats, sizes_px: Floats, boxes_px: Sequence[Floats], points_px: Floats) -> Ties:
    """Points that are known to match, (n, 2, 2), begin the growth. The other arguments are for both frames."""
    source, target = mapped(levels, points_px).T
    factor, shift = fit_similarity(source, target)
    error = POINT_ERROR * np.abs(np.diff(mapped(levels[1], sizes_px[1] * UNIT_CORNERS[::2])))
    seed, across = source.mean(keepdims=True), np.array([factor])
    beliefs = prior = Beliefs.seeded(seed, factor * seed + shift, across, 1j * across, 20 * error)
    for _ in range(3):
        beliefs = beliefs.updated(prior, source, target[None], np.full((1, len(source)), error[0] ** -2))
    if min(map(len, boxes_px)) > 1:
        first, second = map(find_herd, levels, sizes_px, boxes_px)
        beliefs = grow(beliefs, first, second)
        source = np.append(source, first.points[_log_odds(beliefs, first, second)[1][0]])
    return _ties_at(beliefs.homographies[0], levels[0], levels[1], source)


def _ties_at(homography: Floats, first_level: Floats, second_level: Floats, points: Points) -> Ties:
    ends = (np.linalg.inv(first_level), np.linalg.inv(second_level) @ homography)
    return np.hstack([transform_points(end, as_xy(points)) for end in ends]).astype(np.float32)


def _proposals(search: _Search, first: Herd, second: Herd) -> Beliefs:
    """The pairs of animals whose neighbours lie most alike, each with its best turn and stretch."""
    seekers = np.arange(0, len(first.points), 1 + len(first.points) // max(MIN_SEEKERS, MAX_PROPOSALS // second.tree.n))
    ours, crowding = first.offsets[seekers, None], (second.density * second.length**2)[:, None].astype(np.float32)
    variance = search.stray**2 + (0.13 * np.abs(ours)) ** 2
    turns, stretches = np.exp(1j * TURN_STEP_RAD * np.array(search.turns))[:, None], np.sqrt(search.stretches)
    axes = np.array([turns / stretches, 1j * turns * stretches], np.complex64).reshape(2, -1)
    scores = np.empty((axes.shape[1], len(seekers), second.tree.n))
    for score, (across, up) in zip(scores, axes.T, strict=True):
        apart = np.abs(ours.real * across + ours.imag * up - second.offsets.T[:, None, :, None]).min(0)
        likeness = np.exp(-(apart**2) / (2 * variance)) / (2 * np.pi * variance * crowding)
        score[:] = np.log(1 - SEEN_AGAIN + SEEN_AGAIN * likeness).sum(-1)
    zoom = second.length / first.length[seekers, None]
    ranked = np.argsort((np.log(zoom) / ZOOM_ERROR) ** 2 / 2 - scores.max(0), None, kind="stable")
    rows, target = np.divmod(ranked[: search.rivals], second.tree.n)
    across, up = axes[:, scores[:, rows, target].argmax(0)] * zoom[rows, target]
    error = search.stray * second.length[target]
    return Beliefs.seeded(first.points[seekers[rows]], second.points[target], across, up, error)


def grow(prior: Beliefs, first: Herd, second: Herd, stray: float = STRAY) -> Beliefs:
    source, beliefs = first.points[:: 1 + len(first.points) // MAX_GROWN], prior
    for _ in range(ROUNDS):
        expected, doubt = beliefs.predict(source)
        distances, near = second.tree.query(as_xy(expected), [1, 2])
        near = near[..., 0]
        noise = (stray * second.length[near]) ** 2
        spread = (doubt + noise)[..., None]
        best, rival = np.moveaxis(
            np.exp(-(np.minimum(distances, 1e3) ** 2) / (2 * spread)) / (2 * np.pi * spread), -1, 0
        )
        # A match counts only once the search is narrow enough for a chance one to be unlikely.
        chance = second.density[near] * (1 - SEEN_AGAIN) / SEEN_AGAIN
        trust = (best / (best + rival + chance)) ** 2 * (2 * np.pi * doubt * second.density[near] < 1)
        beliefs = beliefs.updated(prior, source, second.points[near], trust / noise)
    return beliefs


def _log_odds(beliefs: Beliefs, first: Herd, second: Herd) -> tuple[Floats, Flags]:
    """For each rival: what its matches and its misses say, and which of the first frame's animals it matches."""
    expected, doubt = beliefs.predict(first.points)
    distance, near = second.tree.query(as_xy(expected))
    length = second.length[near]
    # Of two that claim one animal, the nearer has it.
    nearest = np.full((len(near), second.tree.n), np.inf)
    np.minimum.at(nearest, (np.arange(len(near))[:, None], near), distance)
    claimed = (distance <= np.take_along_axis(nearest, near, 1)) & np.isfinite(doubt)
    variance = (STRAYS * length) ** 2
    likeness = claimed * np.exp(-(distance**2) / (2 * variance)) / (2 * np.pi * variance * second.density[near])
    shown, nearby = second.clearance(expected) > length / 2 + 2 * np.sqrt(doubt), distance < NEARBY_LENGTHS * length
    odds = np.log(np.where(shown & nearby, 1 - SEEN_AGAIN, 1) + SEEN_AGAIN * likeness).sum(-1).max(0)

    back = mapped(np.linalg.pinv(beliefs.homographies)[:, None], second.tree.data)
    distance_back, near_back = first.tree.query(as_xy(np.nan_to_num(back, posinf=1e3, neginf=-1e3)))
    margin = first.length[near_back] / 2 + 2 * np.sqrt(beliefs.predict(back)[1])
    appeared = (first.clearance(back) > margin) & (distance_back > NEARBY_LENGTHS * first.length[near_back])
    # Animals that vanish from open ground, or appear on it, tend to do so as a group just beyond the frame's edge.
    odds += np.log(1 - SEEN_NEARBY) * ((shown & ~nearby).sum(1) ** GROUP_POWER + appeared.sum(1) ** GROUP_POWER)
    # The density around each match leaves out that a group was found there at all.
    matched = claimed & (distance < length)
    return odds + np.minimum(matched.sum(1), GROUP_ODDS), matched
