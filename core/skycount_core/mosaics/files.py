"""Which files are orthomosaics, and what makes one the same mosaic again."""

import struct
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import xxhash

from skycount_core.pictures import PictureError

MOSAIC_SUFFIXES = frozenset({".tif", ".tiff", ".vrt"})
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
GEOREFERENCE_TAGS = {33922, 34264}  # ModelTiepoint and ModelTransformation (OGC 19-008r4)
WORLD_SUFFIXES = (".tfw", ".TFW", ".tifw", ".wld")
DAMAGED = "the mosaic is cut short or damaged"
SAMPLES, SAMPLE_BYTES = 256, 1 << 14
REMEMBERED_FILES = 10_000

Fact = TypeVar("Fact")


class MosaicError(PictureError):
    pass


class NoGeoreferenceError(MosaicError):
    """The file does not say where on Earth it lies, so it is an ordinary picture."""


def is_vrt(path: Path) -> bool:
    return path.suffix.lower() == ".vrt"


def may_be_mosaic(path: Path) -> bool:
    """Quick enough for every file of a card. Only opening it shows whether its georeference is whole."""
    if path.suffix.lower() not in MOSAIC_SUFFIXES:
        return False
    has_sidecar = Path(f"{path}.aux.xml").is_file() or has_world_file(path)
    return is_vrt(path) or has_sidecar or bool(_tiff_tags(path) & GEOREFERENCE_TAGS)


def has_world_file(path: Path) -> bool:
    return path.suffix.lower() in MOSAIC_SUFFIXES and any(path.with_suffix(one).is_file() for one in WORLD_SUFFIXES)


def _tiff_tags(path: Path) -> set[int]:
    """The numbers of the first picture's tags."""
    try:
        with path.open("rb") as file:
            header = file.read(16)
            is_big = b"+" in header[2:4]
            order = "<" if header.startswith(b"II") else ">"
            offset, count, entry = ("8xQ", "Q", "H18x") if is_big else ("4xI", "H", "H10x")
            if not header.startswith(TIFF_STARTS):
                return set()
            file.seek(*struct.unpack_from(order + offset, header))
            [entries] = struct.unpack(order + count, file.read(struct.calcsize(count)))
            table = file.read(min(entries, 1000) * struct.calcsize(order + entry))
            return {tag for (tag,) in struct.iter_unpack(order + entry, table)}
    except (OSError, ValueError, OverflowError, struct.error):
        return set()


def remembered(read: Callable[[Path], Fact]) -> Callable[[Path], Fact]:
    """For as long as the file stays as it is, since a map opens a mosaic again for each part that it shows."""
    cached = lru_cache(REMEMBERED_FILES)(lambda path, size, changed_at_ns: read(path))
    return lambda path: cached(path, (stat := path.stat()).st_size, stat.st_mtime_ns)


@remembered
def fingerprint(path: Path) -> bytes:
    """Of the file's size and of samples all through it, since a mosaic may be too large to read twice."""
    size = path.stat().st_size
    digest = xxhash.xxh3_128(b"%d " % size)
    with path.open("rb") as file:
        for start in range(0, size, max(SAMPLE_BYTES, size // SAMPLES)):
            file.seek(start)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.digest()
