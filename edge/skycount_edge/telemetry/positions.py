"""A CSV file of positions: a row for each still by name, or rows over time."""

from pathlib import Path

from skycount_core.frames import Pose
from skycount_core.tables import MISSING, Table, TableError, read_table
from skycount_edge.telemetry.attitude import fixed_camera, to_angles
from skycount_edge.telemetry.position_columns import ALIASES, coordinates, quantity, times
from skycount_edge.telemetry.readings import Reading, as_utc, position
from skycount_edge.telemetry.track import Log, Track

PIX4D_COLUMNS = ("file", "lat", "lon")  # its files have no header, and this is their usual order
LEVEL_DEG = 30  # a median pitch above this much below level is an airframe's, or counts from straight down


def read_positions(path: Path) -> Log:
    table = read_table(path, ("lat", "lon"), ALIASES, PIX4D_COLUMNS)
    if not any(map(table.has, ("file", "time", "time_s", "time_ms"))):
        raise TableError(f"{path}: no column named file, time or time_s says which frame a row is for")
    log = Log(str(path), [], Track(), dated=table.has("time") and not table.has("time_s"))
    poses = _poses(table)
    if table.has("file"):
        for row, (name, pose) in enumerate(zip(table.texts("file"), poses, strict=True)):
            if name.lower() in MISSING and pose.lat is None:
                continue
            if log.by_still.setdefault(still_key(name), pose) != pose:
                raise table.error(row, f"{name} has another position above; add its folder to tell them apart")
            log.readings.append(Reading(pose, still=name))
    else:
        if log.dated:
            log.readings = [Reading(pose, time) for pose, time in zip(poses, times(table), strict=True)]
        else:
            column, per_s = ("time_s", 1) if table.has("time_s") else ("time_ms", 1000)
            offsets = zip(poses, table.numbers(column), strict=True)
            log.readings = [Reading(pose, None, offset / per_s) for pose, offset in offsets]
        log.readings.sort(key=_time_s)
        for reading in log.readings:
            log.track.add(_time_s(reading), reading.pose)
    if all(pose.height_m is None for pose in poses):
        log.notes.append(f"{path}: no height_m or agl_m column; an altitude above the sea is not used")
    return log


def still_key(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").casefold()


def _time_s(reading: Reading) -> float:
    return as_utc(reading.time).timestamp() if reading.time else reading.offset_s or 0.0


def _poses(table: Table) -> list[Pose]:
    blank = [None] * len(table)
    lats, lons = coordinates(table, "lat"), coordinates(table, "lon")
    if not table.titles and any(abs(lat or 0) > 90 for lat in lats):
        lats, lons = lons, lats
    columns = lats, lons, quantity(table, "agl") or blank, quantity(table, "height") or blank, _angles(table)
    poses = []
    for row, (lat, lon, agl_m, height_m, angles) in enumerate(zip(*columns, strict=True)):
        if abs(lat or 0) > 90 or abs(lon or 0) > 180:
            raise table.error(row, f"{lat}, {lon} is not a latitude and a longitude in degrees")
        (lat, lon), (yaw, pitch, roll) = position(lat, lon), angles
        poses.append(Pose(lat, lon, height_m if agl_m is None else agl_m, yaw, pitch, roll, agl_m is not None))
    return poses


def _angles(table: Table) -> list[tuple[float | None, float | None, float | None]]:
    """Beside a gimbal's columns, plain pitch and roll are the airframe's."""
    blank: list[float | None] = [None] * len(table)
    yaws = quantity(table, "gimbal_yaw") or quantity(table, "yaw") or blank
    if pitches := quantity(table, "gimbal_pitch"):
        angles = zip(yaws, pitches, quantity(table, "gimbal_roll") or blank, strict=True)
        return [(None, None, None) if one[1] == 0 and not any(one) else one for one in angles]
    pitches, rolls = quantity(table, "pitch") or blank, quantity(table, "roll") or blank
    known = sorted(pitch for pitch in pitches if pitch is not None)
    if "x_longitude" in table.titles and known and known[len(known) // 2] > -LEVEL_DEG:  # Metashape's 0 is down
        return [
            (yaw, None, None) if pitch is None else to_angles(fixed_camera((yaw or 0.0, pitch, roll or 0.0)))
            for yaw, pitch, roll in zip(yaws, pitches, rolls, strict=True)
        ]
    if known and known[len(known) // 2] > -LEVEL_DEG and known[0] > -60:
        raise TableError(f"{table.name}: pitch is near 0, which is the horizon; write -90 for down, or drop the column")
    return list(zip(yaws, pitches, rolls, strict=True))
