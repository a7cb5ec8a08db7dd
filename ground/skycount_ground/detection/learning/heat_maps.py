"""Teach a head to give a peak of heat at the centre of each animal, as CenterNet does (Zhou and others 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skycount_core.heads import Floats, Head
from skycount_ground.detection.learning.accuracy import MATCH_LENGTHS, Finds
from skycount_ground.detection.learning.features import Maps, Network
from skycount_ground.detection.learning.fitting import ALL_BUT_OWN_FOLD, Examples, fit_heads
from skycount_ground.detection.learning.practice import draw_spots, in_random_views, in_whole_views, is_known, judge
from skycount_ground.detection.learning.scenes import FOLDS, Points, Scene
from skycount_ground.detection.learning.views import View

SIGMA_LENGTHS, MIN_SIGMA_CELLS = 0.2, 0.55  # of the Gaussian round a mark
BLUR_LENGTHS = 0.15  # smoothing the heat joins two peaks on one animal
MIN_PEAK = 0.1
MAX_CELLS_A_VIEW = 96
# The chance that a cell is learnt from: by its distance from a mark in sigmas, or else by its heat.
CHANCES_WITHIN_SIGMAS = ((1.5, 0.7), (3.5, 0.2), (np.inf, 0.05))
CHANCE_PER_HEAT, MAX_CHANCE = 12.0, 0.7


@dataclass
class HeatLearner:
    """`outputs` gives each of the scenes' species its output, or -1; `lengths_px` has one for each output."""

    network: Network
    scenes: Sequence[Scene]
    outputs: NDArray[np.intp]
    lengths_px: NDArray[np.float64]
    hidden: int
    rng: np.random.Generator
    heads: list[Head] = field(default_factory=list)  # the first of them are each blind to the fold of its number
    _examples: list[Examples] = field(default_factory=list)

    def look(self, views: int, mistakes: Sequence[tuple[Scene, NDArray[np.float64], float]] = ()) -> None:
        """Gather examples. Once there are heads, those are mostly the cells that they get wrong."""
        spots = draw_spots(self.scenes, views, self.rng, [((scene, at), heat) for scene, at, heat in mistakes])
        self._examples += in_random_views(self.network, spots, self.lengths_px.max(), self.rng, self._examples_in)

    def fit(self, steps: int, sees: NDArray[np.bool_] = ALL_BUT_OWN_FOLD) -> None:
        self._examples = [Examples.concatenate(self._examples)]
        marks = sum(int(scene.own_marks.sum()) for scene in self.scenes)
        self.heads = fit_heads(self._examples[0], self.network, marks, self.hidden, steps, self.rng, sees)

    def test(self, scenes: Sequence[Scene], working_pixels: float) -> list[Finds]:
        """The finds of each set of heads, every scene searched by the head that never saw it."""

        def read(number: int, view: View, maps: Maps, weight: float) -> list[Finds]:
            return [self._finds(number, view, maps, weight, head) for head in self.heads[view.scene.fold :: FOLDS]]

        by_view = list(in_whole_views(self.network, scenes, working_pixels, read))
        return [Finds.concatenate(parts) for parts in zip(*by_view, strict=True)]

    def mistakes(
        self, scenes: Sequence[Scene], working_pixels: float
    ) -> list[tuple[Scene, NDArray[np.float64], float]]:
        finds = self.test(scenes, working_pixels)[0]
        wrong = finds[~finds.right]
        return [(scenes[n], at, heat**3) for n, at, heat in zip(wrong.scenes, wrong.points, wrong.scores, strict=True)]

    def marks_in(self, scenes: Sequence[Scene]) -> NDArray[np.float64]:
        """(scenes, outputs), weighted."""
        each = np.arange(len(self.lengths_px))[:, None]
        return np.array([one.weight * (self.outputs[one.species[one.own_marks]] == each).sum(1) for one in scenes])

    def _examples_in(self, view: View, maps: Maps, rng: np.random.Generator) -> Examples:
        scene, cells = view.scene, maps.centres_px
        marks, outputs = view.from_scene(scene.marks), self.outputs[scene.species]
        near = np.all(np.abs(marks - len(view.pixels) / 2) < len(view.pixels), 1)
        sigmas = np.full((len(cells), len(self.lengths_px)), np.inf)
        for output in np.unique(outputs[near & (outputs >= 0)]):
            gaps_px = np.linalg.norm(cells[:, None] - marks[near & (outputs == output)], axis=2).min(1)
            sigmas[:, output] = gaps_px / max(SIGMA_LENGTHS * self.lengths_px[output], MIN_SIGMA_CELLS * maps.cell_px)
        limits, chances_within = np.transpose(CHANCES_WITHIN_SIGMAS)
        chances = chances_within[np.searchsorted(limits, sigmas.min(1))]
        if self.heads:
            heat = expit(maps.logits(self.heads[scene.fold]).max(2).ravel())
            chances = np.maximum(chances, np.minimum(CHANCE_PER_HEAT * heat**2, MAX_CHANCE))
        chances *= is_known(scene, view.to_scene(cells), self.lengths_px.max())
        rows = np.flatnonzero(rng.random(len(cells)) * max(1, chances.sum() / MAX_CELLS_A_VIEW) < chances)
        targets = np.exp(-(sigmas[rows] ** 2) / 2).astype(np.float32)
        offsets, folds = np.zeros(len(rows), np.float32), np.full(len(rows), scene.fold)
        return Examples(maps.at(cells[rows]).astype(np.float16), targets, offsets, folds)

    def _finds(self, number: int, view: View, maps: Maps, weight: float, head: Head) -> Finds:
        scene = view.scene
        points, scores, species = peaks(maps, head, self.lengths_px.min())
        points, outputs = view.to_scene(points), self.outputs[scene.species]
        reach_px = np.where(
            species[:, None] == outputs, MATCH_LENGTHS * self.lengths_px[species, None] / scene.zoom, -1
        )
        right, judged = judge(scene, points, reach_px, self.lengths_px.max())
        return Finds(scores, species, right, np.full(len(right), weight), np.full(len(right), number), points)[judged]


def blur_kernel(length_px: float, cell_px: int) -> Floats:
    sigma = BLUR_LENGTHS * length_px / cell_px
    row = cv2.getGaussianKernel(2 * max(1, round(2 * sigma)) + 1, sigma)
    return (row @ row.T).astype(np.float32)


def peak_side_cells(length_px: float, cell_px: int) -> int:
    """Of the square in which a peak must be the highest."""
    return 2 * max(1, round(length_px / cell_px / 6)) + 1


def peaks(maps: Maps, head: Head, length_px: float) -> tuple[Points, Floats, NDArray[np.intp]]:
    """Positions, scores and outputs, best first. The graph that `assembly` builds does the same."""
    kernel, side = blur_kernel(length_px, maps.cell_px), peak_side_cells(length_px, maps.cell_px)
    heat = cv2.filter2D(expit(maps.logits(head)), -1, kernel, borderType=cv2.BORDER_REPLICATE).reshape(*maps.shape, -1)
    best = heat.max(2)
    rows, columns = np.nonzero((best >= MIN_PEAK) & (best >= cv2.dilate(best, np.ones((side, side), np.uint8))))
    order = np.argsort(-best[rows, columns], kind="stable")
    rows, columns = rows[order], columns[order]
    return (np.column_stack([columns, rows]) + 0.5) * maps.cell_px, best[rows, columns], heat[rows, columns].argmax(1)
