"""From an area, a camera and an animal's size to lines on the ground."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from skycount_core.frames import Camera
from skycount_ground.base.errors import StationError
from skycount_ground.estimates.statistics.intervals import Quantity, add, interval
from skycount_ground.surveys.areas.reading import MAX_LINES
from skycount_ground.surveys.areas.shapes import Area, PlannedLine, to_degrees

MAX_HEIGHT_M = 120.0  # the usual legal ceiling
RESOLUTION_MARGIN = 0.75  # of the coarsest resolution that the model can use: room for blur and for falling ground
SIDE_OVERLAP = 0.4
FORWARD_OVERLAP = 0.7
MIN_SAMPLE_LINES = 4  # in each stratum
RUN_IN_M = 20.0  # before and after each line, so that the aircraft is level on it
SPEED_M_PER_S = 8.0
TURN_S = 6.0
CLIMB_M_PER_S = 3.0


@dataclass(frozen=True)
class Request:
    camera: Camera  # with its longer side across the line
    coarsest_cm_per_px: float
    coverage: float | None = None  # the share of each stratum to sample; None for a total count
    height_m: float | None = None
    heading_deg: float | None = None
    speed_m_s: float = SPEED_M_PER_S
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("--sample, in percent,", self.coverage and 100 * self.coverage, 1, 100)
        check_range("--height-m", self.height_m, 1, 5000)
        check_range("--heading-deg", self.heading_deg, -360, 360)
        check_range("--speed-m-s", self.speed_m_s, 0.5, 100)


def check_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise StationError(f"{name} must be from {low:g} to {high:g}, not {value:g}")


@dataclass(frozen=True)
class StratumPlan:
    name: str
    area_m2: float
    searched_m2: float
    spacing_m: float
    heading_deg: float
    lines_m: np.ndarray  # (line, end, 2), in the order and the direction flown


@dataclass(frozen=True)
class Plan:
    area: Area  # with the lines
    request: Request
    height_m: float
    cm_per_px: float
    swath_m: float
    trigger_m: float
    strata: list[StratumPlan]

    @property
    def lines_m(self) -> np.ndarray:
        return np.concatenate([stratum.lines_m for stratum in self.strata])

    @property
    def route_m(self) -> np.ndarray:
        """For each line, four points: run-in, start, end and run-out."""
        along = np.diff(self.lines_m, axis=1)
        run_m = RUN_IN_M * along / np.linalg.norm(along, axis=2, keepdims=True)
        return np.concatenate([self.lines_m[:, :1] - run_m, self.lines_m, self.lines_m[:, 1:] + run_m], 1)

    @property
    def distance_m(self) -> float:
        """From the first run-in, and back to it."""
        return shapely.LinearRing(self.route_m.reshape(-1, 2)).length

    @property
    def frames(self) -> int:
        return int((np.linalg.norm(np.diff(self.lines_m, axis=1), axis=2) // self.trigger_m + 1).sum())

    def precision(self, animals: float, herd: float) -> float | None:
        """Of a sample, from its sampling error alone: for herds of geometric size, spread evenly at random."""
        area_m2 = sum(stratum.area_m2 for stratum in self.strata)
        parts = []
        for stratum in self.strata:
            expected, expansion = animals * stratum.area_m2 / area_m2, stratum.area_m2 / stratum.searched_m2
            variance = expected * (2 * herd - 1) * max(expansion - 1, 0)
            parts.append(Quantity(expected, variance, max(len(stratum.lines_m) - 1, 1)))
        return interval(add(parts)).precision if self.request.coverage else None


def design_survey(area: Area, request: Request) -> Plan:
    camera, focal_px = request.camera, request.camera.focal_px or math.nan
    highest_m = request.coarsest_cm_per_px / 100 * focal_px
    height_m = request.height_m or max(math.floor(min(RESOLUTION_MARGIN * highest_m, MAX_HEIGHT_M)), 1)
    if not height_m <= highest_m:
        raise StationError(f"from {height_m:g} m the animals are too small for the model; stay under {highest_m:.0f} m")
    swath_m, along_m = (side_px * height_m / focal_px for side_px in (camera.width_px, camera.height_px))
    rng, strata = np.random.default_rng(request.seed), list[StratumPlan]()
    for name, outline in area.strata_m().items():
        heading_deg = _heading_deg(outline, request)
        lines_m, spacing_m = _lay_lines(outline, heading_deg, swath_m, request.coverage, rng)
        if not len(lines_m):
            raise StationError(f"no line crosses {name!r}, whose pieces are too small to sample; count it whole")
        strips = shapely.buffer(shapely.linestrings(lines_m), swath_m / 2, cap_style="square")
        searched_m2 = (shapely.union_all(strips) & outline).area
        start_m = strata[-1].lines_m[-1, 1] if strata else lines_m[0, 0]
        strata.append(StratumPlan(name, outline.area, searched_m2, spacing_m, heading_deg, _ordered(lines_m, start_m)))
    lines = [
        PlannedLine(to_degrees(shapely.LineString(line), area.plane), stratum.name)
        for stratum in strata
        for line in stratum.lines_m
    ]
    _check_lines(len(lines))
    trigger_m = (1 - FORWARD_OVERLAP) * along_m
    return Plan(Area(area.strata, lines), request, height_m, 100 * height_m / focal_px, swath_m, trigger_m, strata)


def _heading_deg(outline: BaseGeometry, request: Request) -> float:
    """A total count flies the long way, for few turns. A sample flies the short way, for many transects."""
    if request.heading_deg is not None:
        return request.heading_deg % 180
    sides = np.diff(shapely.get_coordinates(outline.minimum_rotated_rectangle)[:3], axis=0)
    east, north = sorted(sides, key=np.linalg.norm)[0 if request.coverage else 1]
    return round(math.degrees(math.atan2(east, north)), 1) % 180


def _lay_lines(
    outline: BaseGeometry, heading_deg: float, swath_m: float, coverage: float | None, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Parallel lines, each from where it first meets the stratum to where it last does; and their spacing."""
    sine, cosine = math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg))
    turn = np.array([[cosine, -sine], [sine, cosine]])  # to (across, along)
    turned = shapely.transform(outline, lambda points: points @ turn.T)
    left, bottom, right, top = turned.bounds
    if coverage:
        spacing_m = max(min(swath_m / coverage, (right - left) / MIN_SAMPLE_LINES), swath_m)
        # Strips that only clip the edge are drawn too, so that all ground has the same chance.
        first_m, last_m = left - swath_m / 2 + rng.uniform(0, spacing_m), right + swath_m / 2
        count = math.ceil((last_m - first_m) / spacing_m)
    else:
        spacing_m = (1 - SIDE_OVERLAP) * swath_m
        count = math.ceil((right - left) / spacing_m)
        first_m = (left + right - (count - 1) * spacing_m) / 2
    _check_lines(count)
    lines, reach_m = [], (swath_m if coverage else spacing_m) / 2
    for offset_m in first_m + spacing_m * np.arange(count):
        if (part := turned & shapely.box(offset_m - reach_m, bottom, offset_m + reach_m, top)).area:
            lines.append([[offset_m, part.bounds[1]], [offset_m, part.bounds[3]]])
    return np.reshape(lines, (-1, 2, 2)) @ turn, spacing_m


def _check_lines(count: int) -> None:
    if count > MAX_LINES:
        raise StationError(f"that takes {count:,} lines, and a plan may have {MAX_LINES:,}; sample less of the area")


def _ordered(lines_m: np.ndarray, start_m: np.ndarray) -> np.ndarray:
    """Back and forth, from the corner nearest to `start_m`."""
    corners = [lines_m, lines_m[:, ::-1], lines_m[::-1], lines_m[::-1, ::-1]]
    ordered = min(corners, key=lambda lines: float(np.linalg.norm(lines[0, 0] - start_m))).copy()
    ordered[1::2] = ordered[1::2, ::-1].copy()
    return ordered
