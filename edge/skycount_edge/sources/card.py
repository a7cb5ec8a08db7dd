"""What lies on a camera's card: which files are pictures, and in what order they were taken."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from skycount_edge.sources.base import SourceError
from skycount_edge.sources.tags import StillTags, read_tags
from skycount_edge.telemetry.readings import as_utc

STILL_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"})
RAW_SUFFIXES = frozenset({".dng", ".arw", ".cr2", ".cr3", ".nef", ".orf", ".raf", ".rw2", ".iiq"})
UNREAD_SUFFIXES = RAW_SUFFIXES | {".heic", ".heif", ".avif"}
PICTURE_SUFFIXES = STILL_SUFFIXES | UNREAD_SUFFIXES
VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".mkv", ".avi", ".ts", ".mts", ".webm", ".h264", ".h265"})
SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "THM"})
FILE_NUMBERS = 10_000


@dataclass(frozen=True)
class Still:
    path: Path
    name: str
    tags: StillTags | None = None
    fault: str | None = None  # why there are no tags

    @property
    def time(self) -> datetime | None:
        return as_utc(self.tags.reading.time) if self.tags and self.tags.reading.time else None


def walk(root: Path, suffixes: frozenset[str]) -> Iterator[str]:
    """The files under `root`, less hidden ones such as macOS's `._` files. A linked folder is entered once."""
    if not root.is_dir():
        yield from [str(root)] if root.suffix.lower() in suffixes else []
        return
    entered = set()
    for folder, subfolders, files in os.walk(root, followlinks=True, onerror=_refuse):
        real = os.path.realpath(folder)
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name not in SYSTEM_FOLDERS)
        if real in entered:
            subfolders.clear()
            continue
        entered.add(real)
        for name in files:
            if name[0] != "." and name[name.rfind(".") :].lower() in suffixes:
                yield f"{folder}{os.sep}{name}"


def _refuse(error: OSError) -> None:
    """A folder that cannot be listed may hold any number of frames."""
    if not isinstance(error, FileNotFoundError) and Path(error.filename).name != "lost+found":
        raise error


def relative_name(path: Path, root: Path) -> str:
    name = path.name if path == root else path.relative_to(root).as_posix()
    return os.fsencode(name).decode(errors="replace")


def read_header(path: Path, root: Path) -> Still:
    name = relative_name(path, root)
    if path.suffix.lower() in UNREAD_SUFFIXES:
        return Still(path, name, fault=f"{path.suffix[1:].upper()} files are not read; export it as a JPEG")
    try:
        if not path.is_file():
            return Still(path, name, fault="not a file, or a link to nothing")
        with path.open("rb") as file:
            return Still(path, name, read_tags(file, name))
    except SourceError as error:
        return Still(path, name, fault=str(error))
    except OSError as error:
        return Still(path, name, fault=f"cannot be read: {error.strerror}")


def natural_key(name: str) -> list[tuple[int, str]]:
    """Sorts `2.jpg` before `10.jpg`, and a file before its copies: `2 copy.jpg`, `2 (1).jpg`, `Copy of 2.jpg`."""
    name = re.sub(r"(^|/)copy of ([^/]*)(\.[^./]*)$", r"\1\2 copy\3", name.lower())
    name = re.sub(r"[./]", "\0", name)  # the end of a name comes before anything that a copy adds to it
    return [(int(digits or -1), text) for digits, text in re.findall(r"([0-9]+)|([^0-9]+)", name)]


def in_flight_order(stills: list[Still]) -> list[Still]:
    """By time, then by name, allowing for file numbers that wrap. A still without a time follows its neighbour."""
    by_name = sorted(stills, key=lambda still: natural_key(still.name))
    by_time = defaultdict(list)
    time_s = -1.0
    for still in by_name:
        time_s = still.time.timestamp() if still.time else time_s
        by_time[time_s].append(still)
    return [still for _, same_time in sorted(by_time.items()) for still in _unwrapped(same_time)]


def _unwrapped(stills: list[Still]) -> list[Still]:
    if len(stills) == 1 or stills[0].time is None:
        return stills
    numbers = [int(([0, *re.findall("[0-9]+", still.path.stem)])[-1]) for still in stills]
    if max(numbers) - min(numbers) < FILE_NUMBERS / 2:
        return stills
    return [still for _, still in sorted(zip(numbers, stills, strict=True), key=lambda p: p[0] < FILE_NUMBERS / 2)]
