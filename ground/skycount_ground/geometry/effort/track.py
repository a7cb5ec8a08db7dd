"""Which frames were taken on which survey line. The others were taken in turns or in transit."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

MAX_TURN_DEG = 15.0  # between a leg and its line
WOBBLE = 0.25  # of the swath: how far a straight leg strays, and how far apart two legs of one line may lie
SHORT_LINE_OFF_PLAN = 0.4
OFF_PLAN = 0.75  # of the swath: how far from its planned line a frame may lie


@dataclass(frozen=True)
class Line:
    """In metres. A leg of the track is one too."""

    start: np.ndarray
    end: np.ndarray
    frames: np.ndarray

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.end - self.start))

    @property
    def heading(self) -> np.ndarray:
        return (self.end - self.start) / self.length

    @property
    def path(self) -> BaseGeometry:
        return shapely.LineString([self.start, self.end])


def straight_legs(centres_m: np.ndarray, flight: np.ndarray, frames: np.ndarray, swath_m: float) -> list[Line]:
    """Cut the track of `frames` at its corners. A corner's frame belongs to both its legs."""
    legs = []
    for own in np.split(frames, np.flatnonzero(np.diff(flight[frames])) + 1):
        if len(own) < 2:
            continue
        # The third coordinate carries each point's place in the track through the simplification.
        track = shapely.LineString(np.column_stack([centres_m[own], np.arange(len(own))]))
        corners = shapely.get_coordinates(track.simplify(WOBBLE * swath_m, preserve_topology=False), include_z=True)
        for first, last in pairwise(corners[:, 2].astype(int)):
            legs.append(Line(centres_m[own[first]], centres_m[own[last]], own[first : last + 1]))
    return [leg for leg in legs if leg.length > 0]


def follow_plan(
    legs: Sequence[Line], planned: Sequence[BaseGeometry], centres_m: np.ndarray, swath_m: float
) -> list[Line]:
    """The planned lines, each with the frames taken along it."""
    frames = np.concatenate([np.empty(0, int), *(leg.frames for leg in legs)])
    headings = np.concatenate([np.empty((0, 2)), *(np.tile(leg.heading, (len(leg.frames), 1)) for leg in legs)])
    ends = np.array([shapely.get_coordinates(path)[[0, -1]] for path in planned])
    points = shapely.points(centres_m[frames])
    point, line = shapely.STRtree(planned).query(points, "dwithin", OFF_PLAN * swath_m)
    along = ends[line, 1] - ends[line, 0]
    on_course = np.abs((headings[point] * along).sum(1)) >= _MIN_COSINE * np.linalg.norm(along, axis=1)
    point, line = point[on_course], line[on_course]
    by_distance = np.argsort(shapely.distance(points[point], np.array(planned)[line]), kind="stable")
    taken, nearest = np.unique(frames[point[by_distance]], return_index=True)
    return [Line(start, end, taken[line[by_distance][nearest] == number]) for number, (start, end) in enumerate(ends)]


def with_short_lines(lines: Sequence[Line], footprints: np.ndarray, frames: np.ndarray, swath_m: float) -> list[Line]:
    """A line of one or two frames shows no course in the track. It was flown if the frames over it show most of it."""
    free = np.setdiff1d(frames, np.concatenate([line.frames for line in lines]))
    tree, filled = shapely.STRtree(shapely.centroid(footprints[free])), list(lines)
    for number, line in enumerate(lines):
        if not len(line.frames):
            over = free[np.sort(tree.query(line.path, "dwithin", SHORT_LINE_OFF_PLAN * swath_m))]
            if (shapely.union_all(footprints[over]) & line.path).length >= line.length / 2:
                filled[number] = Line(line.start, line.end, over)
    return filled


def find_lines(legs: Sequence[Line], swath_m: float) -> list[Line]:
    """The legs that run in the direction in which the aircraft went back and forth, those in one line joined."""
    legs = [leg for leg in legs if leg.length >= swath_m / 2]
    if not legs:
        return []
    headings, lengths = np.array([leg.heading for leg in legs]), np.array([leg.length for leg in legs])

    def merit(heading: np.ndarray) -> float:
        cosines = headings @ heading
        parallel = np.flatnonzero(np.abs(cosines) >= _MIN_COSINE)
        # The legs between lines may be the longer ones, but they all go the same way.
        turns_back = np.diff(np.sign(cosines[parallel])) != 0
        return np.minimum(lengths[parallel[1:]], lengths[parallel[:-1]]) @ turns_back + lengths[parallel].sum() / 100

    best = max((headings[leg] for leg in np.argsort(-lengths, kind="stable")[:_HEADINGS_TRIED]), key=merit)
    cosines = headings @ best
    parallel = np.abs(cosines) >= _MIN_COSINE
    along = (lengths * np.sign(cosines) * parallel) @ headings
    along /= np.linalg.norm(along)
    across = np.array([-along[1], along[0]])
    offsets = np.array([(leg.start + leg.end) / 2 @ across for leg in legs])
    groups: list[list[int]] = []
    for leg in sorted(np.flatnonzero(parallel).tolist(), key=offsets.__getitem__):
        if not groups or offsets[leg] - offsets[groups[-1][0]] > WOBBLE * swath_m:
            groups.append([])
        groups[-1].append(leg)
    lines = []
    for group in groups:
        ends = sorted((end for leg in group for end in (legs[leg].start, legs[leg].end)), key=lambda end: end @ along)
        lines.append(Line(ends[0], ends[-1], np.unique(np.concatenate([legs[leg].frames for leg in group]))))
    return lines


_MIN_COSINE = np.cos(np.radians(MAX_TURN_DEG))
_HEADINGS_TRIED = 500
