"""Ground counts once, at one time: for the first visit that photographed it, scouting pictures aside.

Within a visit, animals are followed from frame to frame. Between visits they have had time to change places.
"""

from itertools import count

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

PAUSE_S = 180.0  # without any frame
RETURN_S = 600.0  # for which ground was out of sight, while the aircraft flew on
SLIVER_SWATHS, MAX_SLIVER_M = 0.25, 10.0  # what a second flight of the same lines adds, by its errors of position
SCOUTING_FACTOR = 2.0  # how much coarser than the survey's own frames a scouting picture is
SURVEY_QUANTILE = 0.25  # of the frames' resolutions: neither a few close-ups nor many overviews move it


def find_visits(footprints: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """Each frame's visit, numbered in order of time. Frames without a time go with the first."""
    timed = np.flatnonzero(np.isfinite(time_s))
    order = timed[np.argsort(time_s[timed], kind="stable")]
    visit = np.zeros(len(time_s), int)
    if not len(order):
        return visit
    times_s = time_s[order]
    paused, left_s = np.diff(times_s, prepend=times_s[0]) > PAUSE_S, _left_s(footprints[order], times_s)
    starts, began_s = np.zeros(len(order), bool), times_s[0]
    for frame in np.flatnonzero(paused | np.isfinite(left_s)).tolist():
        if paused[frame] or left_s[frame] >= began_s:
            starts[frame], began_s = True, times_s[frame]
    visit[order] = starts.cumsum()
    return visit


def _left_s(footprints: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """For each frame, when the ground at its middle last went out of sight for long; -inf if it never did."""
    left_s = np.full(len(times_s), -np.inf)
    if times_s[-1] - times_s[0] <= RETURN_S:
        return left_s
    middles = shapely.centroid(footprints)
    # A hovering aircraft's frames all show each other's ground, so one a minute stands for them.
    cells = shapely.bounds(middles)[:, :2] // (np.sqrt(shapely.area(footprints))[:, None].round() / 4 + 1e-9)
    kept = np.sort(np.unique(np.column_stack([times_s // 60, cells]), axis=0, return_index=True)[1])
    frame, shown_by = shapely.STRtree(footprints[kept]).query(middles, "within")
    own = np.arange(len(times_s))
    earlier = kept[shown_by] < frame
    frame, seen_s = np.append(frame[earlier], own), np.append(times_s[kept[shown_by[earlier]]], times_s)
    order = np.lexsort([seen_s, frame])
    frame, seen_s = frame[order], seen_s[order]
    away = np.flatnonzero((np.diff(frame) == 0) & (np.diff(seen_s) > RETURN_S))
    np.maximum.at(left_s, frame[away], seen_s[away])
    return left_s


def new_ground(footprints: np.ndarray, visit: np.ndarray) -> dict[int, BaseGeometry]:
    """What each visit adds to those before it."""
    added: dict[int, BaseGeometry] = {}
    for number in np.unique(visit).tolist():
        own, before = footprints[visit == number], np.array(list(added.values()), object)
        added[number] = flown = shapely.union_all(own)
        if len(before := before[shapely.intersects(before, flown)]):
            new = flown - shapely.union_all(before)
            half_m = min(SLIVER_SWATHS * np.sqrt(np.median(shapely.area(own))), MAX_SLIVER_M) / 2
            added[number] = new & new.buffer(-half_m).buffer(1.5 * half_m, join_style="mitre")
    return added


def scouting_m_per_px(m_per_px: np.ndarray) -> float:
    """The resolution beyond which a frame is far coarser than the survey's own. `m_per_px` is NaN where unknown."""
    if np.isnan(m_per_px).all():
        return np.inf
    return SCOUTING_FACTOR * float(np.nanquantile(m_per_px, SURVEY_QUANTILE, method="lower"))


def with_scouting_last(visit: np.ndarray, footprints: np.ndarray, m_per_px: np.ndarray) -> np.ndarray:
    """Frames far coarser than the survey's, whose ground a later visit shows finely, become visits after all others."""
    if not visit.any():
        return visit
    limit_m = scouting_m_per_px(m_per_px)
    coarse, fine = np.flatnonzero(m_per_px > limit_m), np.flatnonzero(m_per_px <= limit_m)
    above, below = shapely.STRtree(footprints[fine]).query(footprints[coarse], "intersects")
    scouting = np.zeros(len(visit), bool)
    scouting[coarse[above[visit[coarse[above]] < visit[fine[below]]]]] = True
    return np.unique(visit + scouting * (visit.max() + 1), return_inverse=True)[1]


def with_mosaics_apart(visit: np.ndarray, footprints: np.ndarray, mosaic: np.ndarray) -> np.ndarray:
    """A mosaic seldom says when it was flown, so one that shows its visit's ground again is taken for a later visit.

    Tiles of one mosaic, which share a sliver at most, stay together. `mosaic` is negative for other frames.
    """
    if mosaic.max(initial=-1) < 0:
        return visit
    visit, tree = visit.copy(), shapely.STRtree(footprints)
    for number in range(mosaic.max() + 1):
        own = mosaic == number
        ground = shapely.union_all(footprints[own])
        earlier = tree.query(ground, "intersects")
        earlier = earlier[mosaic[earlier] < number]
        for later in count(visit[own][0]):
            shared = ground & shapely.union_all(footprints[earlier[visit[earlier] == later]])
            if shared.buffer(-MAX_SLIVER_M / 2).is_empty:
                visit[own] = later
                break
    return visit
