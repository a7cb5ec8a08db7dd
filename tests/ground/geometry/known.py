"""Flights whose animals are known, linked without a store, and the result held against the truth."""

import csv
import json
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from scipy.sparse import coo_matrix, csgraph

from skycount_core.model_file import Species
from skycount_core.pictures import decode
from skycount_edge.screening.cutting import overview_picture
from skycount_edge.sources import open_source
from skycount_ground.animals.association.pipeline import associate_sightings
from skycount_ground.detection.verification.appearance import describe
from skycount_ground.geometry.placement.pipeline import OverviewRegistrar
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.tags import read_tags

ANY_ANIMAL = [Species("animal", 1.5, 0.0, 100.0)]


@dataclass
class Known:
    frames: list
    overviews: list  # encoded, or None
    boxes: np.ndarray  # rows of frame, animal, x1, y1, x2, y2, sorted by frame
    registrar: object = None  # in place of the overviews
    appearance: np.ndarray | None = None

    @property
    def animals(self):
        return len(np.unique(self.boxes[:, 1]))

    def with_pose(self, **fields):
        return replace(self, frames=[replace(frame, pose=replace(frame.pose, **fields)) for frame in self.frames])

    def without_overviews(self):
        return replace(self, overviews=[None] * len(self.frames))

    def shuffled(self, seed=0):
        """Without positions or times, and in no order."""
        order = np.random.default_rng(seed).permutation(len(self.frames))
        boxes = np.column_stack([np.argsort(order)[self.boxes[:, 0].astype(int)], self.boxes[:, 1:]])
        frames = [replace(frame, time=None) for frame in self.with_pose(lat=None, lon=None).frames]
        overviews = [self.overviews[index] for index in order]
        return Known([frames[index] for index in order], overviews, boxes[np.argsort(boxes[:, 0], kind="stable")])

    def grey(self, frame):
        return cv2.cvtColor(decode(self.overviews[frame]), cv2.COLOR_BGR2GRAY)

    def associate(self, score=0.9, species=ANY_ANIMAL, windows=None):
        """The placement and the animals. Unless told otherwise, the verifier saw the whole of every frame."""
        tags, count = read_tags(self.frames, [""] * len(self.frames)), len(self.boxes)
        registrar = OverviewRegistrar(tags, np.flatnonzero([bool(one) for one in self.overviews]), self.grey)
        sightings = Sightings(
            self.boxes[:, 0].astype(np.intp),
            self.boxes[:, 2:],
            np.zeros(count, np.intp),
            np.broadcast_to(score, count),
            np.zeros(count, bool),
            np.zeros((count, 3), np.uint8) if self.appearance is None else self.appearance,
        )
        windows = windows or [np.array([[0, 0, *size_px, True, 1]]) for size_px in tags.size_px]
        return associate_sightings(tags, self.registrar or registrar, sightings, windows, species)

    def mistakes(self, animals):
        """How many true animals were split, and how many found animals hold more than one."""
        pairs = np.unique(np.column_stack([self.boxes[:, 1].astype(int), animals.of_sighting]), axis=0)
        return tuple(int((np.bincount(column) > 1).sum()) for column in pairs.T)


def _stills(folder):
    shots = list(open_source(str(folder)))
    return [shot.frame for shot in shots], [overview_picture(decode(shot.encoded, 1 / 4)) for shot in shots]


def flight_with_truth(folder):
    """A folder of stills with a truth.json."""
    frames, overviews = _stills(folder)
    stills = json.loads((folder / "truth.json").read_text())["stills"]
    rows = [[index, box["animal"], *box["xyxy"]] for index, frame in enumerate(frames) for box in stills[frame.name]]
    return Known(frames, overviews, np.array(rows, float))


def flight_with_tie_points(folder, box_px=60):
    """Each tie point stands in for an animal. Also gives the two rows of `boxes` that each listed pair joins."""
    frames, overviews = _stills(folder)
    index = {frame.name: number for number, frame in enumerate(frames)}
    with (folder / "tiepoints.csv").open() as file:
        rows = list(csv.DictReader(file))
    ends = np.array(
        [[index[row[f"image_{end}"]], row[f"x_{end}"], row[f"y_{end}"]] for row in rows for end in "ab"], float
    )
    apart_px = np.linalg.norm(ends[:, None, 1:] - ends[:, 1:], axis=2)
    point = csgraph.connected_components((ends[:, None, 0] == ends[:, 0]) & (apart_px <= box_px / 2))[1]
    points = np.array([ends[point == one].mean(0) for one in range(point.max() + 1)])
    order = np.argsort(points[:, 0], kind="stable")
    points, pairs = points[order], np.argsort(order)[point].reshape(-1, 2)
    animal = csgraph.connected_components(coo_matrix((np.ones(len(pairs)), pairs.T), (len(points),) * 2), False)[1]
    boxes = np.column_stack([points[:, 0], animal, points[:, 1:] - box_px / 2, points[:, 1:] + box_px / 2])
    stills = [decode((folder / frame.name).read_bytes(), 1 / 2) for frame in frames]
    appearance = np.array([list(describe(stills[int(box[0])], box[2:] / 2)) for box in boxes], np.uint8)
    return Known(frames, overviews, boxes, appearance=appearance), pairs


def wrongly_joined(known, animals, folder, box_px=60):
    """Which points share a found animal with a point of another spot.

    The list names some spots twice, for different pairs of stills. So two listed spots are one if SIFT matches in
    the stills themselves, which linking never sees, carry a point of one to within half a box of a point of the other.
    """
    frame, spot = known.boxes[:, :2].astype(int).T
    centre_px, found = (known.boxes[:, 2:4] + known.boxes[:, 4:]) / 2, animals.of_sighting

    @cache
    def features(index):
        grey = cv2.imread(str(folder / known.frames[index].name), cv2.IMREAD_REDUCED_GRAYSCALE_4)
        points, descriptors = cv2.SIFT_create(4000).detectAndCompute(grey, None)
        return 4 * cv2.KeyPoint_convert(points), descriptors

    @cache
    def matches(first, second):
        (source, ours), (target, theirs) = features(first), features(second)
        distances, nearest = cv2.batchDistance(ours, theirs, cv2.CV_32F, K=2)
        clear = distances[:, 0] < 0.75 * distances[:, 1]
        return source[clear], target[nearest[clear, 0]]

    def coincide(a, b):
        source, target = matches(frame[a], frame[b])
        near = np.argsort(np.linalg.norm(source - centre_px[a], axis=1))[:12]
        onward = cv2.estimateAffinePartial2D(source[near], target[near], ransacReprojThreshold=12)[0]
        return onward is not None and np.linalg.norm(onward @ [*centre_px[a], 1] - centre_px[b]) <= box_px / 2

    joined = np.argwhere(np.triu((found[:, None] == found) & (spot[:, None] != spot)))
    same = np.array([(spot[a], spot[b]) for a, b in joined if coincide(a, b)], int).reshape(-1, 2)
    spot = csgraph.connected_components(coo_matrix((np.ones(len(same)), same.T), (len(spot),) * 2), False)[1][spot]
    return ((found[:, None] == found) & (spot[:, None] != spot)).any(1)
