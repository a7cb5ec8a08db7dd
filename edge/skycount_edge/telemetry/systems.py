"""Which of the systems on a MAVLink network carries the camera. A radio also carries trackers and other aircraft."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

GROUND_TYPES = (dialect.MAV_TYPE_ANTENNA_TRACKER, dialect.MAV_TYPE_GCS)
SHUTTER_MESSAGES = ("CAMERA_FEEDBACK", "CAMERA_IMAGE_CAPTURED")
MOVED_E7 = 3000  # about 30 m, which a receiver at rest does not wander
AIRBORNE_MM = 5000


@dataclass
class _System:
    component: int | None = None  # the first to report a position
    start_e7: tuple[int, int] = (0, 0)
    on_ground: bool = False
    airborne: bool = False
    moved: bool = False
    takes_pictures: bool = False
    order: int = 0


class Systems:
    def __init__(self) -> None:
        self._systems: dict[int, _System] = defaultdict(_System)

    def hear(self, message: Any) -> None:
        kind, system = message.get_type(), self._systems[message.get_srcSystem()]
        if kind == "HEARTBEAT" and message.autopilot != dialect.MAV_AUTOPILOT_INVALID:
            system.on_ground = message.type in GROUND_TYPES
        elif kind in SHUTTER_MESSAGES:
            system.takes_pictures = True
        elif kind == "GLOBAL_POSITION_INT" and (message.lat or message.lon):
            if system.component is None:
                system.order = sum(other.component is not None for other in self._systems.values())
                system.component, system.start_e7 = message.get_srcComponent(), (message.lat, message.lon)
            system.airborne |= abs(message.relative_alt) > AIRBORNE_MM
            system.moved |= abs(message.lat - system.start_e7[0]) + abs(message.lon - system.start_e7[1]) > MOVED_E7

    @property
    def aircraft(self) -> tuple[int, int | None] | None:
        """The ids of the system and, once it has reported a position, its autopilot. Among equals, the first to."""
        ranks = {
            (number, one.component): (
                one.component is not None,
                one.takes_pictures,
                one.airborne,
                one.moved,
                -one.order,
            )
            for number, one in self._systems.items()
            if (one.component is not None or one.takes_pictures) and not one.on_ground
        }
        return max(ranks, key=ranks.__getitem__, default=None)

    @property
    def flying(self) -> int:
        return sum(one.airborne and one.moved and not one.on_ground for one in self._systems.values())
