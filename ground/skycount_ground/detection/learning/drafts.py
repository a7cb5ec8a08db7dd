"""Quick answers for a person who is marking: which windows to show, and which marks to propose in them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skycount_core import pictures
from skycount_core.overlap import overlapped
from skycount_core.pictures import Pixels
from skycount_ground.detection.learning.accuracy import Accuracy
from skycount_ground.detection.learning.courses import check_course, read_lessons
from skycount_ground.detection.learning.features import base_verifier, shipped_gate
from skycount_ground.detection.learning.heat_maps import peaks
from skycount_ground.detection.learning.lessons import Lengths, Lesson, Mark, length_of, typical_length_px
from skycount_ground.detection.learning.new_species import QUICK, THRESHOLD, SpeciesHead, learn_species
from skycount_ground.detection.learning.scenes import Points

MIN_DRAFT_MARKS = 3
GLANCE_LENGTH_PX = 12  # of an animal, as the gate is shown it


@dataclass(frozen=True)
class Draft:
    """A rough head, fitted in a few seconds. It takes small pictures at the first lesson's scale."""

    species: list[str]
    zoom: float
    head: SpeciesHead

    @property
    def accuracy(self) -> Accuracy:
        return self.head.accuracy

    def propose(self, pixels: Pixels) -> list[Mark]:
        [(points, chances, species)] = self._finds([pixels])
        rows = chances >= THRESHOLD
        inside = np.minimum(points[rows], pixels.shape[1::-1]).round(1).tolist()
        return [Mark(x, y, self.species[kind]) for (x, y), kind in zip(inside, species[rows], strict=True)]

    def informativeness(self, windows: Sequence[Pixels]) -> list[float]:
        """The number of mistakes to be expected in each, if its finds were drawn by their chances."""
        return [float(np.sum(2 * chances * (1 - chances))) for _, chances, _ in self._finds(windows)]

    def _finds(self, windows: Sequence[Pixels]) -> Iterator[tuple[Points, NDArray[np.float64], NDArray[np.intp]]]:
        network = base_verifier()

        def find(pixels: Pixels) -> tuple[Points, NDArray[np.float64], NDArray[np.intp]]:
            [maps] = network([pictures.resize(pixels, self.zoom)])
            points, scores, species = peaks(maps, self.head.head, self.head.lengths_px.min())
            return points / self.zoom, self.head.scores(scores, species), species

        return overlapped(find, windows, network.workers)


def draft(lessons: Iterable[Lesson], length_px: Lengths) -> Draft:
    course, _, zoom = read_lessons(lessons, length_px, None)
    check_course(course, (), MIN_DRAFT_MARKS)
    lengths_px = np.array([zoom * length_of(length_px, name) for name in course.species])
    outputs = np.arange(len(lengths_px))
    head = learn_species(base_verifier(), course.scenes, outputs, lengths_px, course.marks.total(), QUICK)
    return Draft(course.species, zoom, head)


def varied(windows: Sequence[Pixels], length_px: Lengths, count: int) -> list[int]:
    """Which windows to mark first. Each is unlike those before it, and those that stir the shipped gate go sooner."""
    if not windows:
        return []
    network, zoom = shipped_gate(), GLANCE_LENGTH_PX / typical_length_px(length_px)

    def glance(pixels: Pixels) -> tuple[NDArray[np.float32], float]:
        [maps] = network([pictures.resize(pixels, zoom)])
        features = maps.at(maps.centres_px)
        return np.hstack([features.mean(0), features.max(0)]), float(maps.outputs["heat"].max())

    described, heats = zip(*overlapped(glance, windows, network.workers), strict=True)
    looks = (described - np.mean(described, 0)) / (np.std(described, 0) + 1e-6)
    appeal = 1 + np.argsort(np.argsort(heats)) / len(windows)
    chosen, gaps = [], np.full(len(windows), 1e9)
    for _ in range(min(count, len(windows))):
        chosen.append(int(np.argmax(gaps * appeal)))
        gaps = np.minimum(gaps, np.linalg.norm(looks - looks[chosen[-1]], axis=1))
        gaps[chosen] = -1
    return chosen
