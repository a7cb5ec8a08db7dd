"""A head that corrects a verifier's scores for a new site: up for its faint animals, down for its look-alikes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from skycount_core.detections import Detections, nms
from skycount_core.detector import NMS_IOU
from skycount_core.heads import Floats, Head
from skycount_ground.detection.learning.accuracy import MATCH_LENGTHS, Accuracy, Finds, measure
from skycount_ground.detection.learning.features import Maps, Network
from skycount_ground.detection.learning.fitting import Examples, averaged, fit_heads
from skycount_ground.detection.learning.lessons import LearningError
from skycount_ground.detection.learning.practice import draw_spots, in_random_views, in_whole_views, judge, view_side_px
from skycount_ground.detection.learning.scenes import Scene, sample
from skycount_ground.detection.learning.views import View

VIEWS_PX, TESTED_PX = 12e6, 8e6
STEPS, HIDDEN = 200, 24
MIN_SCORE = 0.005  # fainter boxes are not worth raising
MAX_LOGIT = 9.0
STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5)
# A head doubts any animal unlike those confirmed, which held-out reviews of the same site cannot show. It doubts a
# look-alike far more. So this much of any fall in the logit is ignored.
IGNORED_FALL = 1.75


@dataclass(frozen=True, eq=False)
class SiteHead:
    head: Head  # what it gives at a box's centre is added to the box's logits, but for `IGNORED_FALL`
    accuracy: Accuracy
    before: Accuracy  # of the verifier as it was, on the same marks


def learn_site(
    network: Network, scenes: Sequence[Scene], known: NDArray[np.bool_], length_px: float, marks: int, effort: float
) -> SiteHead:
    """`known` says which of the scenes' species the verifier has. Only whether a box is an animal is learnt."""
    rng = np.random.default_rng(0)

    def judged(view: View, maps: Maps) -> tuple[Detections, NDArray[np.bool_]]:
        scene, scores = view.scene, maps.outputs["scores"]
        rows = scores.max(1) >= MIN_SCORE
        boxes = nms(Detections.of(maps.outputs["boxes"][rows], scores[rows].max(1), scores[rows].argmax(1)), NMS_IOU)
        lengths_px = boxes.sizes_px.max(1, keepdims=True)
        reach_px = np.where(known[scene.species], MATCH_LENGTHS * lengths_px / scene.zoom, -1)
        right, answered = judge(scene, view.to_scene(boxes.centres_px), reach_px, np.minimum(lengths_px, length_px))
        return boxes[answered], right[answered]

    def examples(view: View, maps: Maps, _: np.random.Generator) -> Examples:
        boxes, right = judged(view, maps)
        features, folds = maps.at(boxes.centres_px).astype(np.float16), np.full(len(boxes), view.scene.fold)
        return Examples(features, right[:, None].astype(np.float32), _logits(boxes.scores), folds)

    spots = draw_spots(scenes, round(effort * VIEWS_PX / view_side_px(length_px) ** 2), rng)
    gathered = Examples.concatenate(in_random_views(network, spots, length_px, rng, examples))
    if not gathered.targets.any():
        raise LearningError("the model finds none of the marked animals; teach them without keeping its species")
    heads = fit_heads(gathered, network, marks, HIDDEN, STEPS, rng)

    def read(number: int, view: View, maps: Maps, weight: float) -> tuple[Finds, Floats]:
        boxes, right = judged(view, maps)
        weights, numbers = np.full(len(boxes), weight), np.full(len(boxes), number)
        finds = Finds(boxes.scores, boxes.species, right, weights, numbers, view.to_scene(boxes.centres_px))
        return finds, heads[view.scene.fold](maps.at(boxes.centres_px))[:, 0]

    tested = sample(scenes, TESTED_PX, rng)
    parts, changes = zip(*in_whole_views(network, tested, effort * TESTED_PX, read), strict=True)
    finds, change = Finds.concatenate(parts), np.concatenate(changes)
    old = _logits(finds.scores)
    signs = np.where(finds.right, -1, 1)
    strength = min(STRENGTHS, key=lambda share: finds.weights @ np.logaddexp(0, signs * (old + share * change)))
    thresholds = [kind.threshold for kind in network.model.info.species]
    marks_in = np.array([scene.weight * known[scene.species[scene.own_marks]].sum() for scene in tested])
    after, before = (
        measure(
            replace(finds, scores=expit(old + shift + np.clip(-shift, 0, IGNORED_FALL))).over(thresholds),
            marks_in,
            marks,
        )
        for shift in (strength * change, 0.0)
    )
    return SiteHead(averaged(heads).rescaled(strength), after, before)


def _logits(scores: Floats) -> Floats:
    return np.asarray(logit(scores).clip(-MAX_LOGIT, MAX_LOGIT), np.float32)
