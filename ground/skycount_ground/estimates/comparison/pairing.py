"""Which of a person's animals are the machine's."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from skycount_core.geometry import Floats
from skycount_ground.animals.association.matching import best_matching
from skycount_ground.geometry.effort.frames import Frames
from skycount_ground.geometry.plane import Flags, Indices

REACH_LENGTHS = 0.6  # a point may be anywhere on its animal
UNPLACED_APART_M, UNPLACED_M_PER_PX = 1e7, 0.04
OTHER_FRAME, OTHER_SPECIES, UNCOUNTED = 0.5, 0.5, 0.5  # each multiplies a pair's worth


@dataclass(frozen=True)
class Views:
    """A row for each point or sighting."""

    animal: Indices
    frame: Indices
    centre_px: Floats
    length_px: Floats
    species: np.ndarray

    def on_ground(self, frames: Frames) -> tuple[Floats, Floats]:
        """Positions and lengths in metres. Each frame that is not placed lies by itself, far from all others."""
        ends_px, placed = self.centre_px + self.length_px[:, None] * [1, 0], frames.placed[self.frame, None]
        far_m = UNPLACED_APART_M * (1 + self.frame[:, None])
        middles_m, ends_m = (
            np.where(placed, frames.on_ground(self.frame, pixels), far_m + UNPLACED_M_PER_PX * pixels)
            for pixels in (self.centre_px, ends_px)
        )
        return middles_m, np.linalg.norm(ends_m - middles_m, axis=1)


def pair_animals(frames: Frames, person: Views, machine: Views, counted: Flags) -> dict[int, int]:
    """For each of the person's animals that has one, the machine's. `counted` is by sighting."""
    if not len(person.animal) or not len(machine.animal):
        return {}
    (points_m, own_length_m), (sightings_m, length_m) = person.on_ground(frames), machine.on_ground(frames)
    reach_m = REACH_LENGTHS * np.maximum(length_m, np.median(own_length_m))
    near = KDTree(points_m).query_ball_point(sightings_m, reach_m)
    sighting = np.repeat(np.arange(len(near)), list(map(len, near)))
    point = np.array([one for points in near for one in points], np.intp)
    worth = 1.1 - np.linalg.norm(points_m[point] - sightings_m[sighting], axis=1) / reach_m[sighting]
    worth *= np.where(person.frame[point] == machine.frame[sighting], 1, OTHER_FRAME)
    worth *= np.where(person.species[point] == machine.species[sighting], 1, OTHER_SPECIES)
    worth *= np.where(counted[sighting], 1, UNCOUNTED)
    width = int(machine.animal.max()) + 1
    pairs, pair = np.unique(
        person.animal[point].astype(np.int64) * width + machine.animal[sighting], return_inverse=True
    )
    gains = np.zeros(len(pairs))
    np.maximum.at(gains, pair, worth)
    rows, columns = np.divmod(pairs, width)
    chosen = best_matching(rows, columns, 4 * gains)
    return dict(zip(rows[chosen].tolist(), columns[chosen].tolist(), strict=True))
