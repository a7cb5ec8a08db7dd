"""A mission in DJI's WPML: a KMZ with a template that the app shows, and the waylines that the aircraft flies.

The enterprise form follows DJI's Cloud API documentation. DJI Fly's is undocumented, and follows files that it saved.
"""

import io
import json
import time
import zipfile
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from skycount_ground.estimates.plans.aircraft import Aircraft
from skycount_ground.estimates.plans.design import Plan
from skycount_ground.estimates.plans.missions import Mission
from skycount_ground.surveys.areas.formats import PLAN_KEY
from skycount_ground.surveys.areas.kml import xml_text

MEDIA_TYPE = "application/vnd.google-earth.kmz"
NAMESPACE, CONSUMER_NAMESPACE = "http://www.dji.com/wpmz/1.0.2", "http://www.uav.com/wpmz/1.0.2"
STOP, PASS = "toPointAndStopWithDiscontinuityCurvature", "toPointAndPassWithContinuityCurvature"
MAX_DAMPING_M = 1.0
DOWN_DEG = -90
_KML_ELEMENTS = {"Document", "Folder", "Placemark", "Point", "coordinates"}

Node = dict[str, Any]  # elements by name, in order; a list is that element several times

HEADING = {
    "waypointHeadingMode": "followWayline",
    "waypointHeadingAngle": 0,
    "waypointPoiPoint": "0.000000,0.000000,0.000000",
    "waypointHeadingAngleEnable": 0,
    "waypointHeadingPathMode": "followBadArc",
}
GIMBAL_DOWN = {
    "gimbalHeadingYawBase": "aircraft",
    "gimbalRotateMode": "absoluteAngle",
    "gimbalPitchRotateEnable": 1,
    "gimbalPitchRotateAngle": DOWN_DEG,
    "gimbalRollRotateEnable": 0,
    "gimbalRollRotateAngle": 0,
    "gimbalYawRotateEnable": 0,
    "gimbalYawRotateAngle": 0,
    "gimbalRotateTimeEnable": 0,
    "gimbalRotateTime": 0,
    "payloadPositionIndex": 0,
}


def dji_mission(plan: Plan, mission: Mission, aircraft: Aircraft) -> bytes:
    """The whole plan's area and lines ride along in the template, as KML's extended data."""
    config, now_ms = _config(plan, mission, aircraft), round(1000 * time.time())
    groups = _action_groups(plan, mission, aircraft)
    template: Node = {"author": "Skycount", "createTime": now_ms, "updateTime": now_ms, "missionConfig": config}
    if not aircraft.is_consumer:
        template["Folder"] = _template_folder(plan, mission, groups)
    waylines = {"missionConfig": config, "Folder": _waylines_folder(plan, mission, groups)}
    area = json.dumps({**plan.area.to_geojson(), "seed": plan.request.seed})
    extended = f'<ExtendedData><Data name="{PLAN_KEY}"><value>{xml_text(area)}</value></Data></ExtendedData>'
    namespace = CONSUMER_NAMESPACE if aircraft.is_consumer else NAMESPACE
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("wpmz/template.kml", _document(namespace, template, extended))
        archive.writestr("wpmz/waylines.wpml", _document(namespace, waylines))
    return file.getvalue()


def _config(plan: Plan, mission: Mission, aircraft: Aircraft) -> Node:
    config = {
        "flyToWaylineMode": "safely",
        "finishAction": "goHome",
        "exitOnRCLost": "executeLostAction",
        "executeRCLostAction": "goBack",
        "takeOffSecurityHeight": max(mission.approach_height_m, 2),
        "globalTransitionalSpeed": plan.request.speed_m_s,
        **({} if aircraft.is_consumer else {"globalRTHHeight": mission.transit_height_m}),
        "droneInfo": {"droneEnumValue": aircraft.code, "droneSubEnumValue": aircraft.sub_code},
    }
    if not aircraft.is_consumer:
        config["payloadInfo"] = {"payloadEnumValue": aircraft.payload, "payloadPositionIndex": 0}
    return config


def _template_folder(plan: Plan, mission: Mission, groups: list[list[Node]]) -> Node:
    """Waypoints, since a mapping template would lay its own lines and lose the random start."""

    def own(speed_m_s: float) -> Node:
        is_usual = speed_m_s == plan.request.speed_m_s
        speed = {"useGlobalSpeed": 1} if is_usual else {"useGlobalSpeed": 0, "waypointSpeed": speed_m_s}
        return {"useGlobalHeight": 0, **speed, "useGlobalHeadingParam": 1, "useGlobalTurnParam": 0}

    return {
        "templateType": "waypoint",
        "templateId": 0,
        "waylineCoordinateSysParam": {"coordinateMode": "WGS84", "heightMode": "relativeToStartPoint"},
        "autoFlightSpeed": plan.request.speed_m_s,
        "globalHeight": plan.height_m,
        "gimbalPitchMode": "usePointSetting",
        "globalWaypointHeadingParam": HEADING,
        "globalWaypointTurnMode": STOP,
        "globalUseStraightLine": 1,
        "Placemark": [
            {**place, "ellipsoidHeight": height_m, "height": height_m, **own(speed_m_s), **turn}
            | {"gimbalPitchAngle": DOWN_DEG, "actionGroup": actions}
            for (place, height_m, speed_m_s, turn), actions in zip(_waypoints(mission), groups, strict=True)
        ],
    }


def _waylines_folder(plan: Plan, mission: Mission, groups: list[list[Node]]) -> Node:
    gimbal = {"waypointGimbalHeadingParam": {"waypointGimbalPitchAngle": DOWN_DEG, "waypointGimbalYawAngle": 0}}
    return {
        "templateId": 0,
        "executeHeightMode": "relativeToStartPoint",
        "waylineId": 0,
        "distance": round(float(mission.waypoints.legs_m.sum()), 1),
        "duration": round(mission.flight_s, 1),
        "autoFlightSpeed": plan.request.speed_m_s,
        "Placemark": [
            {**place, "executeHeight": height_m, "waypointSpeed": speed_m_s, "waypointHeadingParam": HEADING, **turn}
            | {"actionGroup": actions, **gimbal}
            for (place, height_m, speed_m_s, turn), actions in zip(_waypoints(mission), groups, strict=True)
        ],
    }


def _waypoints(mission: Mission) -> Iterator[tuple[Node, float, float, Node]]:
    """The aircraft stops to turn, and flies through the rest. Two waypoints' damping must fit the leg between them."""
    legs_m = np.pad(mission.waypoints.legs_m, 1)
    damping_m = np.minimum(MAX_DAMPING_M, np.minimum(legs_m[:-1], legs_m[1:]) / 3).round(2) * ~mission.waypoints.turn
    for index, ((lat, lon), height_m) in enumerate(zip(mission.lat_lon, mission.height_m.tolist(), strict=True)):
        turn = {"waypointTurnMode": PASS if damping_m[index] else STOP, "waypointTurnDampingDist": damping_m[index]}
        place = {"Point": {"coordinates": f"{lon:.8f},{lat:.8f}"}, "index": index}
        yield place, height_m, float(mission.speed_m_s[index]), {"waypointTurnParam": turn, "useStraightLine": 1}


def _action_groups(plan: Plan, mission: Mission, aircraft: Aircraft) -> list[list[Node]]:
    """For each waypoint, those that begin there."""
    waypoints, ids = mission.waypoints, count()
    lenses = {} if aircraft.is_consumer else {"useGlobalPayloadLensIndex": 0, "payloadLensIndex": aircraft.lenses}
    photo = "takePhoto", {"payloadPositionIndex": 0, **lenses}
    groups: list[list[Node]] = [[] for _ in range(len(waypoints))]

    def add(first: int, last: int, action: tuple[str, Node], trigger: Node | None = None) -> None:
        groups[first].append(
            {
                "actionGroupId": next(ids),
                "actionGroupStartIndex": first,
                "actionGroupEndIndex": last,
                "actionGroupMode": "sequence",
                "actionTrigger": trigger or {"actionTriggerType": "reachPoint"},
                "action": {"actionId": 0, "actionActuatorFunc": action[0], "actionActuatorFuncParam": action[1]},
            }
        )

    add(0, 0, ("gimbalRotate", GIMBAL_DOWN))
    if aircraft.is_consumer:
        for index in np.flatnonzero(waypoints.photo).tolist():
            add(index, index, photo)
    else:
        by_distance = {"actionTriggerType": "multipleDistance", "actionTriggerParam": round(plan.trigger_m, 2)}
        for first, last in mission.lines:
            add(first, last, photo, by_distance)
            add(last, last, photo)  # the last whole interval may end well short of the line's end
    return groups


def _document(namespace: str, node: Node, extra: str = "") -> str:
    start = f'<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:wpml="{namespace}">\n<Document>'
    return "\n".join(
        ['<?xml version="1.0" encoding="UTF-8"?>', start, *_lines(node, 1), f"{extra}</Document>\n</kml>\n"]
    )


def _lines(node: Node, depth: int) -> Iterator[str]:
    for name, values in node.items():
        tag, indent = name if name in _KML_ELEMENTS else f"wpml:{name}", "  " * depth
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, dict):
                yield from (f"{indent}<{tag}>", *_lines(value, depth + 1), f"{indent}</{tag}>")
            else:
                yield f"{indent}<{tag}>{f'{value:g}' if isinstance(value, float) else value}</{tag}>"
