"""A backup's file: a tar of a manifest, then rows in the order that they can be inserted, then pictures, then an end.

Rows are compressed JSON, so a backup of either database restores into either. Memory does not grow with its size.
"""

import base64
import gzip
import io
import json
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from skycount_core.errors import SkycountError
from skycount_core.model_file import MAX_FILE_BYTES
from skycount_ground.base.store.base import UtcTime

MANIFEST, ROWS, PICTURES, END = "skycount-backup.json", "rows", "pictures", "end"
STATION_WIDE = "station"  # stands for a survey's id in the names of rows that belong to no survey
MAX_MEMBER_BYTES = MAX_FILE_BYTES  # the largest thing in a station is a model file


class BackupError(SkycountError):
    pass


def add_member(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    header = tarfile.TarInfo(name)
    header.size, header.mode = len(content), 0o600
    archive.addfile(header, io.BytesIO(content))
    archive.members.clear()  # type: ignore[attr-defined]


def read_members(path: Path) -> Iterator[tuple[list[str], Callable[[], bytes]]]:
    """The parts of each member's name, and a way to read it. Nothing is ever unpacked to a path that it names.

    A picture whose header is damaged is passed over, since the rows tell of its loss. Nothing would tell of lost rows.
    """
    try:
        with tarfile.open(path, "r:", ignore_zeros=True) as archive:
            header, expected_at, among_pictures = archive.next(), 0, False
            if header is not None and header.name != MANIFEST and header.offset == 0:
                raise BackupError(f"{path}: not a Skycount backup")
            while header and header.isreg() and header.size <= MAX_MEMBER_BYTES:
                if header.offset != expected_at and not among_pictures:
                    break
                if header.name == END:
                    return
                member, expected_at = archive.extractfile(header), archive.offset
                among_pictures = header.name.startswith(PICTURES)
                assert member is not None
                yield header.name.split("/"), member.read
                archive.members.clear()  # type: ignore[attr-defined]
                header = archive.next()
    except tarfile.TarError:
        pass
    raise BackupError(f"{path}: not a whole Skycount backup; it is cut short, damaged or of another format")


def is_intact(rows: bytes) -> bool:
    try:
        _unzipped(rows)
    except ValueError:
        return False
    return True


def _unzipped(rows: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(rows)).read(MAX_MEMBER_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise ValueError("some rows fail their checksum") from None


def encode_rows(table: sa.Table, rows: Sequence[sa.Row[Any]]) -> bytes:
    def as_text(value: datetime | bytes) -> str:
        return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()

    text = json.dumps([table.columns.keys(), *map(tuple, rows)], default=as_text, separators=(",", ":"))
    return gzip.compress(text.encode(), compresslevel=1, mtime=0)


def decode_rows(table: sa.Table, content: bytes) -> list[dict[str, Any]]:
    readers: dict[type, Callable[[str], Any]] = {UtcTime: datetime.fromisoformat, sa.LargeBinary: base64.b64decode}
    names, *values = json.loads(_unzipped(content))
    rows = [dict(zip(names, row, strict=True)) for row in values]
    for column in table.columns:
        if read := readers.get(type(column.type)):
            for row in rows:
                row[column.name] = None if row[column.name] is None else read(row[column.name])
    return rows
