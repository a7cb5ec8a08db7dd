"""Scores what `screen` and `detect` write, which is MegaDetector's JSON, against windows' truth, boxes or points."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from skycount_core.detections import Detections
from skycount_core.points import read_points
from skycount_training.datasets import read_split
from skycount_training.evaluate.metrics import Scores, score

Image = dict[str, Any]  # one of a report's `images`
MATCH_LENGTHS, EDGE_LENGTHS = 0.6, 0.5


@dataclass(frozen=True)
class WindowScores:
    recall: float  # the share of the true sightings whose centre lies in a window
    area: float  # the share of the pixels that do


@dataclass(frozen=True)
class PointScores:
    f1: float  # at the model's own thresholds
    count_error: float  # likewise, as a share of the true count
    best_f1: float  # at the threshold that suits these pictures best


def images(report: Path) -> dict[str, Image]:
    return {image["file"]: image for image in json.loads(report.read_text())["images"]}


def ms_per_still(report: Path) -> float:
    written = json.loads(report.read_text())
    return 1000 * written["info"]["seconds"] / len(written["images"])


def boxes_px(image: Image) -> np.ndarray:
    xywh = np.reshape([box["bbox"] for box in image["detections"]], (-1, 2, 2))
    return (xywh.cumsum(1) * [image["width"], image["height"]]).reshape(-1, 4)


def window_mask(image: Image) -> np.ndarray:
    mask = np.zeros((image["height"], image["width"]), bool)
    for left, top, right, bottom in boxes_px(image).clip(0).round().astype(int):
        mask[top:bottom, left:right] = True
    return mask


def in_windows(mask: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    rows, columns = np.reshape(points_px, (-1, 2))[:, ::-1].astype(int).clip(0, np.subtract(mask.shape, 1)).T
    return mask[rows, columns]


def score_windows(report: Path, flight: Path) -> WindowScores:
    screened, kept, areas = images(report), [], []
    for name, sightings in json.loads((flight / "truth.json").read_text())["stills"].items():
        mask = window_mask(screened[name])
        kept.extend(in_windows(mask, np.reshape([one["xyxy"] for one in sightings], (-1, 2, 2)).mean(1)))
        areas.append(np.count_nonzero(mask) / mask.size)
    return WindowScores(float(np.mean(kept)), float(np.mean(areas)))


def score_boxes(report: Path, labelled: Path, split: str) -> Scores:
    """COCO's average precision on one split of a folder of tiles."""
    (species, tiles), detected = read_split(labelled, split), images(report)
    names = json.loads(report.read_text())["detection_categories"]

    def found(image: Image) -> Detections:
        kinds = [species.index(names[box["category"]]) for box in image["detections"]]
        return Detections.of(boxes_px(image), [box["conf"] for box in image["detections"]], kinds)

    return score(tiles, [found(detected[tile.name]) for tile in tiles], species)


def score_points(report: Path, marks: Path, pictures: Path, length_px: float) -> PointScores:
    """Boxes choose best first, and each takes the nearest free mark within reach, whatever its species.

    Labellers differ on animals that an edge cuts, so marks and unmatched boxes beside an edge are left out.
    """
    written, detected = json.loads(report.read_text()), images(report)
    thresholds = {key: written["info"]["thresholds"][name] for key, name in written["detection_categories"].items()}
    animals, outcomes = 0, []
    for picture in read_points(marks, pictures):
        image = detected[picture.path.name]
        size_px = np.array([image["width"], image["height"]])
        marks_px = np.reshape([point[:2] for point in picture.points(*size_px)], (-1, 2))
        centres_px = boxes_px(image).reshape(-1, 2, 2).mean(1)
        inner_marks, inner_boxes = (
            np.minimum(spots_px, size_px - spots_px).min(1) >= EDGE_LENGTHS * length_px
            for spots_px in (marks_px, centres_px)
        )
        animals += int(inner_marks.sum())
        apart_px = cdist(centres_px, marks_px)
        for number, box in sorted(enumerate(image["detections"]), key=lambda numbered: -numbered[1]["conf"]):
            is_inner, is_right = inner_boxes[number], apart_px[number].min(initial=np.inf) <= MATCH_LENGTHS * length_px
            if is_right:
                mark = apart_px[number].argmin()
                is_inner, apart_px[:, mark] = inner_marks[mark], np.inf
            if is_inner:
                outcomes.append((box["conf"], is_right, box["conf"] >= thresholds[box["category"]]))
    _, right, counted = np.reshape(sorted(outcomes, key=lambda outcome: -outcome[0]), (-1, 3)).T
    f1_by_rank = 2 * right.cumsum() / (np.arange(1, len(right) + 1) + animals)
    f1 = 2 * (right @ counted) / (counted.sum() + animals)
    return PointScores(float(f1), float(counted.sum() / animals - 1), float(f1_by_rank.max(initial=0)))
