"""Ties between two frames, found in their overviews.

Matched features only propose an alignment, since look-alike ground matches too. It is accepted when the
rest of the overlap that it implies looks the same in both pictures.
"""

from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from skycount_core.geometry import Floats, local_scale, transform_points
from skycount_ground.geometry.plane import Flags, Points, as_points, as_xy, mapped
from skycount_ground.geometry.registration.consensus import similarities
from skycount_ground.geometry.registration.features import PATCH_PX, Features, cells_of, inside

Ties = NDArray[np.float32]  # (n, 4): one spot's x and y in the first frame, and in the second
NO_TIES: Ties = np.empty((0, 4), np.float32)

MAX_MATCHES = 200
TOLERANCE_PX, EXACT_PX = 6.0, 1.0  # of a matched feature, and of a tracked one
MAX_ZOOM = 2.5
RIVALS = 3
MAX_REFITS = 3
MIN_LIKENESS = 0.7  # the correlation of two patches that show one spot
MIN_TIES = 12
# Most of a small overlap must agree. Of a large one, an ample part will do: trees and waves may spoil the rest.
AGREEING_CELLS, AGREEING_SHARE, AMPLE_CELLS = 10, 0.4, 50
FULL_SHARE = 0.8
MAX_RELIEF = 0.4  # the height of a tree top over the ground, as a share of the camera's height over the tree top

_PATCH_OFFSETS = np.mgrid[-6:7:2, -6:7:2].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True)
class _Tracks:
    """Spots followed from the first picture into the second."""

    starts: Floats
    ends: Floats
    cells: int  # that have one
    overlap_cells: int
    onward: Floats  # the homography that they bear out


def register(first: Features, second: Features) -> Ties:
    """Spots that both frames show, in full-size pixels and spread over their overlap; none if there is no overlap."""
    if min(len(first.strongest), len(second.strongest)) < MIN_TIES:
        return NO_TIES
    source, target = _matches(first, second)
    best, most_cells = NO_TIES, MIN_TIES - 1
    for factor, shift, _ in islice(similarities(source, target, TOLERANCE_PX, _similar_scale, 400), RIVALS):
        onward = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]])
        tracks = _grow(first, second, onward, source, target)
        enough = min(AMPLE_CELLS, AGREEING_CELLS + AGREEING_SHARE * tracks.overlap_cells)
        if tracks.cells > most_cells and tracks.cells >= enough:
            in_first = transform_points(np.linalg.inv(first.from_frame), tracks.starts)
            in_second = transform_points(np.linalg.inv(second.from_frame), tracks.ends)
            best, most_cells = np.hstack([in_first, in_second]).astype(np.float32), tracks.cells
        if most_cells >= AMPLE_CELLS / 2:
            break
    return best


def _similar_scale(factors: Points | Floats, _shifts: Points | None = None) -> Flags:
    return (np.abs(factors) > 1 / MAX_ZOOM) & (np.abs(factors) < MAX_ZOOM)


def _matches(first: Features, second: Features) -> tuple[Points, Points]:
    """The most distinctive first."""
    distances, nearest = cv2.batchDistance(
        first.descriptors, second.descriptors, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    ratio = (distances[:, 0] + 1) / (distances[:, 1] + 1)
    order = np.argsort(ratio, kind="stable")
    order = order[np.sort(np.unique(nearest[order, 0], return_index=True)[1])][:MAX_MATCHES]
    return first.points[order], second.points[nearest[order, 0]]


def _grow(first: Features, second: Features, onward: Floats, source: Points, target: Points) -> _Tracks:
    """On a slope, or with an untold tilt, a similarity holds only in part of the overlap. A homography spreads it."""
    tracks = _follow(first, second, onward, source, target)
    for _ in range(MAX_REFITS):
        if not MIN_TIES <= tracks.cells < FULL_SHARE * tracks.overlap_cells:
            break
        wider = _follow(first, second, tracks.onward, source, target)
        if wider.cells < 1.1 * tracks.cells:
            break
        tracks = wider
    return tracks


def _follow(first: Features, second: Features, onward: Floats, source: Points, target: Points) -> _Tracks:
    """`onward` roughly maps the first picture onto the second."""
    corners = first.points[first.strongest]
    corners = corners[inside(mapped(onward, as_xy(corners)), second.from_frame, second.size_px)]
    nothing = _Tracks(np.empty((0, 2)), np.empty((0, 2)), 0, len(corners), onward)
    if len(corners) < MIN_TIES:
        return nothing
    # What stands above the ground is displaced along the line between the cameras, too far to track from scratch.
    back = np.linalg.inv(onward)
    guesses = mapped(back, as_xy(target))
    baseline = complex(mapped(back, [second.nadir.real, second.nadir.imag])) - first.nadir
    raised = _is_parallax(guesses - source, baseline, TOLERANCE_PX) & (np.abs(guesses - source) > TOLERANCE_PX)
    starts = as_xy(np.concatenate([corners, source[raised]])).astype(np.float32)
    guessed = as_xy(np.concatenate([corners, guesses[raised]])).astype(np.float32)

    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpPerspective(second.picture, onward, first.picture.shape[::-1], flags=flags, borderValue=(128,))
    ends, tracked, _ = cv2.calcOpticalFlowPyrLK(
        first.picture,
        aligned,
        starts,
        guessed,
        winSize=(PATCH_PX, PATCH_PX),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    good = (tracked[:, 0] > 0) & ((_patches(first.picture, starts) * _patches(aligned, ends)).sum(1) > MIN_LIKENESS)
    if good.sum() < MIN_TIES:
        return nothing

    # On smooth ground a tracker finds some like patch near anywhere, but such finds agree on no geometry.
    starts, ends = starts[good], ends[good]
    rest = cv2.findHomography(starts, ends, cv2.RANSAC, EXACT_PX, maxIters=100)[0]
    if rest is None or not _similar_scale(local_scale(rest, starts)).all():
        return nothing
    off_plane = as_points(ends) - mapped(rest, starts)
    good = (np.abs(off_plane) < 1.5 * EXACT_PX) | _is_parallax(off_plane, baseline, EXACT_PX)
    cells = len(np.unique(cells_of(as_points(starts[good]))))
    return _Tracks(starts[good].astype(float), transform_points(onward, ends[good]), cells, len(corners), onward @ rest)


def _is_parallax(displacement: Points, baseline: complex, tolerance_px: float) -> Flags:
    along = displacement * np.exp(-1j * np.angle(baseline))
    return (np.abs(along.imag) < tolerance_px) & (np.abs(along.real) < MAX_RELIEF * abs(baseline))


def _patches(picture: NDArray, centres: NDArray) -> NDArray[np.float32]:
    """Samples around each centre, with mean 0 and length 1."""
    spots = (centres[:, None] + _PATCH_OFFSETS).astype(np.float32)
    samples = cv2.remap(picture, spots[..., 0], spots[..., 1], cv2.INTER_LINEAR).astype(np.float32)
    samples -= samples.mean(1, keepdims=True)
    return samples / (np.linalg.norm(samples, axis=1, keepdims=True) + 1)
