"""A video file, or a folder of them, such as the parts of a split recording."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import av

from skycount_core.frames import VIDEO_CUT_SHORT, Frame, Pose, video_frame_name
from skycount_core.originals import open_video, video_frame_id
from skycount_edge.source_options import Lens, SourceOptions
from skycount_edge.sources.base import LeftOut, Shot, Source, gap_shot
from skycount_edge.sources.cameras import Optics
from skycount_edge.sources.card import natural_key
from skycount_edge.sources.clips import Clip, own_telemetry, read_clip, start_time
from skycount_edge.sources.posing import frame_camera, frame_pose, with_telemetry
from skycount_edge.sources.sampling import Sample, Sampler, Selection
from skycount_edge.sources.tags import band_by_name, lens_by_name, shot_stem
from skycount_edge.sources.twins import THERMAL_LEFT_OUT
from skycount_edge.telemetry.clocks import find_offset_s
from skycount_edge.telemetry.opening import open_log
from skycount_edge.telemetry.readings import Reading
from skycount_edge.telemetry.track import Log, TelemetryError

MISSING_S = 2.0  # this much video without a picture is a gap


@dataclass
class _Part:
    """A clip with its place in time."""

    clip: Clip
    own: Log | None
    start: datetime | None
    log_start_s: float = 0.0  # where it starts on the track of the telemetry that the user named


class Videos(Source):
    def __init__(self, root: Path, paths: list[Path], options: SourceOptions) -> None:
        super().__init__(options)
        self._log = open_log(options)
        clips = sorted((read_clip(path, root) for path in paths), key=lambda clip: natural_key(clip.name))
        self._parts = [self._part(clip) for clip in self._without_twins(clips)]
        if all(part.start for part in self._parts if not part.clip.fault):
            self._parts.sort(key=lambda part: part.start.timestamp() if part.start else float("inf"))
        if self._log:
            self._place_on(self._log)
        self.source_bytes = sum(part.clip.size_bytes for part in self._parts)
        self._sampler = Sampler(options.overlap)
        self._last_id = ""

    def _without_twins(self, clips: list[Clip]) -> list[Clip]:
        order = [self.options.lens, *Lens]
        by_shot: dict[Path, Clip] = {}
        by_id: dict[str, Clip] = {}
        kept = []
        for clip in sorted(clips, key=lambda c: (bool(c.fault), order.index(lens_by_name(c.name)), -c.size_px[0])):
            twin = by_shot.setdefault(clip.path.parent / shot_stem(clip.path), clip)
            if twin is not clip:
                self.left_out.append(LeftOut(clip.name, f"twin of {twin.name}"))
                if lens_by_name(clip.name) is Lens.THERMAL:
                    self.note(THERMAL_LEFT_OUT)
            elif clip.id and (first := by_id.setdefault(clip.id, clip)) is not clip:
                self.left_out.append(LeftOut(clip.name, f"copy of {first.name}"))
            else:
                kept.append(clip)
        return sorted(kept, key=lambda clip: natural_key(clip.name))

    def _part(self, clip: Clip) -> _Part:
        own = None
        try:
            own = None if clip.fault else own_telemetry(clip)
            notes = own.notes if own else []
        except TelemetryError as error:
            notes = [str(error)]
        for line in self._log.notes if self._log else notes:
            self.note(line)
        return _Part(clip, own, start_time(clip, own))

    def _place_on(self, log: Log) -> None:
        """By the clips' clocks where both have one. Else the clips follow one another from the log's start."""
        if log.by_still:
            raise TelemetryError(
                f"{log.name}: its rows name stills; a video needs a time or time_s column, and no file"
            )
        parts, offset_s = [part for part in self._parts if not part.clip.fault], self.options.clock_offset_s
        if log.dated and parts and all(part.start for part in parts):
            starts_s = [part.start.timestamp() for part in parts if part.start]
            if offset_s is None:
                middles_s = [start_s + p.clip.duration_s / 2 for start_s, p in zip(starts_s, parts, strict=True)]
                if offset_s := find_offset_s(middles_s, log):
                    self.note(f"the camera's clock was set {offset_s:+g} s to match {log.name}")
            for part, start_s in zip(parts, starts_s, strict=True):
                part.log_start_s = start_s + (offset_s or 0.0)
            return
        if log.dated and offset_s is None:
            self.note(f"the video has no clock, so it is taken to start with {log.name}; see --clock-offset-s")
        origin_s = log.start.timestamp() if log.dated and log.start else 0.0
        elapsed_s = offset_s or 0.0
        for part in parts:
            part.log_start_s = origin_s + elapsed_s
            part.start = part.start or (log.start and log.start + timedelta(seconds=elapsed_s))
            elapsed_s += part.clip.duration_s

    def _shots(self) -> Iterator[Shot]:
        played_s = 0.0
        for part in self._parts:
            if part.clip.fault:
                yield from self._shots_of(self._sampler.flush())
                yield gap_shot(part.clip.name, part.clip.fault)
            else:
                yield from self._play(part, played_s)
                played_s += part.clip.duration_s
            # The next file may be another recording, so each file's last frame is picked.
            yield from self._shots_of(self._sampler.flush())

    def _play(self, part: _Part, played_s: float) -> Iterator[Shot]:
        due_s, band = 0.0, band_by_name(part.clip.name)
        for picture, offset_s, length_s in self._pictures(part.clip):
            if offset_s - due_s > MISSING_S:
                yield from self._missing(part, due_s, f"{offset_s - due_s:.0f} s of the video is missing or damaged")
            due_s = offset_s + length_s
            optics = Optics(focal_35mm=_focal_35mm(part.own or self._log, offset_s), band=band)
            camera = frame_camera((picture.width, picture.height), optics, self.options)
            sample = Sample(picture, played_s + offset_s, self._pose(part, offset_s), camera, (part, offset_s))
            selected = (
                self._sampler.fail(sample, "the video is damaged") if picture.is_corrupt else self._sampler.feed(sample)
            )
            if _frame_id(part, offset_s) in self.sampled_before and not picture.is_corrupt:
                selected.append((sample, None))
            yield from self._shots_of(selected)
        if not self.stopping.is_set() and (not due_s or part.clip.duration_s - due_s > MISSING_S / 2):
            yield from self._missing(part, due_s, VIDEO_CUT_SHORT)

    def _pictures(self, clip: Clip) -> Iterator[tuple[av.VideoFrame, float, float]]:
        """Each picture that can be decoded, with its start and its length."""
        try:
            with open_video(clip.path) as video:
                stream = video.streams.video[0]
                stream.thread_type = "AUTO"
                start_s, offset_s = float((stream.start_time or 0) * (stream.time_base or 0)), 0.0
                period_s = 1 / float(stream.guessed_rate or 25)
                for packet in video.demux(stream):
                    if self.stopping.is_set():
                        return
                    for picture in decoded(packet):
                        offset_s = offset_s if picture.pts is None else picture.time - start_s
                        yield picture, offset_s, period_s
                        offset_s += period_s
        except (av.FFmpegError, OSError):
            return  # the rest of the clip's length becomes a gap

    def _pose(self, part: _Part, offset_s: float) -> Pose:
        reading = Reading(part.own.track.pose_at(offset_s) if part.own else Pose())
        if self._log:
            reading = with_telemetry(reading, self._log.track.pose_at(part.log_start_s + offset_s))
        return frame_pose(reading, self.options, self.note)

    def _missing(self, part: _Part, offset_s: float, reason: str) -> Iterator[Shot]:
        yield from self._shots_of(self._sampler.flush())
        name, time = _label(part, offset_s)
        yield gap_shot(name, reason, time, self._pose(part, offset_s))

    def _shots_of(self, selected: list[Selection]) -> Iterator[Shot]:
        for sample, gap in selected:
            part, offset_s = sample.origin
            name, time = _label(part, offset_s)
            frame_id = _frame_id(part, offset_s)
            if gap:
                yield gap_shot(name, gap, time, sample.pose)
            elif frame_id != self._last_id and not self.skip(frame_id):
                self._last_id = frame_id
                rate = part.clip.frame_rate
                number = max(0, round(offset_s * rate)) if rate else None
                frame = Frame(frame_id, name, time, sample.pose, sample.camera, frame_number=number, frame_rate=rate)
                yield Shot(frame, pixels=sample.pixels())


def decoded(packet: av.Packet) -> list[av.VideoFrame]:
    """A damaged packet costs its own picture, not the rest of the video."""
    try:
        return [picture for picture in packet.decode() if isinstance(picture, av.VideoFrame)]
    except av.FFmpegError:
        return []


def _frame_id(part: _Part, offset_s: float) -> str:
    return video_frame_id(part.clip.id, offset_s)


def _label(part: _Part, offset_s: float) -> tuple[str, datetime | None]:
    return video_frame_name(part.clip.name, offset_s), part.start and part.start + timedelta(seconds=offset_s)


def _focal_35mm(log: Log | None, offset_s: float) -> float | None:
    if log is None:
        return None
    index = bisect_right(log.readings, offset_s, key=lambda reading: reading.offset_s or 0.0)
    return log.readings[max(index - 1, 0)].focal_35mm
