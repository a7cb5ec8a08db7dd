"""ArduPilot's onboard log (.BIN), which describes its own messages in FMT records."""

import math
import struct
from collections import defaultdict
from datetime import datetime, timezone
from pathlib import Path
from statistics import median

from skycount_core.frames import Pose
from skycount_edge.source_options import SourceOptions
from skycount_edge.telemetry.attitude import from_angles
from skycount_edge.telemetry.readings import Reading, position
from skycount_edge.telemetry.track import Log, TelemetryError
from skycount_edge.telemetry.vehicle import VehicleTrack

MAX_LOG_BYTES = 1 << 30
RECORD_START = b"\xa3\x95"
FORMAT_TYPE = 0x80
FORMAT_RECORD = struct.Struct("<3xBB4s16s64s")
WANTED = frozenset({"GPS", "POS", "ATT", "MNT", "RFND", "TERR", "CAM", "TRIG"})
CODES = dict(zip("bBhHiIfdqQgMcCeELnNZa", [*"bBhHiIfdqQeBhHiIi", "4s", "16s", "64s", "64s"], strict=True))
DIVISORS = {"c": 100, "C": 100, "e": 100, "E": 100, "L": 10**7}
GPS_EPOCH_S = 315_964_800 - 18  # less the leap seconds, unchanged since 2017
WEEK_S = 604_800
FIX_3D, TERRAIN_OK, RANGE_GOOD, FACING_DOWN = 3, 2, 4, 25
SAMPLE_S = 0.05  # attitude may be logged 400 times a second
_AXES = ("Yaw", "Pitch", "Roll")

Record = dict[str, float]


def read_dataflash(path: Path, options: SourceOptions) -> Log:
    if path.stat().st_size > MAX_LOG_BYTES:
        raise TelemetryError(f"{path}: an ArduPilot log may be at most {MAX_LOG_BYTES >> 20} MiB")
    records = _records(path.read_bytes())
    # With a feedback wire, TRIG is the command and CAM the exposure itself.
    shutters = [one for one in records["CAM"] or records["TRIG"] if "Lat" in one and "Lng" in one]
    first_camera = min((one.get("I", 0) for one in shutters), default=0)
    shutters = [one for one in shutters if one.get("I", 0) == first_camera]
    fixes = [one for one in records["GPS"] if one.get("Status", 0) >= FIX_3D and not one.get("I")]
    offsets_s = [
        GPS_EPOCH_S + one[week] * WEEK_S + one[ms] / 1000 - one["TimeUS"] / 1e6
        for found, week, ms in ((fixes, "GWk", "GMS"), (shutters, "GPSWeek", "GPSTime"))
        for one in found
        if 0 < one.get(week, 0) < 10_000 and 0 <= one.get(ms, -1) <= WEEK_S * 1000
    ]
    if not offsets_s:
        raise TelemetryError(f"{path}: no usable telemetry; not an ArduPilot log, or its receiver never had a fix")
    track, boot_s = VehicleTrack(options), median(offsets_s)
    _add_attitudes_and_heights(track, records, boot_s)
    places = records["POS"] or fixes
    readings = [reading for one in places if (reading := _reading(one, boot_s, "RelHomeAlt"))]
    for reading in readings:
        assert reading.time
        track.add(reading.time.timestamp(), reading.pose)
    for one in shutters:
        track.add_trigger(_time_s(one, boot_s), one["Lat"], one["Lng"], one.get("RelAlt", 0))
        track.add_airframe(_time_s(one, boot_s), *(one.get(axis[0], one.get(axis, math.nan)) for axis in _AXES))
    readings = readings or [reading for one in shutters if (reading := _reading(one, boot_s, "RelAlt"))]
    if not readings:
        raise TelemetryError(f"{path}: no usable telemetry; no POS, GPS, CAM or TRIG message holds a position")
    return Log(str(path), track.with_camera_angles(readings), track, dated=True)


def _time_s(record: Record, boot_s: float) -> float:
    return boot_s + record["TimeUS"] / 1e6


def _reading(record: Record, boot_s: float, height: str) -> Reading | None:
    lat, lon = position(record.get("Lat"), record.get("Lng"))
    height_m = record[height] if math.isfinite(record.get(height, math.nan)) else None
    time = datetime.fromtimestamp(_time_s(record, boot_s), timezone.utc)
    return None if lat is None else Reading(Pose(lat, lon, height_m), time)


def _add_attitudes_and_heights(track: VehicleTrack, records: dict[str, list[Record]], boot_s: float) -> None:
    for one in {one["TimeUS"] // (SAMPLE_S * 1e6): one for one in records["ATT"]}.values():
        track.add_airframe(_time_s(one, boot_s), *(one.get(axis, math.nan) for axis in _AXES))
    for one in records["MNT"]:
        # A gimbal that does not report its angles is taken to be where it was told to be.
        yaw_north, yaw_nose, pitch, roll = (
            next((one[key] for key in (name, f"D{name}") if math.isfinite(one.get(key, math.nan))), None)
            for name in ("YawE", "YawB", "Pitch", "Roll")
        )
        if pitch is not None:
            rotation = from_angles((yaw_nose or 0.0) if yaw_north is None else yaw_north, pitch, roll or 0.0)
            track.add_gimbal(_time_s(one, boot_s), one.get("I"), rotation, yaw_north is not None)
    for one in records["TERR"]:
        if one.get("Status") == TERRAIN_OK and one.get("Spacing"):
            track.ground_height_m.add(_time_s(one, boot_s), one.get("CHeight", math.nan))
    for one in records["RFND"]:
        if (one.get("Stat"), one.get("Orient")) == (RANGE_GOOD, FACING_DOWN):
            track.range_m.add(_time_s(one, boot_s), one.get("Dist", math.nan))


def _records(data: bytes) -> dict[str, list[Record]]:
    """The wanted records by name. There is no checksum: a record is believed if another starts where it ends."""
    records: dict[str, list[Record]] = defaultdict(list)
    lengths = {FORMAT_TYPE: FORMAT_RECORD.size}
    layouts: dict[int, tuple[str, struct.Struct, list[str], list[int]]] = {}
    at, size = data.find(RECORD_START), len(data)
    while 0 <= at < size - 2:
        kind = data[at + 2]
        end = at + lengths.get(kind, size + 1)
        if end > size or not RECORD_START.startswith(data[end : end + 2]):
            at = data.find(RECORD_START, at + 1)
            continue
        if kind == FORMAT_TYPE:
            described, length, *texts = FORMAT_RECORD.unpack_from(data, at)
            name, codes, columns = (text.partition(b"\0")[0].decode("latin-1") for text in texts)
            if described != FORMAT_TYPE and length > 2:
                lengths[described] = length
                layouts.pop(described, None)
                layout = struct.Struct("<3x" + "".join(CODES.get(code, "") for code in codes))
                if name in WANTED and layout.size == length and columns.startswith("TimeUS,") and codes[:1] == "Q":
                    layouts[described] = name, layout, columns.split(","), [DIVISORS.get(code, 1) for code in codes]
        elif kind in layouts:
            name, layout, keys, divisors = layouts[kind]
            fields = zip(keys, layout.unpack_from(data, at), divisors, strict=False)
            record = {key: value / divisor for key, value, divisor in fields if not isinstance(value, bytes)}
            if record["TimeUS"] < WEEK_S * 1e6:
                records[name].append(record)
        at = end
    return records
