"""DJI's subtitle telemetry. Each cue is read by itself, since a file may change its dialect half way."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from skycount_core.frames import Pose
from skycount_core.text import decode_text
from skycount_edge.telemetry.readings import Reading, as_utc, finite, position
from skycount_edge.telemetry.track import Log, TelemetryError, Track

MAX_SUBTITLE_BYTES = 512 << 20
MAX_CUE_CHARS = 4000

_CLOCK = r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{3})"
_CUE_TIMES = re.compile(rf"{_CLOCK} *--> *{_CLOCK}")
_CUE_BREAK = re.compile(r"\n[ \t]*\n|\n(?=\d{1,9}[ \t]*\n\d\d:\d\d:\d\d[,.]\d{3} *-->)")
_DATE = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ T](\d\d?):(\d\d):(\d\d)(?:[.,](\d{3})(?:[.,]?(\d{3}))?)?")
_FIELD = re.compile(
    r"\b(latitude|longt?itude|rel_alt|gb_yaw|gb_pitch|gb_roll|focal_len|dzoom_ratio|barometer|hb|h)"
    r"(?: ?[:(] ?| )([-+]?[\d.]{1,20})"
)
_TRIPLE = re.compile(r"\b(gps|rtk|[fg]\.pry) ?\(([^()]{0,80})\)")


def read_subtitles(path: Path) -> Log:
    if path.stat().st_size > MAX_SUBTITLE_BYTES:
        raise TelemetryError(f"{path}: a subtitle file may be at most {MAX_SUBTITLE_BYTES >> 20} MiB")
    text = decode_text(path.read_bytes(), str(path), TelemetryError, strict=False)  # some write ° in Latin-1
    *blocks, last = _CUE_BREAK.split(re.sub(r"\r\n?", "\n", text))
    if last.rfind("[") > last.rfind("]") or not re.search(r"(\.\d+|:\d\d:\d\d)$", last[-20:]):
        last = last.rstrip("0123456789.-")  # a number that was cut short would read as another
    return log_of_cues(str(path), _timed([*blocks, last]))


def _timed(blocks: Iterable[str]) -> Iterator[tuple[float | None, str]]:
    """Each cue's start. The clock runs on where the files of a split recording were joined and it restarts."""
    base_s = last_start_s = last_end_s = 0.0
    for block in blocks:
        if not (match := _CUE_TIMES.search(block, 0, 100)):
            yield None, block
            continue
        h, m, s, ms, end_h, end_m, end_s, end_ms = map(int, match.groups())
        start_s = h * 3600 + m * 60 + s + ms / 1000
        if start_s < last_start_s and start_s <= 1:
            base_s += last_end_s
        last_start_s, last_end_s = start_s, end_h * 3600 + end_m * 60 + end_s + end_ms / 1000
        yield round(base_s + start_s, 3), block[match.end() :]


def log_of_cues(name: str, cues: Iterable[tuple[float | None, str]]) -> Log:
    """From each cue's start in the video and its text. A cue without a start is placed by its date."""
    log = Log(name, [], Track(), dated=False)
    last_place: Pose | None = None
    moved_s = -1.0
    for start_s, text in cues:
        reading = parse_cue(text[:MAX_CUE_CHARS])
        if reading.time is None and reading.pose == Pose():
            continue
        if start_s is None and reading.time:
            start_s = (as_utc(reading.time) - (log.start or as_utc(reading.time))).total_seconds()
        log.readings.append(replace(reading, offset_s=start_s))
        # Cues come for every frame of video, far oftener than the aircraft's sensors report.
        if start_s is not None and (reading.pose != last_place or start_s - moved_s >= 0.5):
            log.track.add(start_s, reading.pose)
            last_place, moved_s = reading.pose, start_s
    if not log.readings:
        raise TelemetryError(f"{name}: no usable telemetry; no cue holds a time, a position or a height")
    if not log.track.lat.times_s:
        log.notes.append(f"{name}: no usable telemetry for placing frames; no cue holds a position")
    elif not log.track.height_m.times_s:
        log.notes.append(f"{name}: no height above the take-off point; --height-m supplies one")
    return log


def parse_cue(text: str) -> Reading:
    text = text.lower()
    written = dict(_FIELD.findall(text))
    fields = {key: finite(value) for key, value in written.items()}
    triples = {key: value.split(",") for key, value in _TRIPLE.findall(text)}

    lat, lon = fields.get("latitude"), fields.get("longitude", fields.get("longtitude"))
    if len(gps := triples.get("rtk") or triples.get("gps", [])) >= 2:
        lon, lat = finite(gps[0]), finite(gps[1])
        if gps[-1].endswith("m"):  # the Matrice 300 writes latitude first
            lat, lon = lon, lat
    height_m = next((fields[key] for key in ("rel_alt", "barometer", "hb", "h") if key in fields), None)
    yaw, pitch, roll = fields.get("gb_yaw"), fields.get("gb_pitch"), fields.get("gb_roll")
    if len(gimbal := triples.get("g.pry", [])) == 3:
        pitch, roll, yaw = (finite(angle.strip(" °\ufffd")) for angle in gimbal)
    elif yaw is None and len(airframe := triples.get("f.pry", [])) == 3:
        yaw = finite(airframe[2].strip(" °\ufffd"))
    lat, lon = position(lat, lon)
    return Reading(Pose(lat, lon, height_m, yaw, pitch, roll), _date(text), None, _focal_35mm(written))


def _focal_35mm(written: dict[str, str]) -> float | None:
    """Older aircraft write whole numbers: tenths of a millimetre, and ten-thousandths of the digital zoom."""
    focal, zoom = finite(written.get("focal_len")), finite(written.get("dzoom_ratio")) or 1.0
    if not focal or focal < 0:
        return None
    if "." not in written["focal_len"] and focal >= 100:
        focal /= 10
    return focal * max(1.0, zoom / 10_000 if zoom >= 1000 else zoom)


def _date(text: str) -> datetime | None:
    if not (match := _DATE.search(text.upper())):
        return None
    year, month, day, hour, minute, second, ms, us = map(int, match.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second, ms * 1000 + us) if 1970 < year < 2200 else None  # noqa: DTZ001
    except ValueError:
        return None
