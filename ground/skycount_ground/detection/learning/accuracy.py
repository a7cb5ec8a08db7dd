"""What finds on held-out ground say of a model: its thresholds and its accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from skycount_ground.detection.learning.scenes import Points

MATCH_LENGTHS = 0.6  # how far from its mark a find may lie
USUAL_HEAT = 0.26
HELD_OUT_HEAT_RANGE = (0.22, 0.5)  # a flight has more empty ground than any lessons, so no faint find may count
RESAMPLES = 400
WORTHWHILE_GAIN = 0.03  # in F1, from three times the marks
POOR_F1 = 0.7


@dataclass(frozen=True, eq=False)
class Finds:
    """Each is weighted by the ground that its scene stands for, and shared between the scene's orientations."""

    scores: NDArray[np.floating]
    species: NDArray[np.intp]
    right: NDArray[np.bool_]
    weights: NDArray[np.float64]
    scenes: NDArray[np.intp]
    points: Points  # in their scenes

    @classmethod
    def concatenate(cls, parts: Sequence["Finds"]) -> "Finds":
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Finds":
        return Finds(*(getattr(self, column.name)[rows] for column in fields(self)))

    def over(self, thresholds: Sequence[float]) -> "Finds":
        return self[self.scores >= np.take(thresholds, self.species)]


@dataclass(frozen=True)
class Accuracy:
    """On marks that were held out. The interval of 90% comes from resampling the scenes."""

    marks: int
    f1: float
    f1_low: float
    f1_high: float
    precision: float
    recall: float
    f1_with_a_third: float | None = None  # of the marks that the heads learnt from

    @property
    def more_marks_help(self) -> bool:
        return self.f1 < POOR_F1 or self.f1 - (self.f1_with_a_third or self.f1) >= WORTHWHILE_GAIN

    @property
    def advice(self) -> str:
        expected = (
            f"On ground like this, expect it to find {self.recall:.0%} of the animals, and {self.precision:.0%} of its "
            f"finds to be right (F1 {self.f1:.2f}, between {self.f1_low:.2f} and {self.f1_high:.2f})."
        )
        if self.f1 < POOR_F1:
            return (
                f"{expected} That is too poor for a count without review: mark more animals, on more kinds of ground."
            )
        if self.f1_with_a_third is None:
            return expected
        curve = f"a third of them gave an F1 of {self.f1_with_a_third:.2f}"
        if self.more_marks_help:
            return f"{expected} More marks would help: {curve}."
        return f"{expected} More marks of such ground would add little: {curve}."


def matched_marks(points: Points, marks: Points, reach_px: NDArray[np.floating]) -> NDArray[np.intp]:
    """For points that are ranked best first, the nearest free mark, or -1. `reach_px` broadcasts to (points, marks)."""
    gaps = np.linalg.norm(points[:, None] - marks, axis=2)
    gaps[gaps > reach_px] = np.inf
    matches = np.full(len(points), -1, np.intp)
    for row in np.flatnonzero(np.isfinite(gaps).any(1)):
        if np.isfinite(gaps[row, nearest := gaps[row].argmin()]):
            matches[row], gaps[:, nearest] = nearest, np.inf
    return matches


def counting_heat(finds: Finds, marks: float) -> float:
    """The heat over which there are as many finds as marks, so that false and missed animals cancel.

    A few pictures give a noisy figure, and a high one, since each fold's head errs more than their average will.
    So it is drawn halfway, by ratio, to the heat that suits most species.
    """
    order = np.argsort(-finds.scores)
    reached = int(np.searchsorted(np.cumsum(finds.weights[order]), marks - 1e-6))
    heat = np.clip(finds.scores[order[reached]] if reached < len(order) else 0, *HELD_OUT_HEAT_RANGE)
    return round(float(np.sqrt(heat * USUAL_HEAT)), 4)


def measure(counted: Finds, marks_by_scene: NDArray[np.floating], marks: int) -> Accuracy:
    """`marks_by_scene` is weighted as the finds are."""
    scenes = len(marks_by_scene)
    found, right = (np.bincount(counted.scenes, counted.weights * keep, scenes) for keep in (1, counted.right))
    draws = np.random.default_rng(0).dirichlet(np.ones(scenes), RESAMPLES)
    low, high = np.percentile(2 * draws @ right / np.maximum(draws @ (found + marks_by_scene), 1e-9), [5, 95])
    hits, finds, animals = right.sum(), found.sum(), marks_by_scene.sum()
    figures = 2 * hits / max(finds + animals, 1e-9), low, high, hits / max(finds, 1e-9), hits / max(animals, 1e-9)
    return Accuracy(marks, *(round(float(figure), 3) for figure in figures))
