"""Lines whose heading is tagged half a turn out, told by their sightings alone where nothing could be tied."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from skycount_core.geometry import transform_points
from skycount_ground.geometry.placement.first_guess import flight_lines, tagged_turn
from skycount_ground.geometry.placement.patterns import PATTERN_SCORE, SEEN_AGAIN
from skycount_ground.geometry.placement.placement import Placement
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.plane import Points, as_xy, mapped, sum_by
from skycount_ground.geometry.tags import Tags

MIN_EVIDENCE = 3.0  # log odds: about one line in twenty is tagged so
ERROR_M, ERROR_PER_BASELINE = 2.0, 0.12


def turn_mistagged_lines(tags: Tags, placement: Placement, sightings: Sightings) -> Tags | None:
    """The tags with those lines turned round, or None if there are none.

    With the right heading, what one frame shows in its overlap with the next turns up there too.
    """
    line = flight_lines(tags)
    unsettled = (sum_by(line, placement.measured, len(tags)) == 0)[line] & placement.placed
    slices, centre_px, sure = sightings.slices(len(tags)), sightings.centre_px, sightings.belief >= PATTERN_SCORE
    evidence = np.zeros(len(tags))
    for frame in np.flatnonzero(unsettled[:-1] & unsettled[1:] & (np.diff(line) == 0)).tolist():
        first_m, second_m = (
            mapped(placement.to_ground[one], centre_px[slices[one]][sure[slices[one]]]) - placement.nadir_m[one]
            for one in (frame, frame + 1)
        )
        baseline_m = placement.nadir_m[frame] - placement.nadir_m[frame + 1]
        error_m = float(np.hypot(ERROR_M, ERROR_PER_BASELINE * abs(baseline_m)))
        for sign in (1, -1):
            # Turning both frames about their cameras is the same as reversing the step between them.
            support = _support(tags, placement, frame + 1, first_m + sign * baseline_m, second_m, error_m)
            support += _support(tags, placement, frame, second_m - sign * baseline_m, first_m, error_m)
            evidence[line[frame]] -= sign * support / 2
    turned = evidence[line] > MIN_EVIDENCE
    return (
        replace(tags, turn_rad=np.where(turned, np.angle(-tagged_turn(tags)), tags.turn_rad)) if turned.any() else None
    )


def _support(tags: Tags, placement: Placement, frame: int, expected_m: Points, seen_m: Points, error_m: float) -> float:
    """Log odds, against chance, of the frame's sightings lying as near as they do to where they are expected."""
    pixels = transform_points(np.linalg.inv(placement.to_ground[frame]), as_xy(expected_m + placement.nadir_m[frame]))
    expected_m = expected_m[((pixels > 0) & (pixels < tags.size_px[frame])).all(1)]
    distance_m = KDTree(as_xy(seen_m)).query(as_xy(expected_m))[0]
    per_m2 = np.exp(-((distance_m / error_m) ** 2) / 2) / (2 * np.pi * error_m**2)
    chance_per_m2 = (len(seen_m) + 1) / placement.span_m[frame] ** 2
    return float(np.log(1 - SEEN_AGAIN + SEEN_AGAIN * np.maximum(per_m2 / chance_per_m2, distance_m < error_m)).sum())
