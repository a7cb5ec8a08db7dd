"""Ties between two frames from the pattern of their sightings, for water, snow and frames without an overview."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from skycount_core.geometry import Floats, local_scale
from skycount_ground.geometry.placement.placement import HEADING_ERROR_RAD, Placement
from skycount_ground.geometry.plane import Flags, Indices, Points, as_xy, mapped
from skycount_ground.geometry.registration.consensus import fit_similarity, similarities
from skycount_ground.geometry.registration.ties import NO_TIES, Ties

PATTERN_SCORE = 0.3  # fainter sightings are too often missing from the other frame
MAX_SEEKERS = 320
MAX_SIGHTINGS = 1500
NEIGHBOURS = 4
MAX_MATCHES = 60
RIVALS = 3
MIN_TIES = 4
MIN_EVIDENCE = 13.0  # log odds against a chance alignment, beyond the two ties that any alignment gets
SEEN_AGAIN = 0.7
USUAL_LOG_ZOOM = 0.05
MAX_TURN_RAD, MAX_ZOOM, MAX_SHIFT_M = np.radians(35), 1.15, 10.0


@dataclass(frozen=True)
class Pattern:
    """A frame's sightings, in metres from the point under its camera."""

    centre_px: Floats
    points_m: Points
    length_m: Floats
    gaps_m: Floats  # (n, NEIGHBOURS), to the nearest others; the same from any heading
    tree: KDTree
    nadir_m: complex
    to_pixels: Floats
    size_px: Floats
    span_m: float


def find_pattern(placement: Placement, frame: int, size_px: Floats, xyxy_px: Floats) -> Pattern:
    """`xyxy_px` comes surest first."""
    boxes = xyxy_px[:MAX_SIGHTINGS]
    centre_px, to_ground, nadir_m = (
        (boxes[:, :2] + boxes[:, 2:]) / 2,
        placement.to_ground[frame],
        placement.nadir_m[frame],
    )
    points_m = mapped(to_ground, centre_px) - nadir_m
    length_m = np.maximum(1, np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T) * 0.8) * local_scale(to_ground, centre_px)
    tree = KDTree(as_xy(points_m))
    gaps_m = np.minimum(tree.query(tree.data, NEIGHBOURS + 1)[0][:, 1:], placement.span_m[frame])
    return Pattern(
        centre_px, points_m, length_m, gaps_m, tree, nadir_m, np.linalg.inv(to_ground), size_px, placement.span_m[frame]
    )


def match_patterns(first: Pattern, second: Pattern) -> Ties:
    """Headings may be some way off, or half a turn; the distance between the cameras must be about right."""
    baseline_m = first.nadir_m - second.nadir_m

    def plausible(factors: Points, shifts_m: Points) -> Flags:
        # `shifts_m` is where the first camera stands as the second sees it.
        bearing = np.abs(np.sin(np.angle(shifts_m * np.conj(baseline_m)))) * abs(baseline_m)
        return (
            (np.abs(factors.imag) < np.sin(MAX_TURN_RAD) * np.abs(factors))
            & (np.abs(factors) > 1 / MAX_ZOOM)
            & (np.abs(factors) < MAX_ZOOM)
            & (np.abs(np.abs(shifts_m) - abs(baseline_m)) < MAX_SHIFT_M + (MAX_ZOOM - 1) * abs(baseline_m))
            & (bearing < MAX_SHIFT_M + np.sin(MAX_TURN_RAD) * abs(baseline_m))
        )

    source, target = _likely_matches(first, second, abs(baseline_m))
    tolerance_m = 0.012 * second.span_m
    best, most = NO_TIES, MIN_EVIDENCE
    found = similarities(first.points_m[source], second.points_m[target], tolerance_m, plausible, 500)
    for factor, shift_m, _ in islice(found, RIVALS):
        in_first, in_second, evidence = _grow(first, second, factor, shift_m, tolerance_m)
        if evidence > most and len(in_first) >= MIN_TIES:
            best, most = (
                np.hstack([first.centre_px[in_first], second.centre_px[in_second]]).astype(np.float32),
                evidence,
            )
        if most > 2 * MIN_EVIDENCE:
            break
    return best


def _likely_matches(first: Pattern, second: Pattern, baseline_m: float) -> tuple[Indices, Indices]:
    """Sightings of like size with like gaps to their neighbours, the likest first."""
    # Only what is in reach of both cameras, whichever way they point.
    reach_m = baseline_m - 0.75 * second.span_m
    seekers = np.flatnonzero(np.abs(first.points_m) > reach_m)
    seekers = seekers[:: 1 + len(seekers) // MAX_SEEKERS]
    gaps_m = first.gaps_m[seekers].astype(np.float32)
    slack_m = 0.2 * first.length_m[seekers, None].astype(np.float32) + 0.03 * gaps_m
    cost = np.minimum(1, np.abs(np.log(first.length_m[seekers, None]) - np.log(second.length_m)) / 0.3)
    others_m = np.ascontiguousarray(second.gaps_m.T, np.float32)[:, None]
    for rank in range(NEIGHBOURS):
        # A neighbour that moved or was missed shifts the ranks, so a gap may match the next one too.
        nearest_m = np.abs(gaps_m[:, rank, None] - others_m[max(0, rank - 1) : rank + 2]).min(0)
        cost += np.minimum(1, nearest_m / slack_m[:, rank, None])
    kept = min(MAX_MATCHES, cost.size)
    best = np.argpartition(cost.ravel(), kept - 1)[:kept] if kept else np.empty(0, np.intp)
    rows, columns = np.divmod(best[np.argsort(cost.ravel()[best], kind="stable")], cost.shape[1])
    return seekers[rows], columns


def _grow(
    first: Pattern, second: Pattern, factor: complex, shift_m: complex, tolerance_m: float
) -> tuple[Indices, Indices, float]:
    """Every sighting that an alignment pairs off, and the log odds of the alignment against chance."""
    for refit in (True, False):
        expected_m = factor * first.points_m + shift_m
        distance_m, near = second.tree.query(as_xy(expected_m))
        close = np.flatnonzero(distance_m < tolerance_m)
        close = close[np.argsort(distance_m[close], kind="stable")]
        close = np.sort(close[np.unique(near[close], return_index=True)[1]])
        if len(close) < MIN_TIES:
            return close, near[close], 0.0
        if refit:
            factor, shift_m = fit_similarity(first.points_m[close], second.points_m[near[close]])
    pixels = as_xy(mapped(second.to_pixels, as_xy(expected_m + second.nadir_m)))
    shown = ((pixels > 0) & (pixels < second.size_px)).all(1).sum()
    crowd_per_m2 = (NEIGHBOURS - 1) / (np.pi * (second.gaps_m[near[close], -1] + second.length_m[near[close]]) ** 2)
    spread_m = np.array([[0.12], [0.25], [0.5]]) * tolerance_m
    per_m2 = np.exp(-((distance_m[close] / spread_m) ** 2) / 2) / (2 * np.pi * spread_m**2)
    odds = np.log(1 - SEEN_AGAIN + SEEN_AGAIN * per_m2 / crowd_per_m2).sum(1).max()
    evidence = odds * (1 - 2 / len(close)) + max(0, shown - len(close)) * np.log(1 - SEEN_AGAIN)
    surprise = (np.log(abs(factor)) / USUAL_LOG_ZOOM) ** 2 + (factor.imag / abs(factor) / HEADING_ERROR_RAD) ** 2
    return close, near[close], float(evidence - surprise / 2)
