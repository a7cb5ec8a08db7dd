"""A plan as waypoints: near enough together for the aircraft, and following the ground if there is a terrain."""

from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import shapely

from skycount_core.geometry import Floats, LocalPlane
from skycount_ground.base.errors import StationError
from skycount_ground.estimates.plans.design import Plan
from skycount_ground.geometry.terrain.elevations import Terrain

MAX_LEG_M = 800.0  # older PX4 refuses a leg over 900 m
MAX_WAYPOINTS = 60_000  # MAVLink and WPML count them in 16 bits
HEIGHT_TOLERANCE = 0.05  # of the height over the ground
PROFILE_STEP_M = 2.0
MAX_PROFILE_KM = 10_000
_FLATTENING = 1e3  # of a profile, so that a distance from a leg is a difference in height


@dataclass(frozen=True)
class Waypoints:
    """Parallel arrays, in the order flown."""

    position_m: Floats
    ground_m: Floats  # the elevation under it; 0 without a terrain
    shooting: np.ndarray  # on the leg that begins here
    photo: np.ndarray  # one of the evenly spaced places on a line
    turn: np.ndarray  # a line's run-in or run-out

    def __len__(self) -> int:
        return len(self.ground_m)

    def __getitem__(self, rows: slice | np.ndarray) -> "Waypoints":
        return Waypoints(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def legs_m(self) -> Floats:
        return np.linalg.norm(np.diff(self.position_m, axis=0), axis=1)

    @property
    def slopes(self) -> Floats:
        """Each leg's rise or fall over its length."""
        return np.abs(np.diff(self.ground_m)) / self.legs_m.clip(1e-9)


def lay_waypoints(plan: Plan, terrain: Terrain | None, at_each_photo: bool) -> Waypoints:
    corner = np.tile(np.arange(4), len(plan.lines_m))  # run-in, start, end and run-out
    on_line = (corner == 1) | (corner == 2)
    corners = Waypoints(plan.route_m.reshape(-1, 2), np.zeros(len(corner)), corner == 1, on_line, ~on_line)
    longest_m = np.where(corners.shooting[:-1] & at_each_photo, min(plan.trigger_m, MAX_LEG_M), MAX_LEG_M)
    parts = np.ceil(corners.legs_m / longest_m)
    _check_waypoints(parts.sum())
    waypoints, _ = _divided(corners, parts, photos=True)
    if terrain is not None:
        waypoints = _following(waypoints, terrain, plan.area.plane, HEIGHT_TOLERANCE * plan.height_m)
    _check_waypoints(len(waypoints))
    return waypoints


def _check_waypoints(count: float) -> None:
    if count > MAX_WAYPOINTS:
        raise StationError(f"that takes {count:,.0f} waypoints, and a plan may have {MAX_WAYPOINTS:,}; sample less")


def _divided(waypoints: Waypoints, parts: Floats, photos: bool) -> tuple[Waypoints, np.ndarray]:
    """With each leg cut into equal parts; and where the old waypoints now are."""
    counts = np.append(parts.clip(1), 1).astype(int)
    leg, old = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts
    share = (np.arange(len(leg)) - old[leg]) / counts[leg]
    steps_m = np.diff(waypoints.position_m, axis=0, append=waypoints.position_m[-1:])
    new, is_old = waypoints[leg], share == 0
    position_m = new.position_m + share[:, None] * steps_m[leg]
    photo = np.where(is_old, new.photo, new.shooting & photos)
    return Waypoints(position_m, new.ground_m, new.shooting, photo, new.turn & is_old), old


def _following(waypoints: Waypoints, terrain: Terrain, plane: LocalPlane, tolerance_m: float) -> Waypoints:
    """Add the fewest waypoints that keep each leg within the tolerance of the ground's profile (Douglas-Peucker)."""
    if waypoints.legs_m.sum() > 1000 * MAX_PROFILE_KM:
        raise StationError(f"a plan that follows a terrain may be at most {MAX_PROFILE_KM:,} km long")
    dense, old = _divided(waypoints, np.floor(waypoints.legs_m / PROFILE_STEP_M), photos=False)
    ground_m = elevations_m(terrain, plane, dense.position_m)
    step = _FLATTENING * PROFILE_STEP_M
    profile = np.column_stack([step * np.arange(len(dense)), ground_m])
    legs = [shapely.LineString(profile[start : end + 1]) for start, end in pairwise(old)]
    kept = shapely.get_coordinates(shapely.simplify(legs, tolerance_m, preserve_topology=False))[:, 0]
    rows = np.unique(np.round(kept / step).astype(int))
    return Waypoints(dense.position_m, ground_m, dense.shooting, dense.photo, dense.turn)[rows]


def elevations_m(terrain: Terrain, plane: LocalPlane, points_m: Floats) -> Floats:
    """Ground of unknown height is never flown over."""
    lat_lon = plane.to_lat_lon(points_m)
    ground_m = terrain.elevation_m(lat_lon)
    if np.isnan(ground_m).any():
        lat, lon = lat_lon[np.isnan(ground_m).argmax()]
        raise StationError(
            f"the terrain has no elevation at latitude {lat:.5f}, longitude {lon:.5f}, where the aircraft would fly; "
            "it must cover the take-off point, and reach about 50 m beyond the area"
        )
    return ground_m.astype(float)
