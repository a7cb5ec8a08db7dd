"""A plan's waypoints, split into one mission for each battery."""

import math
from dataclasses import dataclass

import numpy as np

from skycount_core.geometry import Floats
from skycount_ground.base.errors import StationError
from skycount_ground.estimates.plans.aircraft import Aircraft, MissionFormat
from skycount_ground.estimates.plans.design import CLIMB_M_PER_S, TURN_S, Plan, check_range
from skycount_ground.estimates.plans.route import Waypoints, elevations_m, lay_waypoints
from skycount_ground.geometry.terrain.elevations import Terrain

BATTERY_MINUTES = 25.0
MAX_MISSIONS = 200
MAX_CONSUMER_WAYPOINTS = 200
MAX_TAKE_OFF_KM = 20
MIN_SPEED_M_PER_S = 1.0  # the least that DJI's missions allow
TRANSIT_STEP_M, MAX_TRANSITS = 5.0, 100


@dataclass(frozen=True)
class Flying:
    aircraft: Aircraft
    battery_minutes: float = BATTERY_MINUTES
    take_off: tuple[float, float] | None = None  # latitude and longitude; else under each mission's first waypoint
    terrain: Terrain | None = None

    def __post_init__(self) -> None:
        check_range("--battery-minutes", self.battery_minutes, 3, 600)
        if self.terrain:
            self.terrain.check_unit()


@dataclass(frozen=True)
class Mission:
    """Heights are over the take-off point."""

    waypoints: Waypoints
    lat_lon: Floats
    height_m: Floats
    speed_m_s: Floats  # on the leg that begins at each waypoint
    take_off: tuple[float, float]
    approach_height_m: float  # clears the ground on the way to the first waypoint
    transit_height_m: float  # and on the way back from any
    flight_s: float

    @property
    def lines(self) -> list[tuple[int, int]]:
        """The first and last waypoint of each stretch that is photographed."""
        edges = np.flatnonzero(np.diff(self.waypoints.shooting[:-1], prepend=False, append=False)).tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))


def plan_missions(plan: Plan, flying: Flying) -> list[Mission]:
    """QGroundControl resumes a mission after a change of battery by itself, so it gets them all in one."""
    aircraft, speed_m_s = flying.aircraft, plan.request.speed_m_s
    if speed_m_s > aircraft.max_speed_m_s:
        raise StationError(f"{aircraft.label} flies missions at {aircraft.max_speed_m_s:g} m/s at most")
    home_m = _home_m(plan, flying.take_off)
    waypoints = lay_waypoints(plan, flying.terrain, at_each_photo=aircraft.is_consumer)
    legs_s = np.maximum(
        waypoints.legs_m / _speeds_m_s(plan, waypoints)[:-1], np.abs(np.diff(waypoints.ground_m)) / CLIMB_M_PER_S
    )
    elapsed_s = np.append(0, np.cumsum(legs_s + TURN_S * waypoints.turn[1:]))
    run_outs = np.flatnonzero(waypoints.turn)[1::2]
    missions, first = list[Mission](), 0
    while first < len(waypoints):
        if len(missions) == MAX_MISSIONS:
            raise StationError(f"that takes over {MAX_MISSIONS} batteries; sample less of the area")
        start_m = waypoints.position_m[first] if home_m is None else home_m
        base_m = _ground_m(plan, flying, start_m[None])[0]
        rest = waypoints[first:]
        transit_s = np.linalg.norm(rest.position_m - start_m, axis=1) / speed_m_s
        transit_s += (plan.height_m + np.abs(rest.ground_m - base_m)) / CLIMB_M_PER_S
        flight_s = transit_s[0] + TURN_S + elapsed_s[first:] - elapsed_s[first] + transit_s
        last = first + _last_waypoint(flying, flight_s, run_outs[run_outs > first] - first, rest)
        missions.append(_mission(plan, flying, waypoints[first : last + 1], start_m, flight_s[last - first]))
        first = last + 1 if last in run_outs else last  # a line that was cut goes on from the same waypoint
    return missions


def _speeds_m_s(plan: Plan, waypoints: Waypoints) -> Floats:
    """Slow enough on each leg for the aircraft to climb or descend with the ground."""
    slopes = np.append(waypoints.slopes, 0).clip(1e-9)
    return np.minimum(plan.request.speed_m_s, (np.floor(10 * CLIMB_M_PER_S / slopes) / 10).clip(MIN_SPEED_M_PER_S))


def _home_m(plan: Plan, take_off: tuple[float, float] | None) -> Floats | None:
    if take_off is None:
        return None
    home_m = plan.area.plane.to_metres(take_off)
    is_near_side = math.isclose(plan.area.plane.to_lat_lon(home_m)[0], take_off[0], abs_tol=1e-3)
    if not (is_near_side and np.linalg.norm(plan.route_m - home_m, axis=2).min() < 1000 * MAX_TAKE_OFF_KM):
        raise StationError(f"the take-off point lies over {MAX_TAKE_OFF_KM} km from the lines; is its latitude first?")
    return home_m


def _last_waypoint(flying: Flying, flight_s: Floats, run_outs: np.ndarray, rest: Waypoints) -> int:
    """The end of the last whole line that fits, or where a longer line than that must be cut."""
    if flying.aircraft.format is not MissionFormat.DJI:
        return len(flight_s) - 1
    fitting = int(np.append(flight_s > 60 * flying.battery_minutes, True).argmax())
    fitting = min(fitting, MAX_CONSUMER_WAYPOINTS) if flying.aircraft.is_consumer else fitting
    ends = run_outs[run_outs < fitting]
    cuts = np.flatnonzero((rest.shooting[1:] & rest.shooting[:-1])[: max(fitting - 1, 0)]) + 1
    if not len(ends) and not len(cuts):
        raise StationError(
            f"a battery of {flying.battery_minutes:g} minutes does not reach the next line and come back; "
            "take off nearer, or fly faster"
        )
    return int(ends[-1] if len(ends) else cuts[-1])


def _ground_m(plan: Plan, flying: Flying, points_m: Floats) -> Floats:
    return elevations_m(flying.terrain, plan.area.plane, points_m) if flying.terrain else np.zeros(len(points_m))


def _mission(plan: Plan, flying: Flying, waypoints: Waypoints, start_m: Floats, flight_s: float) -> Mission:
    plane, base_m = plan.area.plane, _ground_m(plan, flying, start_m[None])[0]

    def clearing_m(some: Waypoints) -> float:
        under_m = np.append(some.ground_m, base_m)
        if flying.terrain:
            reach_m = some.position_m[:: math.ceil(len(some) / MAX_TRANSITS)] - start_m
            shares = np.linspace(0, 1, 2 + int(np.linalg.norm(reach_m, axis=1).max() / TRANSIT_STEP_M))
            on_the_way = plane.to_lat_lon((start_m + shares[:, None, None] * reach_m).reshape(-1, 2))
            under_m = np.append(under_m, flying.terrain.elevation_m(on_the_way))
        return math.ceil(plan.height_m + np.nanmax(under_m) - base_m)

    lat, lon = plane.to_lat_lon(start_m).round(8).tolist()
    return Mission(
        waypoints=waypoints,
        lat_lon=plane.to_lat_lon(waypoints.position_m).round(8),
        height_m=(plan.height_m + waypoints.ground_m - base_m).round(2),
        speed_m_s=_speeds_m_s(plan, waypoints),
        take_off=(lat, lon),
        approach_height_m=clearing_m(waypoints[:1]),
        transit_height_m=clearing_m(waypoints),
        flight_s=float(flight_s),
    )
