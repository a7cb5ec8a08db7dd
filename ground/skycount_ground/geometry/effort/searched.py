"""The searched ground: the union of footprints inside each stratum, cut into transects that do not overlap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from skycount_ground.geometry.effort.frames import Frames
from skycount_ground.geometry.effort.track import Line, find_lines, follow_plan, straight_legs, with_short_lines
from skycount_ground.surveys.areas.shapes import PlannedLine, polygons_of

OUTSIDE = -1
UNPLACED = "Not placed on the map"
MIN_TRANSECT_M2 = 1.0
RAGGED_M = 4.0


@dataclass(frozen=True)
class Transect:
    """A line's share of a stratum. In a total count, all of a stratum's searched ground."""

    stratum: int
    line: int | None
    frames: np.ndarray
    ground: BaseGeometry
    length_m: float | None = None
    path: BaseGeometry | None = None  # of its line


@dataclass(frozen=True)
class Effort:
    """In metres, on the frames' plane."""

    strata: dict[str, BaseGeometry]
    transects: list[Transect]
    sampled: bool
    bounded: bool = True  # False if all that the frames show is in, placed or not
    unflown: Sequence[BaseGeometry] = ()  # planned lines with no frames
    nowhere: int = OUTSIDE  # the transect of animals that have no position

    @cached_property
    def searched(self) -> BaseGeometry:
        return polygons_of(shapely.union_all([transect.ground for transect in self.transects]))

    def of_stratum(self, stratum: int) -> list[Transect]:
        return [transect for transect in self.transects if transect.stratum == stratum]

    def unsearched(self) -> BaseGeometry:
        """What a total count has yet to fly, or with no area the holes in it; and the breaks in a sample's lines."""
        if self.sampled:
            strips = [one.ground.convex_hull & list(self.strata.values())[one.stratum] for one in self.transects]
            # The ragged edges of a strip are no gap. A break cuts it in two.
            pieces = shapely.get_parts([polygons_of(strip - self.searched) for strip in strips])
            parts = shapely.STRtree(shapely.get_parts([one.ground for one in self.transects]))
            touched = np.bincount(parts.query(pieces, "dwithin", 0.01)[0], minlength=len(pieces))
            breaks = pieces[touched > 1]
            trimmed = shapely.buffer(shapely.buffer(breaks, -RAGGED_M), RAGGED_M, join_style="mitre")
            return polygons_of(shapely.union_all(np.where(shapely.is_empty(trimmed), breaks, trimmed)))
        outlines = list(self.strata.values())
        if not self.bounded:
            outlines = list(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(self.searched))))
        return polygons_of(shapely.union_all(outlines) - self.searched)

    def locate(self, points_m: np.ndarray) -> np.ndarray:
        """Each point's transect, or OUTSIDE."""
        found = np.full(len(points_m), OUTSIDE if self.bounded else 0)
        if self.bounded:
            found[np.isnan(points_m[:, 0])] = self.nowhere
            order = np.argsort(points_m[:, 0])
            east_m, north_m = points_m[order].T
            for number, transect in enumerate(self.transects):
                west, south, east, north = transect.ground.bounds
                near = np.arange(*np.searchsorted(east_m, [west, east]))
                near = near[(north_m[near] >= south) & (north_m[near] <= north)]
                shapely.prepare(transect.ground)
                found[order[near[shapely.intersects_xy(transect.ground, east_m[near], north_m[near])]]] = number
        return found


def total_effort(frames: Frames, chosen: np.ndarray, strata: dict[str, BaseGeometry] | None, name: str) -> Effort:
    """Every frame searches, turns included. Without strata, the area is the searched ground, and is called `name`."""
    used = np.flatnonzero(chosen & frames.placed)
    flown = shapely.union_all(frames.footprints[used]) - frames.slivers
    if strata is None:
        whole = polygons_of(flown)
        return Effort({name: whole}, [Transect(0, None, used, whole)], sampled=False, bounded=False)
    transects = [
        Transect(number, None, used[shapely.intersects(outline, frames.footprints[used])], polygons_of(flown & outline))
        for number, outline in enumerate(strata.values())
    ]
    return Effort(strata, [one for one in transects if one.ground.area >= MIN_TRANSECT_M2], sampled=False)


def with_unplaced(effort: Effort) -> Effort:
    """With a stratum of no area for the animals of unplaced frames, since nothing shows that they are outside."""
    nothing, number = polygons_of(shapely.Polygon()), len(effort.strata)
    transects = [*effort.transects, Transect(number, None, np.empty(0, int), nothing)]
    return replace(effort, strata={**effort.strata, UNPLACED: nothing}, transects=transects, nowhere=len(transects) - 1)


def sample_effort(
    frames: Frames, chosen: np.ndarray, strata: dict[str, BaseGeometry], planned: Sequence[PlannedLine]
) -> Effort:
    """Only frames on lines search, since turns and transit are not placed at random."""
    used = np.flatnonzero(chosen & frames.placed)
    if not len(used):
        return Effort(strata, [], sampled=True, unflown=[line.path for line in planned])
    swath_m = float(np.sqrt(np.median(shapely.area(frames.footprints[used]))))
    centres_m = frames.corners_m.mean(1)
    legs = straight_legs(centres_m, frames.flight, used, swath_m)
    lines: list[Line] = []
    if planned:
        lines = follow_plan(legs, [line.path for line in planned], centres_m, swath_m)
        lines = with_short_lines(lines, frames.footprints, used, swath_m)
    transects: list[Transect] = []
    for stratum, (name, outline) in enumerate(strata.items()):
        shapely.prepare(outline)
        if planned:
            # A line planned for the edge of one stratum may lie over its neighbour, and is no sample of that.
            numbered = [
                (number, line)
                for number, (line, plan) in enumerate(zip(lines, planned, strict=True), 1)
                if len(line.frames) and (plan.stratum == name if plan.stratum else _crosses(line, outline, swath_m))
            ]
        else:
            found = find_lines([leg for leg in legs if _crosses(leg, outline, swath_m)], swath_m)
            numbered = list(enumerate(found, max((one.line or 0 for one in transects), default=0) + 1))
        transects += _cut(frames, stratum, outline, numbered)
    return Effort(strata, transects, sampled=True, unflown=[line.path for line in lines if not len(line.frames)])


def _crosses(line: Line, outline: BaseGeometry, swath_m: float) -> bool:
    """Whether the line is one of the stratum's own, and does not only graze it or overrun into it."""
    return outline.intersects(line.path) and (line.path & outline).length >= min(swath_m, line.length / 2)


def _cut(frames: Frames, stratum: int, outline: BaseGeometry, lines: list[tuple[int, Line]]) -> list[Transect]:
    """Ground that two lines show belongs to the first."""
    strips = np.array([shapely.union_all(frames.footprints[line.frames]) for _, line in lines], object)
    tree, transects = shapely.STRtree(strips), []
    for index, (number, line) in enumerate(lines):
        touching = tree.query(strips[index], "intersects")
        ground = polygons_of((strips[index] & outline) - frames.slivers)
        for earlier in np.sort(touching[touching < index])[::-1]:
            ground = polygons_of(ground - strips[earlier])
        if ground.area >= MIN_TRANSECT_M2:
            transects.append(Transect(stratum, number, line.frames, ground, (line.path & outline).length, line.path))
    return transects
