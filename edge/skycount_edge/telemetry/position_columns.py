"""The columns of a table of positions, as exiftool, Metashape, Pix4D, Airdata and spreadsheets name and fill them."""

import math
import re
from datetime import datetime, timedelta, timezone
from itertools import groupby

from skycount_core.tables import MISSING, Table, TableError

METRES = {"m": 1.0, "meters": 1.0, "metres": 1.0, "ft": 0.3048, "feet": 0.3048, "cm": 0.01, "mm": 0.001}
DEGREES = {"deg": 1.0, "degree": 1.0, "degrees": 1.0, "rad": 180 / math.pi, "radians": 180 / math.pi}
QUANTITIES = {
    "height": (
        METRES,
        ("height", "rel_alt", "relative altitude", "relativealtitude", "relative alt", "height above takeoff"),
    ),
    "agl": (METRES, ("agl", "height agl", "altitude agl", "height above ground", "abovegroundaltitude")),
    "gimbal_yaw": (DEGREES, ("gimbal yaw", "gimbal heading", "gimbalyawdegree", "camera yaw")),
    "gimbal_pitch": (DEGREES, ("gimbal pitch", "gimbalpitchdegree", "camera pitch")),
    "gimbal_roll": (DEGREES, ("gimbal roll", "gimbalrolldegree", "camera roll")),
    "yaw": (DEGREES, ("yaw", "heading", "compass heading", "flightyawdegree")),
    "pitch": (DEGREES, ("pitch",)),
    "roll": (DEGREES, ("roll",)),
}
_LATITUDES = ("lat", "latitude", "gpslatitude", "gps latitude", "y latitude")
_LONGITUDES = ("lon", "longitude", "gpslongitude", "gps longitude", "x longitude", "lng", "long")
_IN_DEGREES = ("", " deg", " degree", " degrees", " decimal degrees", " dd", " wgs84")
ALIASES = {
    "file": (
        *("filename", "file name", "image", "image name", "imagename", "photo", "label", "name"),
        *("sourcefile", "source file"),
    ),
    "time": (
        *("datetime", "date time", "timestamp", "utc", "time utc", "datetime utc", "timestamp utc"),
        *("unix time", "timestamp ms", "subsecdatetimeoriginal", "datetimeoriginal"),
    ),
    "date": ("date utc",),
    "time_s": ("offset_s", "seconds"),
    "time_ms": ("time millisecond", "time milliseconds", "offset_ms"),
    "lat": tuple(name + unit for name in _LATITUDES for unit in _IN_DEGREES),
    "lon": tuple(name + unit for name in _LONGITUDES for unit in _IN_DEGREES),
    "lat_ref": ("gpslatituderef", "gps latitude ref", "latitude ref", "lat hemisphere", "ns", "n s"),
    "lon_ref": ("gpslongituderef", "gps longitude ref", "longitude ref", "lon hemisphere", "ew", "e w"),
}
UNIX_S = (1e9, 4e9)

_PART = r"(\d{1,3}(?:[.,]\d{1,20})?)"
_SECONDS = rf"{_PART} ?(?:\"|''|\u2033|\u201d)?"
_MINUTES = rf"{_PART}(?: ?['\u2032\u2019: ] ?(?:{_SECONDS})?)?"
_SEXAGESIMAL = re.compile(rf"([NSEW+-]?) ?{_PART}(?: ?(?:deg|[°ºd: ]) ?(?:{_MINUTES})?)? ?([NSEW]?)", re.IGNORECASE)


def quantity(table: Table, name: str) -> list[float | None] | None:
    """In metres or degrees, whatever unit the column's name ends in. None without such a column."""
    units, names = QUANTITIES[name]
    for column, factor in (
        (f"{one} {unit}".strip(), factor) for one in names for unit, factor in (units | {"": 1.0}).items()
    ):
        if table.has(column):
            return [None if number is None else number * factor for number in table.optional_numbers(column)]
    return None


def coordinates(table: Table, column: str) -> list[float | None]:
    """Signed degrees, from decimals or from degrees, minutes and seconds, with a hemisphere beside them or apart."""
    letters, cells = {"lat": "NS", "lon": "EW"}[column], table.texts(column)
    try:
        degrees = table.optional_numbers(column)
    except TableError:
        if not any(re.search(r"[°º'\"]|\d[ :]\d|deg|^[NSEW] ?\d|\d ?[NSEW]$", cell, re.IGNORECASE) for cell in cells):
            raise
        degrees = [_degrees(table, row, column, cell, letters) for row, cell in enumerate(cells)]
    for row, reference in enumerate(table.texts(f"{column}_ref") if table.has(f"{column}_ref") else ()):
        if (value := degrees[row]) is not None and reference.lower() not in MISSING:
            if reference[0].upper() not in letters:
                raise table.error(row, f"the hemisphere of {column} is {reference[:40]!r}, not {' or '.join(letters)}")
            degrees[row] = -abs(value) if reference[0].upper() == letters[1] else value
    return degrees


def _degrees(table: Table, row: int, column: str, cell: str, letters: str) -> float | None:
    if cell.lower() in MISSING:
        return None
    if match := _SEXAGESIMAL.fullmatch(" ".join(cell.replace("\u2212", "-").split())):
        signs, parts = (match[1] + match[5]).upper(), [float(n.replace(",", ".")) for n in match.groups("0")[1:4]]
        if set(signs) <= set(f"+-{letters}") and max(parts[1:]) <= 60:
            degrees = parts[0] + parts[1] / 60 + parts[2] / 3600
            return -degrees if set(signs) & {"-", letters[1]} else degrees
    raise table.error(row, f"{column} is {cell[:40]!r}, which is not degrees like -42.5 or 42° 30' 0\" {letters[1]}")


def times(table: Table) -> list[datetime]:
    """Each row's date and time, as finely as any column gives it."""
    cells = table.texts("time")
    if re.fullmatch(r"[\d ,.']{10,}", cells[0]) and not table.has("date"):
        return [_from_unix(table, row, number) for row, number in enumerate(table.numbers("time"))]
    stamps = table.times("time", "date" if table.has("date") and re.match(r"\d\d?:\d\d\b", cells[0]) else None)
    if not any(re.search(r"(^|[ T,])\d\d?:\d\d:\d\d", cell) for cell in cells):
        raise table.error(
            0, f"time is {cells[0]!r}, without its seconds; give the column a format with seconds, and save it again"
        )
    if any(stamp.microsecond for stamp in stamps):
        return stamps
    if table.has("time_ms"):  # Airdata's stamps are cut to the second, so the latest start that fits them is right
        elapsed = [timedelta(milliseconds=ms) for ms in table.numbers("time_ms")]
        starts = [stamp - since for stamp, since in zip(stamps, elapsed, strict=True)]
        if max(starts) - min(starts) < timedelta(seconds=2):
            start = max(starts)
            return [start + since for since in elapsed]
    runs = [list(run) for _, run in groupby(stamps)]
    return [stamp + timedelta(seconds=index / len(run)) for run in runs for index, stamp in enumerate(run)]


def _from_unix(table: Table, row: int, number: float) -> datetime:
    for per_second in (1, 1e3, 1e6, 1e9):
        if UNIX_S[0] < number / per_second < UNIX_S[1]:
            return datetime.fromtimestamp(number / per_second, timezone.utc)
    raise table.error(row, f"time is {number:g}, which is neither a date and time nor seconds since 1970")
