"""A still, or a folder of them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skycount_core.frames import Frame, Pose
from skycount_core.originals import content_id
from skycount_core.pictures import MAX_PIXELS
from skycount_edge.source_options import Lens, SourceOptions
from skycount_edge.sources.base import LeftOut, Shot, Source, gap_shot
from skycount_edge.sources.card import Still, in_flight_order, read_header
from skycount_edge.sources.posing import frame_camera, frame_pose, with_telemetry
from skycount_edge.sources.twins import THERMAL_LEFT_OUT, Twins
from skycount_edge.telemetry.clocks import TRIGGER_S, find_offset_s, misses_s
from skycount_edge.telemetry.opening import open_log
from skycount_edge.telemetry.positions import still_key
from skycount_edge.telemetry.track import Log, TelemetryError

MAX_FILE_BYTES = 1 << 30
JPEG_END = b"\xff\xd9"


class Stills(Source):
    """Headers are read first, for the order and the twins. Each file is then read whole, once, in its turn."""

    def __init__(self, root: Path, paths: list[Path], options: SourceOptions) -> None:
        super().__init__(options)
        self.root = root
        self._twins = Twins(options.lens)
        self._names_by_id: dict[str, str] = {}
        self._stills = self._without_twins([read_header(path, root) for path in paths])
        self.total = len(self._stills)
        self._log = open_log(options)
        self._clock_offset_s = options.clock_offset_s or 0.0
        self._triggers_s = np.array(self._log.track.triggers_s if self._log else [])
        if self._log:
            self._match(self._log)

    def _without_twins(self, stills: list[Still]) -> list[Still]:
        stills = in_flight_order(stills)
        self._twins.add(stills)
        reasons = [self._twins.reason_left_out(still) for still in stills]
        self.left_out += [LeftOut(still.name, why) for still, why in zip(stills, reasons, strict=True) if why]
        if self.options.lens is not Lens.THERMAL and any(why and why.startswith("thermal") for why in reasons):
            self.note(THERMAL_LEFT_OUT)
        return [still for still, why in zip(stills, reasons, strict=True) if not why]

    def _match(self, log: Log) -> None:
        """Refuse telemetry that cannot be this flight's, and find the camera's clock in it."""
        self.notes += log.notes
        if not self._stills:
            return
        times_s = [still.time.timestamp() for still in self._stills if still.time]
        if log.by_still:
            times_by_row = defaultdict(set)
            for still in self._stills:
                times_by_row[_row_key(still, log)].add(still.time)
            if set(times_by_row) == {None}:
                raise TelemetryError(f"{log.name}: no row names one of these stills, such as {self._stills[0].name}")
            if shared := next((key for key, times in times_by_row.items() if key and len(times) > 1), None):
                raise TelemetryError(f"{log.name}: several stills are named {shared}; add each one's folder")
        elif not log.dated or not times_s:
            raise TelemetryError(f"{log.name}: stills are matched to it by date and time, which one of the two lacks")
        elif self.options.clock_offset_s is None:
            self._clock_offset_s = find_offset_s(times_s, log)
            if abs(self._clock_offset_s) > TRIGGER_S:
                self.note(f"the camera's clock was set {self._clock_offset_s:+.1f} s to match {log.name}")

    def _shots(self) -> Iterator[Shot]:
        for still in self._stills:
            if self.stopping.is_set():
                return
            if shot := self._unless_copy(self._read(still)):
                yield shot

    def _unless_copy(self, shot: Shot) -> Shot | None:
        if first := self._names_by_id.get(shot.frame.id):
            if first != shot.frame.name:
                self.left_out.append(LeftOut(shot.frame.name, f"copy of {first}"))
            self.total = self.total and self.total - 1
            return None
        self._names_by_id[shot.frame.id] = shot.frame.name
        self.source_bytes += len(shot.encoded or b"")
        return shot

    def _read(self, still: Still) -> Shot:
        if still.tags is None:
            return gap_shot(still.name, still.fault or "unreadable", path=still.path)
        tags, logged = still.tags, self._logged(still)
        if logged and logged.lat is None:
            self.note(f"{self.options.telemetry} has no position for some stills")
        reading = with_telemetry(tags.reading, logged) if logged else tags.reading
        if tags.caveat and reading.pose.lat is None:
            self.note(tags.caveat)
        pose = frame_pose(reading, self.options, self.note, tags.roll_to_upright_deg)
        encoded = self._twins.reason_unsearched(still) or _read_whole(still)
        if isinstance(encoded, str):
            return gap_shot(still.name, encoded, still.time, pose, still.path)
        camera = frame_camera(tags.size_px, tags.optics, self.options, tags.camera_name)
        zoned = bool(tags.reading.time and tags.reading.time.tzinfo)
        frame = Frame(content_id(encoded), still.name, still.time, pose, camera, time_is_utc=zoned)
        return Shot(frame, encoded, path=still.path)

    def _logged(self, still: Still) -> Pose | None:
        if self._log is None:
            return None
        if self._log.by_still or still.time is None:
            return self._log.by_still.get(_row_key(still, self._log) or "", Pose())
        time_s = still.time.timestamp() + self._clock_offset_s
        if len(self._triggers_s) and abs(miss_s := misses_s(np.array(time_s), self._triggers_s)) < TRIGGER_S:
            time_s += float(miss_s)
        return self._log.track.pose_at(time_s)


def _row_key(still: Still, log: Log) -> str | None:
    """A table may name a still with any number of its folders, and with or without its suffix."""
    parts = still_key(still.path.absolute().as_posix()).split("/")
    endings = ["/".join(parts[index:]) for index in range(len(parts))]
    return next((key for name in endings for key in (name, name.rpartition(".")[0]) if key in log.by_still), None)


def fault_of(still: Still) -> str | None:
    """Why the still would be a gap, as far as that shows without decoding it."""
    if still.tags is None:
        return still.fault
    return found if isinstance(found := _read_whole(still), str) else None


def _read_whole(still: Still) -> bytes | str:
    """The file's bytes, or why it is a gap."""
    assert still.tags
    width_px, height_px = still.tags.size_px
    if width_px * height_px > MAX_PIXELS:
        return f"{width_px} x {height_px} px is over the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        if still.path.stat().st_size > MAX_FILE_BYTES:
            return f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB"
        encoded = still.path.read_bytes()
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    # The end marker cannot occur inside picture data, and previews or padding may follow it.
    if still.tags.scan_offset is not None and encoded.rfind(JPEG_END, still.tags.scan_offset) < 0:
        return "the file is cut short"
    return encoded
