"""A quick digest of a recording, which is the same wherever its files lie."""

import hashlib
from pathlib import Path

from skycount_edge.sources.card import PICTURE_SUFFIXES, VIDEO_SUFFIXES, relative_name, walk
from skycount_edge.sources.mosaics import find_mosaics

HEAD_BYTES = 1 << 17  # past a still's tags and thumbnail, into its pixels


def recording_digest(root: Path, *other_files: Path) -> str:
    digest = hashlib.sha256()
    paths = sorted(map(Path, walk(root, PICTURE_SUFFIXES | VIDEO_SUFFIXES)))
    digest.update("".join(mosaic.id for mosaic in find_mosaics(root, paths)).encode())
    for path in paths:
        digest.update(relative_name(path, root).encode() + _glance(path, HEAD_BYTES))
        if path.suffix.lower() in VIDEO_SUFFIXES:
            digest.update(b"".join(_glance(path.with_suffix(suffix), HEAD_BYTES) for suffix in (".srt", ".SRT")))
    digest.update(b"".join(map(_glance, other_files)))
    return digest.hexdigest()


def _glance(path: Path, most_bytes: int = -1) -> bytes:
    """A digest of a file's size and first bytes. A file that cannot be read is for the source to report."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return hashlib.sha256(b"%d " % path.stat().st_size + file.read(most_bytes)).digest()
    except OSError:
        return b""
