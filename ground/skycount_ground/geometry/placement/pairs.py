"""Which frames to register: a few pairs for each frame, however much the frames overlap."""

from collections.abc import Mapping
from itertools import combinations, pairwise

import numpy as np
import shapely
from scipy.spatial import KDTree

from skycount_core.geometry import Floats, transform_points
from skycount_ground.geometry.placement.placement import Pair, Placement
from skycount_ground.geometry.plane import Indices, Points, as_xy, mapped
from skycount_ground.geometry.registration.ties import Ties
from skycount_ground.geometry.tags import Tags

KEY_STEP = 0.15  # of a span: frames nearer than this to the one before add nothing across lines
NEIGHBOURS = 32
MAX_PASSES = 4
MIN_OVERLAP = 0.05
NEAR_A_BREAK = 16
FEW_FRAMES = 20  # so few that every pair can be tried
DATUMS_APART_M = 1e9


def consecutive(tags: Tags, frames: Indices) -> set[Pair]:
    return {(a, b) for a, b in pairwise(frames.tolist()) if tags.flight[a] == tags.flight[b]}


def bridging(tags: Tags, frames: Indices, ties: Mapping[Pair, Ties]) -> set[Pair]:
    """Pairs that step over a frame which could not be registered to a neighbour, such as a blurred one."""
    order = frames.tolist()
    return {
        (a, c)
        for a, b, c in zip(order, order[1:], order[2:], strict=False)
        if tags.flight[a] == tags.flight[c] and not (len(ties.get((a, b), ())) and len(ties.get((b, c), ())))
    }


def abreast(tags: Tags, placement: Placement, frames: Indices) -> set[Pair]:
    """Each frame with the nearest frame of each other pass that it overlaps."""
    centres_m = frame_centres_m(tags, placement)
    keys = _key_frames(placement, centres_m, frames)
    if len(keys) < 3:
        return set()
    spots = search_spots(centres_m[keys], placement.datum[keys])
    distances, near = KDTree(spots).query(spots, min(NEIGHBOURS, len(keys)))
    closest = np.ones(near.shape, bool)
    for step in (-1, 1):
        beside = (near + step).clip(0, len(keys) - 1)
        other_flight = tags.flight[keys[beside]] != tags.flight[keys[near]]
        closest &= other_flight | (distances <= np.linalg.norm(spots[beside] - spots[:, None], axis=2) + 1e-6)
    closest &= (near != np.arange(len(keys))[:, None]) & (distances < 1.5 * placement.span_m[keys, None])
    rows, columns = np.nonzero(closest & (closest.cumsum(1) <= MAX_PASSES))
    found = np.sort([keys[rows], keys[near[rows, columns]]], 0)
    return overlapping(tags, placement, set(zip(*found.tolist(), strict=True)))


def across_breaks(tags: Tags, placement: Placement, frames: Indices) -> set[Pair]:
    """Pairs that may join datums. Where the chain of frames broke, the flight went on near to where it left off."""
    datum, centres_m = placement.datum, frame_centres_m(tags, placement)
    if len(frames) <= FEW_FRAMES:
        return {(a, b) for a, b in combinations(frames.tolist(), 2) if datum[a] != datum[b]}
    tied = frames[np.bincount(placement.component)[placement.component[frames]] > 1]
    breaks = [(a, b) for a, b in pairwise(tied.tolist()) if datum[a] != datum[b]]
    if not breaks:
        return set()
    keys, spots = _key_frames(placement, centres_m, tied), search_spots(centres_m, datum)
    tree, found = KDTree(spots[keys]), set()
    for a, b in breaks:
        for end, other_end in ((a, b), (b, a)):
            near = keys[tree.query(spots[end], np.arange(1, min(NEAR_A_BREAK, len(keys)) + 1))[1]].tolist()
            found |= {(min(key, other_end), max(key, other_end)) for key in near if datum[key] == datum[end]}
    return found


def overlapping(tags: Tags, placement: Placement, pairs: set[Pair]) -> set[Pair]:
    """Leaves out the pairs that are known to lie apart."""
    first, second = np.array(sorted(pairs), np.intp).reshape(-1, 2).T
    outlines = shapely.polygons(transform_points(placement.to_ground[:, None], tags.corners_px))
    shared_m2 = shapely.area(shapely.intersection(outlines[first], outlines[second]))
    enough = shared_m2 > MIN_OVERLAP * np.minimum(placement.span_m[first], placement.span_m[second]) ** 2
    kept = enough | (placement.datum[first] != placement.datum[second])
    return set(zip(first[kept].tolist(), second[kept].tolist(), strict=True))


def frame_centres_m(tags: Tags, placement: Placement) -> Points:
    return mapped(placement.to_ground[:, None], tags.corners_px).mean(1)


def search_spots(points_m: Points, datum: Indices) -> Floats:
    """Coordinates for a k-d tree in which nothing is near a point of another datum."""
    return np.column_stack([as_xy(points_m), datum * DATUMS_APART_M])


def _key_frames(placement: Placement, centres_m: Points, frames: Indices) -> Indices:
    keys: list[int] = []
    for frame in frames.tolist():
        if (
            not keys
            or placement.component[frame] != placement.component[keys[-1]]
            or abs(centres_m[frame] - centres_m[keys[-1]]) > KEY_STEP * placement.span_m[frame]
        ):
            keys.append(frame)
    return np.array(keys, np.intp)
