"""A plan as the files that ground control software reads."""

import json
from typing import Any

from skycount_ground.estimates.plans.design import Plan
from skycount_ground.surveys.areas.formats import PLAN_KEY
from skycount_ground.surveys.areas.kml import kml_lines

# From MAVLink's common message set.
WAYPOINT, RETURN_TO_LAUNCH, TAKE_OFF, CHANGE_SPEED, TRIGGER_BY_DISTANCE = 16, 20, 22, 178, 206
FRAME_MISSION, FRAME_ABOVE_HOME = 2, 3
GENERIC_AUTOPILOT, QUADROTOR, GROUND_SPEED = 0, 2, 1


def qgroundcontrol_plan(plan: Plan) -> str:
    """Plain waypoints, since QGroundControl would lay a survey pattern's lines anew and lose the random start.

    The area rides along under a key that it ignores. As a fence it would stop the aircraft at every turn.
    """
    route = plan.area.plane.to_lat_lon(plan.route_m).round(8).tolist()
    items = [_at(TAKE_OFF, route[0][0], plan), _do(CHANGE_SPEED, GROUND_SPEED, plan.request.speed_m_s, -1)]
    for run_in, start, end, run_out in route:
        items += [_at(WAYPOINT, run_in, plan), _at(WAYPOINT, start, plan)]
        items += [_do(TRIGGER_BY_DISTANCE, round(plan.trigger_m, 2), 0, 1), _at(WAYPOINT, end, plan)]
        items += [_do(TRIGGER_BY_DISTANCE, 0, 0, 1), _at(WAYPOINT, run_out, plan)]
    items.append(_do(RETURN_TO_LAUNCH))
    mission = {
        "version": 2,
        "firmwareType": GENERIC_AUTOPILOT,
        "vehicleType": QUADROTOR,
        "cruiseSpeed": plan.request.speed_m_s,
        "hoverSpeed": plan.request.speed_m_s,
        "globalPlanAltitudeMode": 1,
        "plannedHomePosition": [*route[0][0], 0],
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


def _at(command: int, lat_lon: list[float], plan: Plan) -> dict[str, Any]:
    height = {"Altitude": plan.height_m, "AltitudeMode": 1, "AMSLAltAboveTerrain": None}
    return {"command": command, "frame": FRAME_ABOVE_HOME, "params": [0, 0, 0, None, *lat_lon, plan.height_m], **height}


def _do(command: int, *params: float) -> dict[str, Any]:
    return {"command": command, "frame": FRAME_MISSION, "params": [*params, *[0] * (7 - len(params))]}
