"""The gate's head for new species, at the coarsest scale that keeps them, with its two thresholds."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import expit

from skycount_core.candidates import candidate_windows, window_margin_px
from skycount_core.heads import Floats, Head
from skycount_ground.detection.learning.features import Maps, shipped_gate
from skycount_ground.detection.learning.fitting import averaged
from skycount_ground.detection.learning.heat_maps import HeatLearner
from skycount_ground.detection.learning.practice import in_whole_views
from skycount_ground.detection.learning.scenes import Points, Scene
from skycount_ground.detection.learning.views import View

VIEWS, STEPS, HIDDEN = 1000, 400, 12
TESTED_PX = 8e6
WANTED_RECALL = 0.97
USUAL_EMPTY_SHARE, MAX_EMPTY_SHARE = 0.08, 0.5  # the floor goes past the first only to reach the wanted recall
GOOD_ENOUGH_EMPTY_SHARE = 0.25  # at the coarse scale; held-out heads pass far more than their average will
SLOPE = 2.0  # the focal loss halves a head's logits
LOGITS = np.arange(1.0, -8.0, -0.05).tolist()


@dataclass(frozen=True, eq=False)
class GateHead:
    head: Head  # its logit is 0 at the floor
    factor: float  # from the verifier's scale to its own
    confident_logit: float
    recall: float  # at the floor, on held-out marks
    empty_share: float  # of the searched ground, that in windows which hold no animal
    alarms: list[float]  # for each scene


@dataclass(frozen=True, eq=False)
class _Screened:
    """A held-out scene. Pixels are at the verifier's scale, at which the aircraft cuts its windows."""

    number: int
    weight: float
    logits: Floats
    size_px: tuple[int, int]
    marks: Points
    empty: NDArray[np.bool_]  # the cells that were searched, and lie clear of any animal


def learn_gate(
    scenes: Sequence[Scene], wanted: NDArray[np.bool_], length_px: float, factors: Sequence[float], effort: float
) -> GateHead:
    """`wanted` says which of the scenes' species to find. A finer scale costs speed, so it is tried only at need."""
    tried = []
    for factor in factors:
        tried.append(_learn_at(scenes, wanted, length_px, factor, effort))
        if tried[-1].recall >= WANTED_RECALL and tried[-1].empty_share <= GOOD_ENOUGH_EMPTY_SHARE:
            break
    return min(tried, key=lambda one: one.empty_share + 10 * max(0, WANTED_RECALL - one.recall))


def _learn_at(
    scenes: Sequence[Scene], wanted: NDArray[np.bool_], length_px: float, factor: float, effort: float
) -> GateHead:
    network, scenes = shipped_gate(), [scene.at(factor) for scene in scenes]
    lengths_px = np.array([length_px * factor])
    learner = HeatLearner(network, scenes, np.where(wanted, 0, -1), lengths_px, HIDDEN, np.random.default_rng(0))
    learner.look(round(effort * VIEWS / 3))
    learner.fit(STEPS // 3)
    learner.look(round(effort * VIEWS * 2 / 3), learner.mistakes(scenes, 0))
    learner.fit(STEPS)

    def read(number: int, view: View, maps: Maps, weight: float) -> _Screened:
        scene, cells, (height, width) = view.scene, maps.centres_px, view.pixels.shape[:2]
        marks = view.from_scene(scene.marks)
        near = KDTree(marks).query(cells, p=np.inf)[0] <= 2 * lengths_px[0]
        empty = (scene.is_searched(view.to_scene(cells)) & ~near).reshape(maps.shape)
        logits, size_px = (
            maps.logits(learner.heads[scene.fold])[..., 0],
            (round(width / factor), round(height / factor)),
        )
        return _Screened(
            number, weight, logits, size_px, marks[scene.own_marks & wanted[scene.species]] / factor, empty
        )

    screened = list(in_whole_views(network, scenes, effort * TESTED_PX, read))
    trial = cache(lambda logit: _trial(screened, logit, network.cell_px / factor, length_px))
    confident = min(bisect_left(LOGITS, WANTED_RECALL, key=lambda logit: trial(logit)[0]), len(LOGITS) - 1)
    usual, lowest = (
        max(0, bisect_left(LOGITS, share, key=lambda logit: trial(logit)[1]) - 1)
        for share in (USUAL_EMPTY_SHARE, MAX_EMPTY_SHARE)
    )
    floor = LOGITS[min(max(confident, usual), lowest)]
    alarms = np.zeros(len(scenes))
    for one in screened:
        alarms[one.number] = np.sum(expit(one.logits[one.logits >= floor]) ** 2)
    head = averaged(learner.heads).rescaled(SLOPE, -SLOPE * floor)
    return GateHead(head, factor, SLOPE * max(LOGITS[confident] - floor, 0.25), *trial(floor), alarms.tolist())


def _trial(screened: Sequence[_Screened], logit: float, cell_px: float, length_px: float) -> tuple[float, float]:
    """The recall, and the share of the empty ground, of the windows that the aircraft would cut."""
    kept = animals = sent_empty = empty = 0.0
    for one in screened:
        windows = candidate_windows(
            expit(one.logits), cell_px, one.size_px, [expit(logit)], window_margin_px(length_px)
        )
        cores, shown = np.reshape([(w.xyxy_px, w.context_xyxy_px) for w in windows], (-1, 2, 4)).swapaxes(0, 1)
        inside = np.all((one.marks[:, None] >= cores[:, :2]) & (one.marks[:, None] <= cores[:, 2:]), 2)
        sent = np.zeros(one.logits.shape, bool)
        for x1, y1, x2, y2 in (shown / cell_px).round().astype(int):
            sent[y1:y2, x1:x2] = True
        kept, animals = kept + one.weight * inside.any(1).sum(), animals + one.weight * len(one.marks)
        sent_empty, empty = sent_empty + one.weight * np.sum(sent & one.empty), empty + one.weight * one.empty.sum()
    return round(float(kept / max(animals, 1e-9)), 3), round(float(sent_empty / max(empty, 1e-9)), 3)
