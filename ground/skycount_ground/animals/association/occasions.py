"""Detection occasions: the other frames that show each sighting's spot, and whether a model looked at it there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from skycount_core.geometry import Floats, transform_points
from skycount_ground.animals.association.motion import Motion
from skycount_ground.geometry.placement.pairs import frame_centres_m, search_spots
from skycount_ground.geometry.placement.placement import Placement
from skycount_ground.geometry.placement.sightings import Sightings, Spots
from skycount_ground.geometry.plane import Flags, Indices, Points, as_xy, mapped, members
from skycount_ground.geometry.tags import Tags

MAX_OCCASIONS = 10  # each way; beyond these, more misses say nothing new
FRAMES_PER_BATCH = 32
REACH_LENGTHS = 3.0  # a frame this near to a sighting may show the animal after it has moved
REACH_ERRORS = 3.0
SURE_SCORE = 0.5


@dataclass(frozen=True)
class Occasions:
    """(sightings, MAX_OCCASIONS), nearest in the order flown first."""

    frame: NDArray[np.int32]  # -1 where there are no more
    chance: NDArray[np.float32]  # that the animal would have been found there

    def up_to(self, sightings: Indices, frames: Indices) -> Floats:
        """For later occasions: how many came before these frames."""
        return (self.chance[sightings] * (self.frame[sightings] < frames[:, None])).sum(1, dtype=float)


def find_occasions(
    tags: Tags, placement: Placement, sightings: Sightings, spots: Spots, motion: Motion, windows: Sequence[Floats]
) -> tuple[Occasions, Occasions]:
    """The earlier and the later ones. `windows` holds each frame's: rows of xyxy, whether verified, and score."""
    shape = (len(sightings), MAX_OCCASIONS)
    earlier, later = (Occasions(np.full(shape, -1, np.int32), np.zeros(shape, np.float32)) for _ in range(2))
    centres_m, corners_m = frame_centres_m(tags, placement), mapped(placement.to_ground[:, None], tags.corners_px)
    radius_m = np.abs(corners_m - centres_m[:, None]).max(1)
    sides = _sides(corners_m)
    places = search_spots(centres_m, placement.datum)
    tree = KDTree(places)
    for frame, own in enumerate(sightings.slices(len(tags))):
        if own.stop > own.start:
            near = np.sort(tree.query_ball_point(places[frame], 3 * radius_m[frame]))
            near = near[np.abs(centres_m[near] - centres_m[frame]) < 1.1 * (radius_m[near] + radius_m[frame])]
            for occasions, others in ((earlier, near[near < frame][::-1]), (later, near[near > frame])):
                _record(occasions, placement, sides, spots, motion, np.arange(own.start, own.stop), frame, others)
    for occasions in (earlier, later):
        _discount_unseen(occasions, tags, placement, sightings, spots, motion, windows)
    return earlier, later


def _sides(corners_m: Points) -> tuple[Points, Floats]:
    """Each side of each footprint as `Re(normal * point) - offset`, the distance inside it."""
    along = np.roll(corners_m, -1, 1) - corners_m
    normals = 1j * along.conj() / np.abs(along)
    return normals, (normals * corners_m).real


def _record(
    occasions: Occasions,
    placement: Placement,
    sides: tuple[Points, Floats],
    spots: Spots,
    motion: Motion,
    own: Indices,
    frame: int,
    others: Indices,
) -> None:
    filled = np.zeros(len(own), int)
    for start in range(0, len(others), FRAMES_PER_BATCH):
        batch = others[start : start + FRAMES_PER_BATCH]
        seen_m = _as_seen(spots, motion, placement, own[:, None], batch)
        inside_m = ((sides[0][batch].T[:, None] * seen_m).real - sides[1][batch].T[:, None]).min(0)
        length_m = spots.length_m[own, None]
        loose = placement.component[batch] != placement.component[frame]
        error_m = length_m / 4 + 1.5 * loose * spots.pose_error_m[own, None]
        near = inside_m > -(REACH_LENGTHS * length_m + REACH_ERRORS * error_m)
        slots = near.cumsum(1) + filled[:, None] - 1
        rows, columns = np.nonzero(near & (slots < MAX_OCCASIONS))
        occasions.frame[own[rows], slots[rows, columns]] = batch[columns]
        occasions.chance[own[rows], slots[rows, columns]] = (0.4 + inside_m / error_m / 4)[rows, columns].clip(0, 1)
        filled = slots[:, -1] + 1
        own, filled = own[filled < MAX_OCCASIONS], filled[filled < MAX_OCCASIONS]
        if not len(own):
            break


def _as_seen(spots: Spots, motion: Motion, placement: Placement, sightings: Indices, frames: Indices | int) -> Points:
    """Where other frames' cameras would project the animals onto the plane."""
    nadir_m, position_m = placement.nadir_m[frames], spots.position_m[sightings] + motion.shift_m(sightings, frames)
    return nadir_m + (position_m - nadir_m) / (1 - spots.relief[sightings])


def occasions_by_frame(occasions: Occasions, frames: int) -> list[Indices]:
    """For each frame, the flat indices of the occasions at it."""
    used = np.flatnonzero(occasions.frame >= 0)
    return [used[group] for group in members(occasions.frame.ravel()[used], frames)]


def in_windows(points_px: Floats, windows: Floats) -> Flags:
    """(points, windows), for one frame's windows."""
    (x, y), (left, top, right, bottom) = points_px.T[..., None], windows.T[:4]
    return (x >= left) & (x < right) & (y >= top) & (y < bottom)


def screened_scores(sightings: Sightings, windows: Sequence[Floats]) -> Floats:
    """The score of the best window that holds each sighting."""
    scores, centres_px = np.zeros(len(sightings)), sightings.centre_px
    for own, rows in zip(sightings.slices(len(windows)), windows, strict=True):
        *_, score = rows.T
        scores[own] = (score * in_windows(centres_px[own], rows)).max(1, initial=0)
    return scores


def _discount_unseen(
    occasions: Occasions,
    tags: Tags,
    placement: Placement,
    sightings: Sightings,
    spots: Spots,
    motion: Motion,
    windows: Sequence[Floats],
) -> None:
    """A spot in a window that was never verified was not looked at. One in no window was passed over by the screener.

    That counts as far as the screener can be relied on in this survey, which at a new site may be little.
    It does not count in another pass, by when the animal may have left.
    """
    to_pixels, chance, frame_of = np.linalg.inv(placement.to_ground), occasions.chance.ravel(), sightings.frame
    in_window, verified, same_pass = np.zeros((3, len(chance)), bool)
    for frame, at_frame in enumerate(occasions_by_frame(occasions, len(windows))):
        at_frame = at_frame[chance[at_frame] > 0]
        if len(at_frame):
            seen_m = _as_seen(spots, motion, placement, at_frame // MAX_OCCASIONS, frame)
            seen_px = tags.lenses.distorted(frame, transform_points(to_pixels[frame], as_xy(seen_m)))
            inside = in_windows(seen_px, windows[frame])
            *_, is_verified, _ = windows[frame].T
            in_window[at_frame], verified[at_frame] = inside.any(1), inside[:, is_verified > 0].any(1)
            same_pass[at_frame] = tags.same_pass(frame_of[at_frame // MAX_OCCASIONS], frame)
    telling = same_pass & (chance == 1)  # well inside the frame
    sure = telling & np.repeat(sightings.score >= SURE_SCORE, MAX_OCCASIONS)
    recall = chance[sure & in_window].sum() / (chance[sure].sum() + 1)
    chance[~verified] *= (telling & ~in_window)[~verified] * recall**2
