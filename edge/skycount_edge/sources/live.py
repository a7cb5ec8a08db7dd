"""A live stream or camera. One thread keeps up with it and samples it, however slowly the shots are taken away."""

import logging
import queue
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone

import av

from skycount_core.frames import Frame, Pose
from skycount_core.originals import content_id
from skycount_core.pictures import encode
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources.base import Shot, Source, SourceError, gap_shot
from skycount_edge.sources.cameras import Optics
from skycount_edge.sources.devices import READ_TIMEOUT_S, csi_command, open_live, shown_name
from skycount_edge.sources.posing import frame_camera, frame_pose
from skycount_edge.sources.sampling import Sample, Sampler, Selection
from skycount_edge.sources.timing import Moment, StreamTimer
from skycount_edge.sources.video import decoded
from skycount_edge.telemetry.opening import open_autopilot
from skycount_edge.telemetry.readings import Reading

STALL_S = 2.0
RETRY_S = 0.5
POLL_S = 0.1
SETTLE_S = 1.5  # a shot waits this long for the position, and any burst of late pictures, that follow it
RAW_WAITING = 8  # further shots wait as JPEGs
MAX_WAITING_BYTES = 256 << 20
NOT_YET = "no picture has come"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Waiting:
    """A shot that has yet to be given its time and pose."""

    shot: Shot
    moment: Moment


class Live(Source):
    live = True

    def __init__(self, location: str, options: SourceOptions) -> None:
        super().__init__(options)
        if location.startswith("csi:"):
            csi_command(location)
        self._location, self._name = location, shown_name(location)
        self._autopilot = open_autopilot(options)
        self._sampler = Sampler(options.overlap)
        self._waiting: queue.Queue[_Waiting | Exception] = queue.Queue()
        self._queued_bytes = self._taken_bytes = 0
        self._sampling = threading.Lock()
        self._ended = threading.Event()
        self._last_picture_s: float | None = None
        self._first_side_px = 0  # --focal-px is of this size; a lost stream may return at another
        self._behind_s = 0.0
        self._stalled = False
        self._failure = NOT_YET

    def _shots(self) -> Iterator[Shot]:
        threading.Thread(target=self._read, name="camera", daemon=True).start()
        threading.Thread(target=self._watch, name="stalls", daemon=True).start()
        try:
            while not self._ended.is_set() or not self._waiting.empty():
                try:
                    waiting = self._waiting.get(timeout=POLL_S)
                except queue.Empty:
                    continue
                if isinstance(waiting, Exception):
                    raise waiting
                yield self._placed(waiting)
            if self._last_picture_s is None and not self.stopping.is_set():
                raise SourceError(f"{self._name}: {self._failure}")
        finally:
            self._ended.set()
            if self._autopilot:
                self._autopilot.close()

    def _watch(self) -> None:
        """The reader cannot report a stall, or end, while it is blocked in one."""
        started_s, idle_s = time.monotonic(), self.options.idle_s
        while not self._ended.wait(POLL_S):
            with self._sampling:
                now_s = time.monotonic()
                self._report_stall(now_s)
                idle = idle_s is not None and now_s - (self._last_picture_s or started_s) > idle_s
                if idle or self.stopping.is_set():
                    self._queue(self._sampler.flush())
                    if self._behind_s > STALL_S / 2:
                        unread = gap_shot("", f"decoding was {self._behind_s:.0f} s behind the stream at its end")
                        self._waiting.put(_Waiting(unread, Moment.at(now_s - self._behind_s)))
                    self._ended.set()

    def _report_stall(self, now_s: float) -> None:
        last_s = self._last_picture_s
        if last_s and now_s - last_s > STALL_S and not self._stalled and not self._ended.is_set():
            self._stalled = True
            self._queue(self._sampler.flush())
            self._waiting.put(_Waiting(gap_shot("", "the stream stalled"), Moment.at(last_s + POLL_S)))

    def _read(self) -> None:
        try:
            while not self._ended.is_set():
                failure = self._play()
                if failure != self._failure and not self._ended.is_set() and self._location != "-":
                    logger.warning("%s: %s; trying again", self._name, failure)
                self._failure = failure
                if self._location == "-":
                    with self._sampling:
                        self._queue(self._sampler.flush())
                        self._ended.set()
                self._ended.wait(RETRY_S)
        except Exception as error:
            self._waiting.put(error)

    def _play(self) -> str:
        """Until the stream is lost; then says how."""
        try:
            with open_live(self._location) as video:
                if not video.streams.video:
                    return "the stream holds no video"
                stamped = not av.format.Flags(video.format.flags) & av.format.Flags.no_timestamps
                timer, stale = StreamTimer(time.monotonic()), False
                for number, packet in enumerate(video.demux(video.streams.video[0])):
                    stamp = packet.dts if packet.dts is not None else packet.pts
                    stamp_s = float(stamp * packet.time_base) if stamp is not None and packet.time_base else None
                    waited_s = timer.arrived(time.monotonic(), stamp_s if stamped else None)
                    self.source_bytes += packet.size
                    # FFmpeg holds a stream's latest picture back, and lets it go, long stale, when the read times out.
                    stale = (stamped and waited_s >= READ_TIMEOUT_S) or (stale and not packet.size)
                    for picture in decoded(packet):
                        # RTSP's first picture has no stamp, and has waited while the stream was probed.
                        if not stale and not (stamped and number == 0 and picture.pts is None):
                            self._see(picture, timer.moment(picture.time))
                    if self._ended.is_set():
                        break
                    timer.ready_s = time.monotonic()
        except av.ExitError:
            return "no picture came"
        except (av.FFmpegError, OSError) as error:
            return str(error.strerror)
        return "the stream ended"

    def _see(self, picture: av.VideoFrame, moment: Moment) -> None:
        size_px = picture.width, picture.height
        self._first_side_px = self._first_side_px or max(size_px)
        optics = Optics(calibrated_px=self.options.focal_px, full_size_px=self._first_side_px)
        camera = frame_camera(size_px, optics, replace(self.options, focal_px=None, override_tags=False))
        sample = Sample(picture, moment.monotonic_s, self._pose(moment.monotonic_s), camera, moment)
        with self._sampling:
            if self._ended.is_set():
                return
            self._report_stall(time.monotonic())
            self._last_picture_s, self._stalled = time.monotonic(), False
            self._behind_s = moment.arrival_s - moment.monotonic_s
            damaged = picture.is_corrupt
            self._queue(self._sampler.fail(sample, "the stream is damaged") if damaged else self._sampler.feed(sample))

    def _queue(self, selected: list[Selection]) -> None:
        for sample, gap in selected:
            if self._queued_bytes - self._taken_bytes > MAX_WAITING_BYTES:
                gap = gap or "screening fell too far behind the camera"
            if gap:
                self._waiting.put(_Waiting(gap_shot("", gap), sample.origin))
                continue
            pixels = sample.pixels()
            frame_id = content_id(pixels[::8].tobytes(), str(sample.clock_s).encode())
            frame = Frame(frame_id, "", camera=sample.camera)
            shot = (
                Shot(frame, pixels=pixels) if self._waiting.qsize() < RAW_WAITING else Shot(frame, encode(pixels, 95))
            )
            self._queued_bytes += len(shot.encoded or b"")
            self._waiting.put(_Waiting(shot, sample.origin))

    def _pose(self, monotonic_s: float) -> Pose:
        moment_s = monotonic_s + (self.options.clock_offset_s or 0.0)
        logged = self._autopilot.pose_at(moment_s) if self._autopilot else Pose()
        return frame_pose(Reading(logged), self.options, self.note)

    def _placed(self, waiting: _Waiting) -> Shot:
        self._ended.wait(waiting.moment.arrival_s + SETTLE_S - time.monotonic())
        frame, monotonic_s = waiting.shot.frame, waiting.moment.monotonic_s
        pose = self._pose(monotonic_s)
        self._taken_bytes += len(waiting.shot.encoded or b"")
        when = datetime.now(timezone.utc) - timedelta(seconds=time.monotonic() - monotonic_s)
        when = self._autopilot.utc(monotonic_s) if self._autopilot else when
        name = f"live@{when:%Y-%m-%dT%H:%M:%S.%f}"[:-3]
        if frame.gap:
            return gap_shot(name, frame.gap, when, pose)
        if self._autopilot and pose.lat is None:
            self.note(f"some frames have no position: none came from {self._autopilot.address} at their time")
        return replace(waiting.shot, frame=replace(frame, name=name, time=when, pose=pose, time_is_utc=True))
