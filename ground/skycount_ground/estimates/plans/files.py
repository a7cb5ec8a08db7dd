"""A plan as the files that ground control software reads."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from skycount_ground.estimates.plans.aircraft import Aircraft, MissionFormat
from skycount_ground.estimates.plans.design import Plan
from skycount_ground.estimates.plans.dji import dji_mission
from skycount_ground.estimates.plans.missions import Mission
from skycount_ground.estimates.plans.route import MAX_LEG_M
from skycount_ground.surveys.areas.formats import PLAN_KEY
from skycount_ground.surveys.areas.kml import kml_lines

# From MAVLink's common message set.
WAYPOINT, RETURN_TO_LAUNCH, TAKE_OFF, CHANGE_SPEED, TRIGGER_BY_DISTANCE = 16, 20, 22, 178, 206
FRAME_MISSION, FRAME_ABOVE_HOME = 2, 3
QUADROTOR, GROUND_SPEED = 2, 1


def mission_files(plan: Plan, aircraft: Aircraft, missions: list[Mission], name: str) -> dict[str, bytes]:
    """By the ending of each file's name."""
    if aircraft.format is MissionFormat.DJI:
        endings = [f"-{number}.kmz" for number in range(1, len(missions) + 1)] if len(missions) > 1 else [".kmz"]
        return {ending: dji_mission(plan, one, aircraft) for ending, one in zip(endings, missions, strict=True)}
    return {".plan": qgroundcontrol_plan(plan, missions[0], aircraft).encode(), ".kml": kml_plan(plan, name).encode()}


def qgroundcontrol_plan(plan: Plan, route: Mission, aircraft: Aircraft) -> str:
    """Plain waypoints, since QGroundControl would lay a survey pattern's lines anew and lose the random start.

    The area rides along under a key that it ignores. As a fence it would stop the aircraft at every turn.
    """
    items = [_at(TAKE_OFF, route.take_off, route.approach_height_m)]
    items.append(_do(CHANGE_SPEED, GROUND_SPEED, plan.request.speed_m_s, -1))
    items += [_at(WAYPOINT, point, route.approach_height_m) for point in _approach(plan, route)]
    triggers_m = {
        index: step_m for line in route.lines for index, step_m in zip(line, (plan.trigger_m, 0), strict=True)
    }
    speeds_m_s = [plan.request.speed_m_s, *route.speed_m_s.tolist()]
    for index, (point, height_m) in enumerate(zip(route.lat_lon.tolist(), route.height_m.tolist(), strict=True)):
        items.append(_at(WAYPOINT, point, height_m))
        if speeds_m_s[index + 1] != speeds_m_s[index]:
            items.append(_do(CHANGE_SPEED, GROUND_SPEED, speeds_m_s[index + 1], -1))
        if index in triggers_m:
            items.append(_do(TRIGGER_BY_DISTANCE, round(triggers_m[index], 2), 0, 1))
    if route.transit_height_m > math.ceil(route.height_m[-1]):  # an autopilot returns at the height that it has
        items.append(_at(WAYPOINT, route.lat_lon[-1].tolist(), route.transit_height_m))
    items.append(_do(RETURN_TO_LAUNCH))
    mission = {
        "version": 2,
        "firmwareType": aircraft.code,
        "vehicleType": QUADROTOR,
        "cruiseSpeed": plan.request.speed_m_s,
        "hoverSpeed": plan.request.speed_m_s,
        "globalPlanAltitudeMode": 1,
        "plannedHomePosition": [*route.take_off, 0],
        "items": [
            {"type": "SimpleItem", "autoContinue": True, "doJumpId": number, **item}
            for number, item in enumerate(items, 1)
        ],
    }
    document = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "Skycount",
        "mission": mission,
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
        PLAN_KEY: {**plan.area.to_geojson(), "seed": plan.request.seed},
    }
    return json.dumps(document) + "\n"


def kml_plan(plan: Plan, name: str) -> str:
    return "".join(kml_lines(name, plan.area.to_geojson()["features"]))


def _approach(plan: Plan, route: Mission) -> list[list[float]]:
    """Level, in short legs, from a take-off point that lies elsewhere to above the first waypoint."""
    home_m, first_m = plan.area.plane.to_metres(route.take_off), route.waypoints.position_m[0]
    legs = math.ceil(round(np.linalg.norm(first_m - home_m)) / MAX_LEG_M)
    points_m = np.linspace(home_m, first_m, legs + 1)[1 : legs + (route.approach_height_m > route.height_m[0] + 1)]
    return plan.area.plane.to_lat_lon(points_m).round(8).tolist()


def _at(command: int, lat_lon: Sequence[float], height_m: float) -> dict[str, Any]:
    height = {"Altitude": height_m, "AltitudeMode": 1, "AMSLAltAboveTerrain": None}
    return {"command": command, "frame": FRAME_ABOVE_HOME, "params": [0, 0, 0, None, *lat_lon, height_m], **height}


def _do(command: int, *params: float) -> dict[str, Any]:
    return {"command": command, "frame": FRAME_MISSION, "params": [*params, *[0] * (7 - len(params))]}
