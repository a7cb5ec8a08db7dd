"""A folder that the camera is still writing to."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from skycount_core.frames import Pose
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources.base import Shot
from skycount_edge.sources.card import PICTURE_SUFFIXES, UNREAD_SUFFIXES, Still, read_header, walk
from skycount_edge.sources.stills import Stills
from skycount_edge.telemetry.opening import open_autopilot

POLL_S = 0.25
TWIN_WAIT_S = 3.0  # for the still that a thermal or raw file belongs to
ABANDONED_S = 15.0  # an incomplete file that has not grown for this long is a gap
WRITE_S = 5.0  # from the shutter to the end of the file, at most


@dataclass
class _PendingFile:
    stamp: tuple[int, int]  # size and time of the last write
    since_s: float
    written_s: float | None  # on the same clock; None if nothing tells
    done: bool = False  # given as a gap; it is read again if it changes


class WatchedFolder(Stills):
    live = True

    def __init__(self, root: Path, options: SourceOptions) -> None:
        super().__init__(root, [], options)
        self.total = None
        self._autopilot = open_autopilot(options)
        self._pending: dict[str, _PendingFile] = {}
        self._done: set[str] = set()
        self._changed_s = time.monotonic()
        self._polled_s = math.nan  # no comparison with it holds, so files that were here already have no `written_s`
        self._poll_cost_s = 0.0
        self._poll()

    def _shots(self) -> Iterator[Shot]:
        try:
            while True:
                stopped, idle_s = self.stopping.wait(max(POLL_S, 20 * self._poll_cost_s)), self.options.idle_s
                settled = self._poll()
                ending = stopped or (idle_s is not None and time.monotonic() - self._changed_s > idle_s)
                for shot in self._take(self._unread() if ending else settled, ending):
                    yield shot
                    if self.stopping.is_set() and not ending:
                        return  # stills stay on the card, so a backlog of them does not hold up a stop
                if ending:
                    return
        finally:
            if self._autopilot:
                self._autopilot.close()

    def _unread(self) -> list[str]:
        return [path for path, file in self._pending.items() if not file.done]

    def _poll(self) -> list[str]:
        """The unread files that have not changed since the last poll."""
        now_s, busy_s, present = time.monotonic(), time.thread_time(), {}
        for path in walk(self.root, PICTURE_SUFFIXES):
            if path not in self._done:
                try:
                    status = os.stat(path)  # noqa: PTH116
                except OSError:
                    continue  # renamed since it was listed
                stamp, known = (status.st_size, status.st_mtime_ns), self._pending.get(path)
                present[path] = (
                    known
                    if known and known.stamp == stamp
                    else _PendingFile(stamp, now_s, self._written_s(status.st_mtime, now_s))
                )
                self._changed_s = max(self._changed_s, present[path].since_s)
        self._pending, self._polled_s = present, now_s
        self._poll_cost_s = min(time.thread_time() - busy_s, 0.1)
        return [path for path in self._unread() if present[path].since_s < now_s]

    def _written_s(self, modified_s: float, now_s: float) -> float | None:
        """A file's stamp may be by the camera's own clock, so it is believed only if it lies since the last poll."""
        written_s = time.monotonic() - (time.time() - modified_s)
        if self._polled_s - WRITE_S < written_s < now_s + 1:
            return written_s
        return now_s if now_s - self._polled_s < WRITE_S else None

    def _take(self, paths: list[str], ending: bool) -> Iterator[Shot]:
        now_s = time.monotonic()
        quiet_s = {path: float("inf") if ending else now_s - self._pending[path].since_s for path in paths}
        headers = {path: read_header(Path(path), self.root) for path in paths}
        ready = {still.path: path for path, still in headers.items() if quiet_s[path] >= self._settling_s(still)}
        self._done.update(ready.values())
        for still in self._without_twins([headers[path] for path in ready.values()]):
            path, shot = ready[still.path], self._read(still)
            if shot.frame.gap:
                self._done.discard(path)
                if quiet_s[path] < ABANDONED_S:
                    continue
                self._pending[path].done = True
            if kept := self._unless_copy(shot):
                yield kept
        self._pending = {path: file for path, file in self._pending.items() if path not in self._done}

    def _settling_s(self, still: Still) -> float:
        """How long a file must lie unchanged. A JPEG shows by itself whether it is whole."""
        if still.tags is None:
            return TWIN_WAIT_S if still.path.suffix.lower() in UNREAD_SUFFIXES else ABANDONED_S
        at_once = still.tags.lens is self.options.lens and still.tags.scan_offset is not None
        return 0.0 if at_once else TWIN_WAIT_S

    def _logged(self, still: Still) -> Pose | None:
        """By the camera's clock if it is set, else by when the file was written; the autopilot's trigger is best."""
        if self._autopilot is None or (file := self._pending.get(str(still.path))) is None:
            return super()._logged(still)
        now_s, offset_s, written_s = time.monotonic(), self.options.clock_offset_s, file.written_s
        if still.time:
            moment_s = now_s - (self._autopilot.utc(now_s) - still.time).total_seconds() + (offset_s or 0.0)
            if offset_s is not None or (written_s is not None and -1 <= written_s - moment_s <= WRITE_S):
                return self._autopilot.pose_at(self._autopilot.trigger_before(moment_s + 1, 1.5) or moment_s, 1.0)
        if written_s is None:
            return Pose()
        return self._autopilot.pose_at(self._autopilot.trigger_before(written_s, WRITE_S) or written_s, 1.0)
