"""A survey's sightings as parallel arrays, and where they lie on the ground."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from skycount_core.geometry import Floats, local_scale
from skycount_ground.geometry.placement.placement import POSITION_CHANGE_M, Pair, Placement
from skycount_ground.geometry.plane import Flags, Indices, Points, as_xy, mapped
from skycount_ground.geometry.registration.ties import Ties
from skycount_ground.geometry.tags import Tags

EDGE_SHARE = 0.1  # of its length: a box this near to the frame's edge may show only part of its animal
NEAR_TIES = 6
MIN_BASELINE = 0.05  # of a span: cameras nearer together than this tell little about height
UNMEASURED_RELIEF = 0.005


@dataclass(frozen=True)
class Sightings:
    """Sorted by frame."""

    frame: Indices
    xyxy_px: Floats
    species: Indices
    score: Floats  # the verifier's
    by_operator: Flags
    appearance: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def centre_px(self) -> Floats:
        return (self.xyxy_px[:, :2] + self.xyxy_px[:, 2:]) / 2

    @property
    def size_px(self) -> Floats:
        return np.maximum(1.0, self.xyxy_px[:, 2:] - self.xyxy_px[:, :2])

    @property
    def belief(self) -> Floats:
        return np.where(self.by_operator, 1.0, self.score)

    def rectified(self, tags: Tags) -> "Sightings":
        return replace(self, xyxy_px=tags.lenses.rectified_boxes(self.frame, self.xyxy_px))

    def slices(self, frames: int) -> list[slice]:
        """Each frame's own."""
        starts = np.searchsorted(self.frame, np.arange(frames + 1)).tolist()
        return [slice(*ends) for ends in pairwise(starts)]


@dataclass(frozen=True)
class Spots:
    """The sightings on the ground."""

    position_m: Points
    length_m: Floats  # a box's longer side
    diagonal_m: Floats  # changes less than the sides do when the camera turns
    cut: Flags
    relief: Floats  # height above the frame's plane, as a share of the camera's
    relief_error: Floats
    pose_error_m: Floats  # against frames of other components


def locate(tags: Tags, placement: Placement, sightings: Sightings, ties: Mapping[Pair, Ties]) -> Spots:
    rectified = sightings.rectified(tags)
    frame, size_px, centre_px = sightings.frame, rectified.size_px, rectified.centre_px
    to_ground, nadir_m = placement.to_ground[frame], placement.nadir_m[frame]
    on_plane_m = mapped(to_ground, centre_px)
    relief, relief_error = _relief(placement, sightings.slices(len(tags)), on_plane_m, ties)
    m_per_px = local_scale(to_ground, centre_px) * (1 - relief)
    clearance_px = np.minimum(sightings.xyxy_px[:, :2], tags.size_px[frame] - sightings.xyxy_px[:, 2:]).min(1)
    swing_m = np.abs(on_plane_m - nadir_m) * placement.heading_error_rad[frame] / 3
    return Spots(
        position_m=on_plane_m + relief * (nadir_m - on_plane_m),
        length_m=size_px.max(1) * m_per_px,
        diagonal_m=np.hypot(*size_px.T) * m_per_px,
        cut=clearance_px < EDGE_SHARE * size_px.max(1),
        relief=relief,
        relief_error=relief_error,
        pose_error_m=np.hypot(POSITION_CHANGE_M, swing_m),
    )


def _relief(
    placement: Placement, slices: list[slice], on_plane_m: Points, ties: Mapping[Pair, Ties]
) -> tuple[Floats, Floats]:
    """From the parallax of the ties around each sighting. Where they disagree, as beside a tree, the error is wide."""
    pairs_of: dict[int, list[Pair]] = {}
    for pair in placement.pairs:
        for frame in pair:
            if pair in ties and len(ties[pair]) and slices[frame].stop > slices[frame].start:
                pairs_of.setdefault(frame, []).append(pair)
    relief, error = np.zeros(len(on_plane_m)), np.full(len(on_plane_m), UNMEASURED_RELIEF)
    for frame, pairs in pairs_of.items():
        own, span_m = slices[frame], placement.span_m[frame]
        found = [_tie_relief(placement, pair, ties[pair], frame) for pair in pairs]
        spots_m, heights = (np.concatenate(column) for column in zip(*found, strict=True))
        distances_m, near = KDTree(as_xy(spots_m)).query(as_xy(on_plane_m[own]), NEAR_TIES)
        weights = 1 / (distances_m**2 + (0.01 * span_m) ** 2)
        relief[own] = np.average(heights[near], 1, weights)
        scatter = np.average((heights[near] - relief[own, None]) ** 2, 1, weights)
        unexplored = np.minimum(1, distances_m[:, 0] / (0.1 * span_m)) ** 2 * heights.var()
        error[own] = np.sqrt(scatter + unexplored)
    return relief, error


def _tie_relief(placement: Placement, pair: Pair, ties: Ties, frame: int) -> tuple[Points, Floats]:
    """Seen from two cameras, a raised spot falls on the plane at two places along the line between them."""
    first_m, second_m = mapped(placement.to_ground[list(pair), None], ties.reshape(-1, 2, 2).swapaxes(0, 1))
    apart_m = first_m - second_m
    converging_m = apart_m + placement.nadir_m[pair[1]] - placement.nadir_m[pair[0]]
    steadying = (MIN_BASELINE * placement.span_m[frame]) ** 2
    relief = (apart_m * converging_m.conj()).real / (np.abs(converging_m) ** 2 + steadying)
    return (first_m if frame == pair[0] else second_m), relief.clip(-0.5, 0.5)
