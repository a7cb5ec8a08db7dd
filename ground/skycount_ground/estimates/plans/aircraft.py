"""The aircraft that missions are written for. DJI's codes are from its Cloud API documentation of WPML."""

from dataclasses import dataclass
from enum import Enum

from skycount_ground.base.errors import StationError


class MissionFormat(str, Enum):
    QGROUNDCONTROL = "qgroundcontrol"
    DJI = "dji"


@dataclass(frozen=True)
class Aircraft:
    label: str
    format: MissionFormat
    code: int  # MAVLink's MAV_AUTOPILOT, or DJI's droneEnumValue
    sub_code: int = 0
    payload: int = 0
    camera: str | None = None  # the preset that it usually carries
    lenses: str = "wide"
    max_speed_m_s: float = 15.0
    is_consumer: bool = False  # flown by DJI Fly, which shoots only at waypoints and takes few of them


_DJI, _QGC = MissionFormat.DJI, MissionFormat.QGROUNDCONTROL
AIRCRAFT = {
    "ardupilot": Aircraft("ArduPilot", _QGC, 3, max_speed_m_s=100),
    "px4": Aircraft("PX4", _QGC, 12, max_speed_m_s=100),
    "mavic-3e": Aircraft("DJI Mavic 3E", _DJI, 77, 0, 66, "mavic-3e"),
    "mavic-3t": Aircraft("DJI Mavic 3T", _DJI, 77, 1, 67, "mavic-3t", "wide,ir"),
    "m30": Aircraft("DJI Matrice 30", _DJI, 67, 0, 52, "matrice-30"),
    "m30t": Aircraft("DJI Matrice 30T", _DJI, 67, 1, 53, "matrice-30", "wide,ir"),
    "m300": Aircraft("DJI Matrice 300 with an H20", _DJI, 60, 0, 42, "zenmuse-h20"),
    "m350": Aircraft("DJI Matrice 350 with an H20", _DJI, 89, 0, 42, "zenmuse-h20"),
    "dji-fly": Aircraft("DJI Fly (Mini 4 Pro, Air 3, Mavic 3)", _DJI, 68, camera="mini-4-pro", is_consumer=True),
}
OTHER_CARRIERS = {"mavic-3": "dji-fly", "matrice-30t-thermal": "m30t", "zenmuse-p1-35mm": "m350"}


def find_aircraft(name: str | None, form: MissionFormat | None, camera: str | None) -> Aircraft:
    """Without a name: ArduPilot, or for DJI the aircraft that carries the camera, and else the Mavic 3E."""
    if name is None:
        if form is not _DJI:
            return AIRCRAFT["ardupilot"]
        key = _key(camera or "mavic-3e")
        if key == "mini-3":
            raise StationError("the Mini 3 flies no waypoint missions; a Mini 4 Pro's camera is mini-4-pro")
        carrying = (aircraft for aircraft in AIRCRAFT.values() if aircraft.camera == key.removesuffix("-thermal"))
        return next(carrying, AIRCRAFT[OTHER_CARRIERS.get(key, "mavic-3e")])
    if (aircraft := AIRCRAFT.get(_key(name))) is None:
        raise StationError(f"no aircraft is named {name!r}; there are {', '.join(AIRCRAFT)}")
    if form not in (None, aircraft.format):
        raise StationError(f"{aircraft.label} flies missions in the format {aircraft.format.value}")
    return aircraft


def _key(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").split())
