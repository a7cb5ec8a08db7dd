"""What an autopilot's MAVLink messages say about the camera, live or in a .tlog."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from statistics import median
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from skycount_core.frames import Pose
from skycount_edge.source_options import SourceOptions
from skycount_edge.telemetry.attitude import from_quaternion, to_angles
from skycount_edge.telemetry.readings import Reading, position
from skycount_edge.telemetry.systems import Systems
from skycount_edge.telemetry.track import Log, TelemetryError
from skycount_edge.telemetry.vehicle import VehicleTrack

MAX_TLOG_BYTES = 1 << 30
UNKNOWN_HEADING = 65535
YAW_LOCK, YAW_FROM_VEHICLE, YAW_FROM_NORTH = 16, 32, 64
DATED_S = (1e9, 4e9)  # a smaller stamp counts from boot, or the receiver has no time yet
STAMP_BYTES = 8
WANTED_IDS = frozenset(
    getattr(dialect, f"MAVLINK_MSG_ID_{name}")
    for name in (
        *("GLOBAL_POSITION_INT", "ATTITUDE", "SYSTEM_TIME", "TERRAIN_REPORT", "DISTANCE_SENSOR"),
        *("GIMBAL_DEVICE_ATTITUDE_STATUS", "CAMERA_IMAGE_CAPTURED", "CAMERA_FEEDBACK", "HEARTBEAT"),
    )
)
_PACKET_START = re.compile(b"[\xfd\xfe]")

Message = Any


class MavlinkTrack(VehicleTrack):
    """Of one system's messages."""

    def take(self, message: Message, time_s: float) -> None:
        kind = message.get_type()
        if kind == "GLOBAL_POSITION_INT":
            self.add(time_s, position_of(message))
        elif kind == "ATTITUDE":
            self.add_airframe(time_s, *map(math.degrees, (message.yaw, message.pitch, message.roll)))
        elif kind == "GIMBAL_DEVICE_ATTITUDE_STATUS" and any(message.q):
            from_north = message.flags & YAW_FROM_NORTH or message.flags & (YAW_FROM_VEHICLE | YAW_LOCK) == YAW_LOCK
            which = message.get_srcComponent(), getattr(message, "gimbal_device_id", 0)
            self.add_gimbal(time_s, which, from_quaternion(*message.q), bool(from_north))
        elif kind == "TERRAIN_REPORT" and message.spacing:
            self.ground_height_m.add(time_s, message.current_height)
        elif kind == "DISTANCE_SENSOR" and message.orientation == dialect.MAV_SENSOR_ROTATION_PITCH_270:
            if message.min_distance < message.current_distance < message.max_distance and message.signal_quality != 1:
                self.range_m.add(time_s, message.current_distance / 100)
        elif kind == "CAMERA_FEEDBACK":
            self.add_trigger(time_s, message.lat / 1e7, message.lng / 1e7, message.alt_rel)
            self.add_airframe(time_s, message.yaw, message.pitch, message.roll)
        elif kind == "CAMERA_IMAGE_CAPTURED" and message.capture_result == 1:
            self.add_trigger(time_s, message.lat / 1e7, message.lon / 1e7, message.relative_alt / 1000)
            # Cameras that do not know how they point send zeros or no rotation.
            if any(message.q[1:]):
                yaw_deg, pitch_deg, roll_deg = to_angles(from_quaternion(*message.q))
                if pitch_deg < -30:
                    self.add(time_s, Pose(yaw_deg=yaw_deg, pitch_deg=pitch_deg, roll_deg=roll_deg))


def position_of(message: Message) -> Pose:
    yaw_deg = None if message.hdg == UNKNOWN_HEADING else message.hdg / 100
    lat, lon = position(message.lat / 1e7, message.lon / 1e7)
    return Pose(lat, lon, message.relative_alt / 1000, yaw_deg)


def dated_s(stamp_us: int) -> float | None:
    return stamp_us / 1e6 if DATED_S[0] < stamp_us / 1e6 < DATED_S[1] else None


def _packets(data: bytes) -> Iterator[tuple[float | None, Message]]:
    """The wanted messages with the recorder's stamps. After a corrupt packet, the next whole one is found."""
    decoder, start = dialect.MAVLink(None), STAMP_BYTES
    while (found := _PACKET_START.search(data, start)) and (start := found.start()) + 10 <= len(data):
        if data[start] == 0xFD:
            end = start + 12 + data[start + 1] + 13 * (data[start + 2] & 1)
            message_id = int.from_bytes(data[start + 7 : start + 10], "little")
        else:
            end, message_id = start + 8 + data[start + 1], data[start + 5]
        stamp = data[start - STAMP_BYTES : start]
        if message_id not in WANTED_IDS:  # not worth a checksum: its length is right if a like stamp follows
            start = end + STAMP_BYTES if data[end : end + 3] == stamp[:3] else start + 1
            continue
        try:
            yield dated_s(int.from_bytes(stamp, "big")), decoder.decode(bytearray(data[start:end]))
            start = end + STAMP_BYTES
        except dialect.MAVError:
            start += 1


@dataclass
class _Boot:
    """The messages from one power-up of the autopilot, with its own clock, and what dates that clock."""

    messages: list[tuple[float, Message]] = field(default_factory=list)
    utc_minus_boot_s: list[float] = field(default_factory=list)
    stamp_minus_boot_s: list[float] = field(default_factory=list)


def _boots(packets: list[tuple[float | None, Message]], autopilot: tuple[int, int]) -> list[_Boot]:
    boots, boot_s = [_Boot()], None
    for stamp_s, message in packets:
        # A gimbal or a camera counts from its own boot, so its messages take the autopilot's latest time.
        if (message.get_srcSystem(), message.get_srcComponent()) == autopilot and hasattr(message, "time_boot_ms"):
            if boot_s is not None and message.time_boot_ms / 1000 < boot_s - 10:
                boots.append(_Boot())
            boot_s = message.time_boot_ms / 1000
            if stamp_s:
                boots[-1].stamp_minus_boot_s.append(stamp_s - boot_s)
            if message.get_type() == "SYSTEM_TIME" and (utc_s := dated_s(message.time_unix_usec)):
                boots[-1].utc_minus_boot_s.append(utc_s - boot_s)
        if boot_s is not None and message.get_srcSystem() == autopilot[0]:
            boots[-1].messages.append((boot_s, message))
    return boots


def read_tlog(path: Path, options: SourceOptions) -> Log:
    if path.stat().st_size > MAX_TLOG_BYTES:
        raise TelemetryError(f"{path}: a MAVLink log may be at most {MAX_TLOG_BYTES >> 20} MiB")
    packets = list(_packets(path.read_bytes()))
    systems = Systems()
    for _, message in packets:
        systems.hear(message)
    system, component = systems.aircraft or (0, None)
    if component is None:
        raise TelemetryError(
            f"{path}: no usable telemetry; no GLOBAL_POSITION_INT message holds an aircraft's position"
        )
    track = MavlinkTrack(options)
    log = Log(str(path), [], track, dated=True)
    for boot in _boots(packets, (system, component)):
        offset_s = median(boot.utc_minus_boot_s or boot.stamp_minus_boot_s or [0.0])
        if not boot.utc_minus_boot_s and not log.notes:
            log.notes.append(f"{path}: no SYSTEM_TIME dates the flight, so times are by the recorder's clock")
        for boot_s, message in boot.messages:
            shutter_us = getattr(message, "time_utc", 0) or getattr(message, "time_usec", 0)
            time_s = (boot.utc_minus_boot_s and dated_s(shutter_us)) or boot_s + offset_s
            track.take(message, time_s)
            if message.get_type() == "GLOBAL_POSITION_INT":
                log.readings.append(Reading(position_of(message), datetime.fromtimestamp(time_s, timezone.utc)))
    log.readings = track.with_camera_angles(log.readings)
    if systems.flying > 1:
        log.notes.append(f"{path}: several aircraft flew; the camera is taken to be on system {system}")
    return log
