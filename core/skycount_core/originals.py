"""The ids that frames take from their content, and a frame's pixels read again from its own file."""

import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from skycount_core import pictures
from skycount_core.errors import SkycountError
from skycount_core.frames import Frame, Rect, split_name
from skycount_core.mosaics import open_mosaic
from skycount_core.pictures import Pixels

if TYPE_CHECKING:
    from av.container import InputContainer

VIDEO_HEAD_BYTES = 1 << 20
SAME_OFFSET_S = 0.001  # a frame's name rounds it
LEAD_S = 10.0


class OriginalError(SkycountError):
    pass


def content_id(*parts: bytes | memoryview) -> str:
    digest = xxhash.xxh3_128()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def video_id(path: Path) -> str:
    with path.open("rb") as file:
        return content_id(file.read(VIDEO_HEAD_BYTES), str(file.seek(0, 2)).encode())


def video_frame_id(of_video: str, offset_s: float) -> str:
    return content_id(f"{of_video} {offset_s:.3f}".encode())


def open_video(path: Path) -> "InputContainer":
    import av

    return av.open(str(path.absolute()), metadata_errors="replace", options={"protocol_whitelist": "file"})


def read_original(
    root: Path, frame: Frame, factor: float = 1.0, part: Rect | None = None, *, quickly: bool = False
) -> Pixels:
    """The upright frame, or a part of it, with its sides multiplied by `factor`.

    `root` is the folder or the file that was counted.
    `quickly` lets a mosaic's overviews serve, for a picture in which nothing is counted.
    """

    def cropped(whole: Pixels) -> Pixels:
        if part is None:
            return whole
        x1, y1, x2, y2 = (int(edge * factor) for edge in part)
        x1, y1 = min(x1, whole.shape[1] - 1), min(y1, whole.shape[0] - 1)
        return whole[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)]

    file, offset_s = split_name(frame.name)
    folder = root if root.is_dir() else None
    path = folder / file if folder else root
    if Path(file).is_absolute() or ".." in Path(file).parts or not path.is_file():
        raise OriginalError(f"{file} is not there")
    try:
        if frame.camera and frame.camera.ortho:
            with open_mosaic(path, folder) as mosaic:
                return mosaic.read(mosaic.rect_of(frame, part), factor, from_overviews=quickly).pixels
        if offset_s is not None and video_frame_id(video_id(path), offset_s) == frame.id:
            return cropped(pictures.resize(_video_frame(path, offset_s), factor))
        if offset_s is None and content_id(encoded := path.read_bytes()) == frame.id:
            return cropped(pictures.decode(encoded, factor))
    except OSError as error:
        raise OriginalError(f"{file} cannot be read: {error.strerror}") from None
    raise OriginalError(f"{file} is no longer the file that was counted")


def _video_frame(path: Path, offset_s: float) -> Pixels:
    """A seek may land too late, or between key frames. It is then tried from further back, and last from the start."""
    import av

    for lead_s in (0, LEAD_S, math.inf):
        with suppress(av.FFmpegError), open_video(path) as video:
            stream = video.streams.video[0]
            stream.thread_type = "AUTO"
            start_s, at_s = float((stream.start_time or 0) * (stream.time_base or 0)), 0.0
            if awaits_key := lead_s < offset_s:
                video.seek(round((start_s + offset_s - lead_s + SAME_OFFSET_S) * av.time_base))
            for picture in video.decode(stream):
                at_s = at_s if picture.pts is None else picture.time - start_s
                awaits_key = awaits_key and (picture.pts is None or not picture.key_frame)
                if at_s > offset_s + SAME_OFFSET_S:
                    break
                if at_s > offset_s - SAME_OFFSET_S and not awaits_key:
                    return np.ascontiguousarray(picture.to_ndarray(format="bgr24"), np.uint8)
                at_s += 1 / float(stream.guessed_rate or 25)
    raise OriginalError(f"{path.name} is damaged at {offset_s:.0f} s")
