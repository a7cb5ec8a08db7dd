"""How the animals around each sighting moved from one frame to the next, where they moved together.

Each sighting might have become any of the next frame's nearby. The step that most of its neighbours could have made
too is the herd's. So two herds may go different ways, and an error in placing a frame is taken up as well.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from skycount_core.geometry import Floats, transform_points
from skycount_ground.geometry.placement.patterns import PATTERN_SCORE
from skycount_ground.geometry.placement.placement import Placement
from skycount_ground.geometry.placement.sightings import Sightings, Spots
from skycount_ground.geometry.plane import Flags, Indices, Points, as_xy
from skycount_ground.geometry.tags import Tags

MAX_FRAMES = 4  # over which steps are added up
NEIGHBOURS, STEPS, NEAREST_KNOWN = 12, 24, 7
MANY_NEIGHBOURS, FEW_VOTES = 48, 24
CROWD, MIN_MOVING = 5, 3
MAX_STEP_LENGTHS = 6.0
STILL_LENGTHS, STILL_SHARE = 0.3, 0.7
STRAY_LENGTHS, STRAY_PER_STEP, STRAY_PER_DISTANCE = 0.25, 0.2, 0.02
SEEN_AGAIN = 0.7
MIN_ODDS = 5.0  # log odds for a step, against chance and against standing still
SIGHTINGS_PER_BATCH = 200


@dataclass(frozen=True)
class Motion:
    """Only the sightings that move have a row. The last row is for all the others."""

    tags: Tags
    frame: Indices
    row: Indices
    shifts_m: Points  # (rows, 2 * MAX_FRAMES + 1), by the number of frames later, or from the end earlier
    stray_m2: Floats  # the variance of an animal's own step about the herd's

    def shift_m(self, sightings: Indices, frames: Indices | int) -> Points:
        """How far each sighting's animal is expected to have gone by these frames. Across passes it is 0."""
        if len(self.shifts_m) == 1:
            return np.zeros(np.broadcast(sightings, frames).shape, complex)
        later = np.clip(frames - self.frame[sightings], -MAX_FRAMES, MAX_FRAMES)
        return self.shifts_m[self.row[sightings], later] * self.tags.same_pass(self.frame[sightings], frames)

    def variance_m2(self, sightings: Indices, frames: Indices) -> Floats:
        return self.stray_m2[self.row[sightings]] * np.minimum(frames - self.frame[sightings], MAX_FRAMES)


@dataclass(frozen=True)
class _Field:
    """The steps that are known between two frames."""

    tree: KDTree
    steps_m: Points

    def at(self, points_m: Points) -> tuple[Points, Floats]:
        """The mean of the nearest steps that agree with their median, and their variance."""
        near_m = self.steps_m[self.tree.query(as_xy(points_m), np.arange(1, min(NEAREST_KNOWN, self.tree.n) + 1))[1]]
        off_m = np.abs(near_m - (np.median(near_m.real, 1) + 1j * np.median(near_m.imag, 1))[:, None])
        agrees = off_m <= 2 * np.median(off_m, 1, keepdims=True)
        mean_m = np.average(near_m, 1, agrees)
        return mean_m, np.average(np.abs(near_m - mean_m[:, None]) ** 2, 1, agrees) / 2


def follow_herds(tags: Tags, placement: Placement, sightings: Sightings, spots: Spots) -> Motion:
    slices, sure = sightings.slices(len(tags)), sightings.belief >= PATTERN_SCORE
    to_pixels, fields = np.linalg.inv(placement.to_ground), {}

    def sure_in(frame: int) -> Indices:
        return slices[frame].start + np.flatnonzero(sure[slices[frame]])

    for first, second in pairwise(np.unique(sightings.frame[sure]).tolist()):
        together = placement.datum[first] == placement.datum[second] and not tags.is_piece[first]
        if together and second - first <= MAX_FRAMES and tags.same_pass(first, second):
            ours, theirs = sure_in(first), sure_in(second)
            shows = _Shows(to_pixels[second], tags.size_px[second])
            start_m, steps_m = _steps(spots.position_m[ours], spots.length_m[ours], spots.position_m[theirs], shows)
            if len(steps_m):
                fields[first, 1] = second, _Field(KDTree(as_xy(start_m)), steps_m)
                fields[second, -1] = first, _Field(KDTree(as_xy(start_m + steps_m)), -steps_m)
    moves = np.isin(sightings.frame, [frame for frame, _ in fields])
    row = np.where(moves, moves.cumsum() - 1, -1)
    shifts_m, stray_m2 = np.zeros((moves.sum() + 1, 2 * MAX_FRAMES + 1), complex), np.zeros(moves.sum() + 1)
    for start, way in fields:
        own, frame = slices[start], start
        while (frame, way) in fields and abs(fields[frame, way][0] - start) <= MAX_FRAMES:
            so_far_m = shifts_m[row[own], frame - start]
            step_m, variance_m2 = fields[frame, way][1].at(spots.position_m[own] + so_far_m)
            if frame == start and way > 0:
                stray_m2[row[own]] = variance_m2
            frame = fields[frame, way][0]
            shifts_m[row[own, None], way * np.arange(abs(frame - start), MAX_FRAMES + 1)] = (so_far_m + step_m)[:, None]
    return Motion(tags, sightings.frame, row, shifts_m, stray_m2)


@dataclass(frozen=True)
class _Shows:
    to_pixels: Floats
    size_px: Floats

    def __call__(self, points_m: Points) -> Flags:
        pixels = transform_points(self.to_pixels, as_xy(points_m))
        return np.asarray(((pixels > 0) & (pixels < self.size_px)).all(-1))


def _steps(ours_m: Points, length_m: Floats, theirs_m: Points, shows: _Shows) -> tuple[Points, Points]:
    """Where steps began, and the steps, which are 0 for animals that stood. None at all if no herd moved."""
    tree, none = KDTree(as_xy(theirs_m)), np.empty(0, complex)
    apart_m = tree.query(as_xy(ours_m))[0]
    within_reach = apart_m < MAX_STEP_LENGTHS * length_m
    ours_m, length_m, apart_m = ours_m[within_reach], length_m[within_reach], apart_m[within_reach]
    stood, shown = apart_m < STILL_LENGTHS * length_m, shows(ours_m)
    if (~stood & shown).sum() < MIN_MOVING:
        return none, none
    own_tree = KDTree(as_xy(ours_m))
    near = own_tree.query(own_tree.data, min(NEIGHBOURS + 1, own_tree.n))[1]
    calm, moved = stood[near].sum(1) >= STILL_SHARE * shown[near].sum(1), np.zeros(len(ours_m), bool)
    if calm.all():
        return none, none
    distances_m, found = tree.query(own_tree.data, np.arange(1, min(STEPS, tree.n) + 1))
    crowd = min(CROWD, tree.n)
    per_m2 = crowd / (np.pi * (distances_m[:, crowd - 1] + length_m / 2) ** 2)
    voters = _Voters(ours_m, length_m, (theirs_m[found] - ours_m[:, None]).astype(np.complex64), per_m2, shows)
    chosen_m = np.zeros(len(ours_m), complex)
    # Where animals stray much, it takes more voters to tell. A few such votes then stand for the rest.
    for neighbours, most in ((NEIGHBOURS, len(ours_m)), (MANY_NEIGHBOURS, FEW_VOTES)):
        undecided = np.flatnonzero(~(calm | moved))
        undecided = undecided[:: 1 + len(undecided) // (most + 1)]
        for start in range(0, len(undecided), SIGHTINGS_PER_BATCH):
            own = undecided[start : start + SIGHTINGS_PER_BATCH]
            others = own_tree.query(own_tree.data[own], np.arange(2, min(neighbours + 1, own_tree.n) + 1))[1]
            tried_m, odds = voters.vote(own, others)
            # The plainer it is that they did not stand, the less it takes to believe the best step.
            moved[own] = odds.max(1) > np.maximum(0, MIN_ODDS + np.maximum(odds[:, 0], odds[:, 0] / 4))
            calm[own] = (odds.argmax(1) == 0) & (odds[:, 0] > MIN_ODDS)
            chosen_m[own] = tried_m[np.arange(len(own)), odds.argmax(1)] * moved[own]
    known = moved | (calm & stood)
    return (ours_m[known], chosen_m[known]) if moved.sum() > 1 else (none, none)


@dataclass(frozen=True)
class _Voters:
    position_m: Points
    length_m: Floats
    steps_m: Points  # (n, STEPS), to the nearest sightings of the next frame
    per_m2: Floats  # of those
    shows: _Shows

    def vote(self, own: Indices, others: Indices) -> tuple[Points, Floats]:
        """Each sighting's possible steps, 0 first, and the log odds against chance that its `others` made them too."""
        tried_m = np.column_stack([np.zeros(len(own), np.complex64), self.steps_m[own]])
        others_m, length_m = self.position_m[others][:, None], self.length_m[own, None]
        off_m = np.abs(tried_m[:, :, None, None] - self.steps_m[others][:, None]).min(-1)  # (own, tried, others)
        stray_m2 = (STRAY_LENGTHS * length_m) ** 2 + (STRAY_PER_STEP * np.abs(tried_m)) ** 2
        bend_m2 = (STRAY_PER_DISTANCE * np.abs(others_m - self.position_m[own, None, None])) ** 2
        variance_m2 = stray_m2[..., None] + bend_m2
        likeness = np.exp(-(off_m**2) / (2 * variance_m2)) / (2 * np.pi * variance_m2 * self.per_m2[others][:, None])
        least = np.where(self.shows(others_m + tried_m[..., None]), 0, 1)  # one that left the frame says nothing
        odds = np.log(np.maximum(least, 1 - SEEN_AGAIN + SEEN_AGAIN * likeness)).sum(-1)
        return tried_m, np.where(np.abs(tried_m) > MAX_STEP_LENGTHS * length_m, -np.inf, odds)
