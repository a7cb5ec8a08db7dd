"""Pairs of sightings that may show one animal, with the evidence for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from skycount_core.geometry import Floats
from skycount_ground.animals.association.motion import Motion
from skycount_ground.animals.association.occasions import MAX_OCCASIONS, Occasions, occasions_by_frame
from skycount_ground.animals.association.resemblance import Likeness
from skycount_ground.geometry.placement.pairs import search_spots
from skycount_ground.geometry.placement.placement import Placement
from skycount_ground.geometry.placement.sightings import Sightings, Spots
from skycount_ground.geometry.plane import Flags, Indices, as_xy
from skycount_ground.geometry.tags import Tags

NEAREST = 6  # in each later view
LOOSE_ENDS = 16
NEXT_VIEWS = 3  # a longer run of misses is bridged between loose ends
CROWD = 4  # neighbours that measure how dense the animals are
EDGES_PER_BATCH = 50_000

BOX_ERROR, CUT_BOX_ERROR = 0.1, 0.3  # of its length: how far a box's middle is from the animal's
PLACEMENT_ERROR = 0.0015  # of a span
MOVES_LENGTHS = (1.0, 3.0)  # a shuffle, and a walk
POSE_ERRORS = (1.0, 3.0)
KINDS = 1 + len(MOVES_LENGTHS) + len(POSE_ERRORS)
SPECIES_CONFUSION = 0.1


@dataclass(frozen=True)
class Pairings:
    earlier: Indices
    later: Indices
    # (n, KINDS): the odds of one animal against two if it stayed, shuffled or walked,
    # or if the tags are a little or far off.
    odds: NDArray[np.float32]
    setting: NDArray[np.int8]  # 0 in one pass, 1 between passes; 2 more where no ties join the frames
    missed_between: NDArray[np.float32]

    def take(self, chosen: slice) -> "Pairings":
        return Pairings(*(column[chosen] for column in vars(self).values()))

    def __add__(self, other: "Pairings") -> "Pairings":
        return Pairings(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def batches(count: int) -> list[slice]:
    """At least one. They bound the memory that a large survey takes."""
    return [slice(start, start + EDGES_PER_BATCH) for start in range(0, max(1, count), EDGES_PER_BATCH)]


class PairingModel:
    def __init__(
        self,
        tags: Tags,
        placement: Placement,
        sightings: Sightings,
        spots: Spots,
        motion: Motion,
        later: Occasions,
        told_apart: Indices,
    ) -> None:
        """`told_apart` has pairs of sightings, (n, 2), that are never one animal."""
        self._motion = motion
        self._told_apart = told_apart.min(1) * len(sightings.frame) + told_apart.max(1)
        self.tags, self.placement, self.sightings, self.spots, self.later = tags, placement, sightings, spots, later
        self._slices, self._belief = sightings.slices(len(tags)), sightings.belief
        self._xy_m, self._is_piece = as_xy(spots.position_m), tags.is_piece
        span_m = placement.span_m[sightings.frame]
        box_error_m = spots.length_m * np.where(spots.cut, CUT_BOX_ERROR, BOX_ERROR)
        self._variance_m2 = box_error_m**2 + span_m**2 * (PLACEMENT_ERROR**2 + placement.misfit[sightings.frame] ** 2)
        self._trees = [KDTree(self._xy_m[own]) if own.stop > own.start else None for own in self._slices]
        crowd_per_m2, neighbour = self._crowds()
        self._per_m2 = crowd_per_m2 + 1 / span_m**2
        whole = np.flatnonzero((neighbour >= 0) & ~spots.cut & ~spots.cut[neighbour])
        self._likeness = Likeness(spots.diagonal_m, sightings.appearance, (whole, neighbour[whole]))

    def _crowds(self) -> tuple[Floats, Indices]:
        """The density of the others around each sighting in its own frame, and the nearest of them or -1."""
        per_m2, neighbour = np.zeros(len(self._xy_m)), np.full(len(self._xy_m), -1)
        for own, tree in zip(self._slices, self._trees, strict=True):
            if tree and (crowd := min(CROWD, tree.n - 1)):
                distances_m, near = tree.query(tree.data, [2, crowd + 1])
                per_m2[own] = crowd / (np.pi * (distances_m[:, 1] + self.spots.length_m[own]) ** 2)
                neighbour[own] = own.start + near[:, 0]
        return per_m2, neighbour

    def between_loose_ends(self, ends: Flags, starts: Flags, known: Pairings) -> Pairings:
        """From the last sighting of each chain to the first sightings of later chains nearby."""
        frame, count = self.sightings.frame, len(ends)
        spots = search_spots(self.spots.position_m, self.placement.datum[frame])
        last, first = np.flatnonzero(ends), np.flatnonzero(starts)
        distances_m, near = KDTree(spots[first]).query(spots[last], np.arange(1, LOOSE_ENDS + 1))
        rows, columns = np.nonzero(distances_m < self._reach_m(last)[:, None])
        earlier, later = last[rows], first[near[rows, columns]]
        onward = frame[later] > frame[earlier]
        keys = earlier[onward] * count + later[onward]
        again = ends[known.earlier] & starts[known.later]
        keys = keys[
            ~np.isin(keys, known.earlier[again].astype(np.intp) * count + known.later[again], assume_unique=True)
        ]
        return self._weigh(*np.array(np.divmod(keys, count), np.int32))

    def _reach_m(self, sightings: Indices) -> Floats:
        return 3 * MOVES_LENGTHS[-1] * self.spots.length_m[sightings] + 8 * self.spots.pose_error_m[sightings]

    def in_next_views(self) -> Pairings:
        soon = (self.later.chance.cumsum(1) - self.later.chance < NEXT_VIEWS - 0.5).ravel()
        found = [np.empty((2, 0), np.int32)]
        at_frames = occasions_by_frame(self.later, len(self.tags))
        for frame, (own, tree, at_frame) in enumerate(zip(self._slices, self._trees, at_frames, strict=True)):
            if tree is None:
                continue
            seekers = at_frame[soon[at_frame]] // MAX_OCCASIONS
            expected_m = self._xy_m[seekers] + as_xy(self._motion.shift_m(seekers, frame))
            distances_m, near = tree.query(expected_m, np.arange(1, min(NEAREST, tree.n) + 1))
            # With the nearest almost on the spot, only those within a shuffle of it are rivals.
            reach_m = np.minimum(self._reach_m(seekers), 4 * distances_m[:, 0] + 3 * self.spots.length_m[seekers])
            rows, columns = np.nonzero(distances_m < reach_m[:, None])
            found.append(np.array([seekers[rows], own.start + near[rows, columns]], np.int32))
        return self._weigh(*np.concatenate(found, 1))

    def _weigh(self, earlier: Indices, later: Indices) -> Pairings:
        count = len(earlier)
        odds, setting, missed = (
            np.empty((count, KINDS), np.float32),
            np.empty(count, np.int8),
            np.empty(count, np.float32),
        )
        for batch in batches(count):
            odds[batch], setting[batch], missed[batch] = self._weigh_batch(earlier[batch], later[batch])
        return Pairings(earlier, later, odds, setting, missed)

    def _weigh_batch(self, a: Indices, b: Indices) -> Sequence[NDArray]:
        spots, placement = self.spots, self.placement
        frame_a, frame_b = self.sightings.frame[a], self.sightings.frame[b]
        # An error in height shifts a spot only along the line between the two cameras.
        baseline_m = placement.nadir_m[frame_b] - placement.nadir_m[frame_a]
        expected_m = spots.position_m[a] + self._motion.shift_m(a, frame_b)
        apart_m = (spots.position_m[b] - expected_m) * np.exp(-1j * np.angle(baseline_m))
        across_m2 = self._variance_m2[a] + self._variance_m2[b] + self._motion.variance_m2(a, frame_b)
        along_m2 = across_m2 + np.abs(baseline_m) ** 2 * (spots.relief_error[a] ** 2 + spots.relief_error[b] ** 2) / 2
        length_m = np.maximum(spots.length_m[a], spots.length_m[b])
        pose_m = np.hypot(spots.pose_error_m[a], spots.pose_error_m[b])
        spreads_m = [0 * length_m, *np.outer(MOVES_LENGTHS, length_m), *np.outer(POSE_ERRORS, pose_m)]
        wider_m2 = np.square(spreads_m)
        along_m2, across_m2 = along_m2 + wider_m2, across_m2 + wider_m2
        squares = apart_m.real**2 / along_m2 + apart_m.imag**2 / across_m2
        per_m2 = (1 + squares / 6) ** -4 / (2 * np.pi * np.sqrt(along_m2 * across_m2))  # Student's t, 6 degrees
        odds = per_m2 * (self._resemblance(a, b) / np.sqrt(self._per_m2[a] * self._per_m2[b]))
        odds[1:, self._is_piece[frame_a] & self._is_piece[frame_b]] = 0  # pieces of a mosaic show the same pixels
        if len(self._told_apart):
            odds[:, np.isin(a.astype(np.intp) * len(self.sightings.frame) + b, self._told_apart)] = 0
        setting = ~self.tags.same_pass(frame_a, frame_b) + 2 * (
            placement.component[frame_a] != placement.component[frame_b]
        )
        return odds.T, setting, self.later.up_to(a, frame_b)

    def _resemblance(self, a: Indices, b: Indices) -> Floats:
        """The odds of one animal against two, from size, colour, species and score."""
        sightings, spots = self.sightings, self.spots
        # A weak second box on an animal must not take over its chain.
        score = np.exp(-2 * (self._belief[a] - self._belief[b]) ** 2)
        species = np.where(sightings.species[a] == sightings.species[b], 1, SPECIES_CONFUSION)
        return np.where(spots.cut[a] | spots.cut[b], 1, self._likeness.odds(a, b) * score) * species
