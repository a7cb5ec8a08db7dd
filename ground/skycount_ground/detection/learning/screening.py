"""The gate's head for new species, at the coarsest scale that keeps them, with its two thresholds."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skycount_core.candidates import MARGIN_PX, candidate_windows
from skycount_core.heads import Floats, Head
from skycount_ground.detection.learning.features import Maps, shipped_gate
from skycount_ground.detection.learning.fitting import averaged
from skycount_ground.detection.learning.heat_maps import HeatLearner
from skycount_ground.detection.learning.practice import in_whole_views
from skycount_ground.detection.learning.scenes import Scene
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
    number: int
    view: View
    logits: Floats
    weight: float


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
        return _Screened(number, view, maps.logits(learner.heads[view.scene.fold])[..., 0], weight)

    screened = list(in_whole_views(network, scenes, effort * TESTED_PX, read))
    trials: dict[float, tuple[float, float]] = {}

    def trial(logit: float) -> tuple[float, float]:
        if logit not in trials:
            trials[logit] = _trial(screened, wanted, logit, network.cell_px / factor, factor, length_px)
        return trials[logit]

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


def _trial(
    screened: Sequence[_Screened],
    wanted: NDArray[np.bool_],
    logit: float,
    cell_px: float,
    factor: float,
    length_px: float,
) -> tuple[float, float]:
    """The recall and the share of empty ground of the windows that the aircraft would cut, at the verifier's scale."""
    kept = animals = empty = ground = 1e-9
    for one in screened:
        scene, (height, width) = one.view.scene, np.divide(one.view.pixels.shape[:2], factor).round().astype(int)
        margin_px = max(MARGIN_PX, round(length_px / 2))
        windows = candidate_windows(expit(one.logits), cell_px, (width, height), [expit(logit)], margin_px)
        cores, shown = np.reshape([(w.xyxy_px, w.context_xyxy_px) for w in windows], (-1, 2, 4)).swapaxes(0, 1)
        marks = one.view.from_scene(scene.marks)[:, None] / factor
        inside = np.all((marks >= cores[:, :2]) & (marks <= cores[:, 2:]), 2)
        own = scene.own_marks & wanted[scene.species]
        kept, animals = kept + one.weight * inside[own].any(1).sum(), animals + one.weight * own.sum()
        sent = np.zeros(one.logits.shape, bool)
        for x1, y1, x2, y2 in (shown / cell_px).round().astype(int):
            sent[y1:y2, x1:x2] = True
        cells = (np.indices(sent.shape)[::-1].reshape(2, -1).T + 0.5) * cell_px
        clear = scene.is_searched(one.view.to_scene(cells * factor))
        for x, y in marks[:, 0]:
            clear &= np.abs(cells - (x, y)).max(1) > 2 * length_px
        empty, ground = empty + one.weight * (sent.ravel() & clear).sum(), ground + one.weight * clear.sum()
    return round(float(kept / animals), 3), round(float(empty / max(ground, 1)), 3)
