"""Lessons cut into scenes of bounded size and number, which are dealt into folds for cross-validation."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from skycount_core import pictures
from skycount_core.frames import Band, Rect
from skycount_core.pictures import Pixels
from skycount_core.tiling import crop, tile_cores
from skycount_ground.detection.learning.lessons import MAX_SPECIES, LearningError, Lesson

FOLDS = 4
CORE_PX, MARGIN_PX = 512, 48  # at the working scale
KEPT_PIXELS = 60e6  # past that, scenes are sampled
MAX_HELD_TOGETHER = 1 / 3  # of the marks; a source with more is split between folds

Points = NDArray[np.floating]  # (n, 2)


@dataclass(frozen=True, eq=False)
class Scene:
    """It answers for its core alone; the rest is context. Positions are in its own pixels."""

    pixels: Pixels
    zoom: float  # to the working scale; never under 1, since finer pictures are reduced
    core: Rect
    marks: Points
    species: NDArray[np.intp]
    rejected: Points
    searched: NDArray[np.float64]  # (n, 4)
    source: str
    weight: float = 1.0  # how many scenes like it it stands for
    fold: int = 0

    @property
    def own_marks(self) -> NDArray[np.bool_]:
        return self.in_core(self.marks)

    @property
    def working_pixels(self) -> float:
        return self.pixels[..., 0].size * self.zoom**2

    @property
    def searched_in_core(self) -> NDArray[np.float64]:
        rects = self.searched.clip(self.core[:2] * 2, self.core[2:] * 2)
        return rects[np.all(rects[:, 2:] > rects[:, :2], 1)]

    def in_core(self, points: Points) -> NDArray[np.bool_]:
        return _inside(points, np.array([self.core]))

    def is_searched(self, points: Points) -> NDArray[np.bool_]:
        return _inside(points, self.searched_in_core)

    def part(self, core: Rect) -> "Scene | None":
        """Cropped to what is known of this core, and its context. None if nothing is known of it."""
        part, margin = replace(self, core=core), MARGIN_PX / self.zoom
        spots = np.vstack([self.marks, self.rejected])
        known = np.vstack([spots[part.in_core(spots)], part.searched_in_core.reshape(-1, 2)])
        if not len(known):
            return None
        shown = np.hstack([known.min(0) - margin, known.max(0) + margin]).clip(0, self.pixels.shape[1::-1] * 2)
        left, top, right, bottom = shown.round().astype(int).tolist()
        marks, rejected = (_inside(points, shown[None]) for points in (self.marks, self.rejected))
        return replace(
            self,
            pixels=crop(self.pixels, (left, top, right, bottom)).copy(),
            core=(core[0] - left, core[1] - top, core[2] - left, core[3] - top),
            marks=self.marks[marks] - (left, top),
            species=self.species[marks],
            rejected=self.rejected[rejected] - (left, top),
            searched=part.searched_in_core - (left, top, left, top),
        )

    def at(self, factor: float) -> "Scene":
        """For a working scale `factor` times this one."""
        if (zoom := self.zoom * factor) >= 1:
            return replace(self, zoom=zoom)
        pixels = pictures.resize(self.pixels, zoom)
        by = np.divide(pixels.shape[1::-1], self.pixels.shape[1::-1])
        x1, y1, x2, y2 = (np.tile(by, 2) * self.core).round().astype(int).tolist()
        spots = {"marks": self.marks * by, "rejected": self.rejected * by, "searched": self.searched * np.tile(by, 2)}
        return replace(self, pixels=pixels, zoom=1.0, core=(x1, y1, x2, y2), **spots)  # type: ignore[arg-type]


@dataclass
class Course:
    """All the lessons, as scenes."""

    scenes: list[Scene] = field(default_factory=list)
    species: list[str] = field(default_factory=list)  # a scene's `species` are places in this list
    marks: Counter[str] = field(default_factory=Counter)
    rejected: int = 0
    sources: set[str] = field(default_factory=set)
    band: Band = Band.VISIBLE


def gather(lessons: Iterable[Lesson], zoom_of: Callable[[Lesson], float]) -> Course:
    """Only one lesson is held whole at a time. Names that differ only in letter case are one species."""
    course, places, rng = Course(), dict[str, int](), np.random.default_rng(0)
    held_pixels = 0.0
    for number, lesson in enumerate(lessons):
        lesson.check()
        if number and lesson.band != course.band:
            raise LearningError(f"the pictures mix {course.band.value} and {lesson.band.value}; teach each band apart")
        for mark in lesson.marks:
            if places.setdefault(mark.species.casefold(), len(places)) == len(course.species):
                course.species.append(mark.species)
        if len(places) > MAX_SPECIES:
            raise LearningError(f"the marks name over {MAX_SPECIES} species, which is the most that a model may learn")
        species = [places[mark.species.casefold()] for mark in lesson.marks]
        whole = _whole(lesson, species, lesson.source or f"#{number}").at(zoom_of(lesson))
        height, width = whole.pixels.shape[:2]
        cores = tile_cores(width, height, max(32, round(CORE_PX / whole.zoom)))
        parts = [part for core in cores if (part := whole.part(core))]
        course.scenes += parts
        course.marks.update(course.species[place] for place in species)
        course.rejected, course.band = course.rejected + len(lesson.rejected), lesson.band
        course.sources.add(whole.source)
        if (held_pixels := held_pixels + sum(part.working_pixels for part in parts)) > 2 * KEPT_PIXELS:
            course.scenes, held_pixels = sample(course.scenes, KEPT_PIXELS, rng), KEPT_PIXELS
    course.scenes = _in_folds(course.scenes)
    return course


def sample(
    scenes: Sequence[Scene], working_pixels: float, rng: np.random.Generator, alarms: Sequence[float] | None = None
) -> list[Scene]:
    """As many as fit, weighted to stand for all (priority sampling, Duffield, Lund and Thorup 2007).

    Those with marks and those without have an equal claim. Within each, many marks, rejected things or `alarms` help.
    """
    marks = np.array([scene.own_marks.sum() for scene in scenes])
    spots = marks + [len(scene.rejected) for scene in scenes] + (alarms or 0)
    interest, marked = (0.1 + np.sqrt(spots)) * [scene.weight for scene in scenes], (marks > 0).astype(int)
    interest /= np.bincount(marked, interest)[marked]
    priority = interest / (1 - rng.random(len(scenes)))
    order = np.argsort(-priority)
    kept = max(FOLDS, int(np.searchsorted(np.cumsum([scenes[n].working_pixels for n in order]), working_pixels)))
    if kept >= len(scenes):
        return list(scenes)
    chances = np.minimum(1, interest / priority[order[kept]])
    return [replace(scenes[n], weight=scenes[n].weight / chances[n]) for n in np.sort(order[:kept])]


def _whole(lesson: Lesson, species: Sequence[int], source: str) -> Scene:
    height, width = lesson.pixels.shape[:2]
    whole, last = (0, 0, width, height), np.array([width, height]) - 1e-3
    marks = np.minimum(np.reshape([(mark.x_px, mark.y_px) for mark in lesson.marks], (-1, 2)), last)
    rejected = np.minimum(np.reshape(lesson.rejected, (-1, 2)), last)
    searched = np.array([whole] if lesson.searched is None else lesson.searched, float).reshape(-1, 4)
    return Scene(lesson.pixels, 1.0, whole, marks, np.array(species, np.intp), rejected, searched, source)


def _in_folds(scenes: Sequence[Scene]) -> list[Scene]:
    """Sources stay whole where they can, and each fold gets about as many marks, and then as much ground."""
    by_source = defaultdict(list)
    for scene in scenes:
        by_source[scene.source].append(scene)
    most = math.ceil(MAX_HELD_TOGETHER * _marks(scenes))
    groups: list[list[Scene]] = []
    for group in by_source.values():
        groups += [group] if _marks(group) <= most else [[part] for one in group for part in _split(one, most // 2)]
    marks, ground, dealt = np.zeros(FOLDS), np.zeros(FOLDS), []
    for group in sorted(groups, key=_marks, reverse=True):
        fold = int(np.lexsort((ground, marks * bool(_marks(group))))[0])
        marks[fold] += _marks(group)
        ground[fold] += sum(scene.working_pixels for scene in group)
        dealt += [replace(scene, fold=fold) for scene in group]
    return dealt


def _split(scene: Scene, most_marks: int) -> Iterator[Scene]:
    marks = scene.marks[scene.own_marks]
    if len(marks) > max(1, most_marks):
        axis = int(np.ptp(marks, axis=0).argmax())
        cut = round(float(np.median(marks[:, axis])))
        if marks[:, axis].min() < cut <= marks[:, axis].max():
            x1, y1, x2, y2 = scene.core
            for core in ((x1, y1, x2, cut), (x1, cut, x2, y2)) if axis else ((x1, y1, cut, y2), (cut, y1, x2, y2)):
                yield from _split(part, most_marks) if (part := scene.part(core)) else ()
            return
    yield scene


def _marks(scenes: Sequence[Scene]) -> int:
    return sum(int(scene.own_marks.sum()) for scene in scenes)


def _inside(points: Points, rects: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(np.all((points[:, None] >= rects[:, :2]) & (points[:, None] < rects[:, 2:]), 2).any(1))
