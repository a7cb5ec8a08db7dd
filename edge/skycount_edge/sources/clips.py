"""One video file: its identity, its clock, and the telemetry beside or inside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import av

from skycount_core.originals import open_video, video_id
from skycount_edge.sources.card import relative_name
from skycount_edge.telemetry.readings import as_utc
from skycount_edge.telemetry.subtitles import log_of_cues, read_subtitles
from skycount_edge.telemetry.track import Log, TelemetryError

TEXT_CODECS = ("mov_text", "subrip", "srt", "text", "webvtt")


@dataclass(frozen=True)
class Clip:
    path: Path
    name: str
    id: str = ""
    size_bytes: int = 0
    size_px: tuple[int, int] = (0, 0)
    duration_s: float = 0.0
    created: datetime | None = None
    fault: str | None = None  # why it cannot be played
    frame_rate: float | None = None


def read_clip(path: Path, root: Path) -> Clip:
    name = relative_name(path, root)
    try:
        if not path.is_file():
            return Clip(path, name, fault="not a file, or a link to nothing")
        clip_id, size_bytes = video_id(path), path.stat().st_size
        with open_video(path) as video:
            if not video.streams.video or not (stream := video.streams.video[0]).codec_context or not stream.width:
                return Clip(path, name, fault="the file holds no video that can be decoded")
            whole_s = (video.duration or 0) / av.time_base
            duration_s = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else whole_s
            size_px, rate = (stream.width, stream.height), float(stream.guessed_rate or 0) or None
            return Clip(path, name, clip_id, size_bytes, size_px, duration_s, _created(video), frame_rate=rate)
    except av.FFmpegError:
        return Clip(path, name, fault="not a readable video; its recording may have been cut short")
    except OSError as error:
        return Clip(path, name, fault=f"cannot be read: {error.strerror}")


def _created(video: av.container.InputContainer) -> datetime | None:
    written = re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{6})?", video.metadata.get("creation_time", ""))
    try:
        return as_utc(datetime.fromisoformat(written[0])) if written and "2000" < written[0] < "2200" else None
    except ValueError:
        return None


def own_telemetry(clip: Clip) -> Log:
    """From the .srt file of the same name, or else from the video's subtitle track."""
    wanted = {f"{clip.path.stem}.srt".lower(), f"{clip.path.name}.srt".lower()}
    failure = TelemetryError(f"{clip.path}: no usable telemetry; no .SRT file lies beside it, and it has no subtitles")
    for path in sorted(path for path in clip.path.parent.iterdir() if path.name.lower() in wanted):
        try:
            return read_subtitles(path)
        except TelemetryError as error:
            failure = error
    if cues := list(_cues_inside(clip.path)):
        return log_of_cues(str(clip.path), cues)
    raise failure


def _cues_inside(path: Path) -> Iterator[tuple[float, str]]:
    with open_video(path) as video:
        texts = [s for s in video.streams.subtitles if s.codec_context and s.codec_context.name in TEXT_CODECS]
        if not texts:
            return
        length_bytes = 2 if texts[0].codec_context.name == "mov_text" else 0
        for stream in video.streams.video:
            stream.discard = av.stream.Discard.all  # spares reading the pictures
        try:
            for packet in video.demux(texts[0]):
                if packet.pts is not None and packet.time_base:
                    yield float(packet.pts * packet.time_base), bytes(packet)[length_bytes:].decode(errors="replace")
        except av.FFmpegError:
            return  # the pictures end here too, and become a gap


def start_time(clip: Clip, log: Log | None) -> datetime | None:
    """The subtitles' clock is the one that the same camera's stills carry."""
    first = next((reading for reading in log.readings if reading.time), None) if log else None
    if first and first.time:
        return as_utc(first.time) - timedelta(seconds=first.offset_s or 0.0)
    return clip.created
