"""Find the picture that a file of labels or marks names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"})


class LabelError(ValueError):
    """What is wrong with one label. Its reader adds the file and line."""


def files_under(folder: Path) -> list[Path]:
    """Every file but hidden ones and the shadows that macOS leaves in archives."""
    found = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return found


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


class PictureFinder:
    """Finds the picture that a label file names, although paths in such files are often another machine's."""

    def __init__(self, files: Iterable[Path], suffixes: frozenset[str] = PICTURE_SUFFIXES) -> None:
        self._suffixes = suffixes
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_folder: dict[tuple[str, str], list[Path]] = defaultdict(list)
        for path in (file for file in files if file.suffix.lower() in suffixes):
            self.by_stem[path.stem.casefold()].append(path)
            self._by_folder[path.parent.name.casefold(), path.stem.casefold()].append(path)

    def find(self, name: str, label_file: Path) -> Path:
        named = Path(name.replace("\\", "/").casefold())
        hints = set(re.findall(r"[^\W_]+", label_file.as_posix().casefold()))

        def likeness(path: Path) -> tuple[int, int, int]:
            parts = Path(path.as_posix().casefold()).parts
            return (
                _common_start(parts[::-1], named.parts[::-1]),
                _common_start(path.parts, label_file.parts),
                len(hints & set(re.findall(r"[^\W_]+", path.parent.as_posix().casefold()))),
            )

        stem = named.stem if named.suffix in self._suffixes else named.name
        namesakes = self._by_folder.get((named.parent.name, stem)) or self.by_stem.get(stem, [])
        ranked = sorted(namesakes, key=likeness, reverse=True)
        if not ranked:
            raise LabelError(f"its picture {name} is missing")
        if len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
            raise LabelError(f"its picture {name} could be {ranked[0]} or {ranked[1]}")
        return ranked[0]


def _common_start(a: Sequence[str], b: Sequence[str]) -> int:
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
