"""From what the user named to a source. PyAV is imported only where video is read."""

import re
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from skycount_core.mosaics.files import has_world_file
from skycount_core.paths import with_home
from skycount_core.presets import find_preset
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources.base import LeftOut, Source, SourceError
from skycount_edge.sources.card import PICTURE_SUFFIXES, VIDEO_SUFFIXES, relative_name, walk
from skycount_edge.sources.mosaics import Mosaics, find_mosaics
from skycount_edge.sources.stills import Stills
from skycount_edge.sources.watching import WatchedFolder
from skycount_edge.telemetry.opening import is_live

LIVE_LOCATION = re.compile(r"(rtsps?|rtmp|rtp|srt|udp|tcp|https?)://|/dev/(video|v4l/)|(usb|csi):\d+(\?|$)|-$")


def open_source(
    location: str | Path,
    options: SourceOptions | None = None,
    *,
    skip: Callable[[str], bool] | None = None,
    stop: threading.Event | None = None,
) -> Source:
    """Open a still, a video, an orthomosaic, a folder of them, a stream's URL or a camera.

    Frames for whose id `skip` is true are not given. Setting `stop` is the same as `Source.stop`.
    """
    source = _open(str(location), options or SourceOptions())
    source.skip = skip or source.skip
    source.stopping = stop or source.stopping
    return source


def _open(location: str, options: SourceOptions) -> Source:
    if options.camera:
        find_preset(options.camera)
    if LIVE_LOCATION.match(location):
        from skycount_edge.sources.live import Live

        if options.telemetry and not is_live(options.telemetry):
            raise SourceError("a live camera needs live telemetry: udp:HOST:PORT or a serial device")
        return Live(location, options)
    root = with_home(location)
    if options.watch:
        if not root.is_dir():
            raise SourceError(f"{root}: no such folder to watch")
        return WatchedFolder(root, options)
    if is_live(options.telemetry):
        raise SourceError("live telemetry cannot place pictures taken earlier; give the flight's .tlog, or --watch")
    stills, videos = list_files(root)
    mosaics = find_mosaics(root, stills)
    stills = sorted(set(stills) - {mosaic.path for mosaic in mosaics})
    if mosaics and _size_bytes(tiff for one in mosaics for tiff in one.tiffs) >= _size_bytes(stills + videos):
        return _leaving(Mosaics(root, mosaics, options), stills + videos, root, "beside an orthomosaic")
    card = _open_card(root, stills, videos, options)
    if unplaced := next(filter(has_world_file, stills), None):
        card.note(
            f"{relative_name(unplaced, root)} has a world file but no projection, so it is taken as an ordinary "
            f"picture; to search it as an orthomosaic, put {unplaced.stem}.prj beside it"
        )
    return _leaving(card, [one.path for one in mosaics], root, "an orthomosaic")


def _size_bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in set(paths) if path.is_file())


def _leaving(source: Source, paths: list[Path], root: Path, reason: str) -> Source:
    source.left_out += [
        LeftOut(relative_name(path, root), f"{reason}; name it by itself to search it") for path in paths
    ]
    return source


def _open_card(root: Path, stills: list[Path], videos: list[Path], options: SourceOptions) -> Source:
    if stills:
        return _leaving(Stills(root, stills, options), videos, root, "a video among stills")
    if videos:
        from skycount_edge.sources.video import Videos

        return Videos(root, videos, options)
    raise SourceError(f"{root}: {'holds no stills or videos' if root.is_dir() else 'not a still or a video'}")


def list_files(root: Path) -> tuple[list[Path], list[Path]]:
    """The stills and the videos. A picture named after a video is its thumbnail."""
    if not root.exists():
        raise SourceError(f"{root}: no such file or folder")
    paths = sorted(map(Path, walk(root, PICTURE_SUFFIXES | VIDEO_SUFFIXES)))
    videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
    video_stems = {path.with_suffix("") for path in videos}
    return [path for path in paths if path.with_suffix("") not in video_stems], videos
