"""The limits on an upload's files."""

import os
import re
import shutil
from pathlib import Path

from sqlalchemy.orm import Session

from skycount_ground.base.errors import ConflictError, StationError, TooLargeError
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.intake.uploads.holding import holding_of
from skycount_ground.intake.uploads.tables import Upload, UploadState

MAX_FILES = 20_000
MAX_FILE_BYTES = 32 << 30
MAX_UPLOAD_BYTES = 256 << 30
SPARE_DISK_BYTES = 1 << 30
MAX_DEPTH = 8
MAX_PART_BYTES = 255

_HIDDEN_OR_RELATIVE = r"^\.|[\x00-\x1f\x7f\\]"
_DRIVE_OR_DEVICE = r'[:*?"<>|]|[. ]$|^(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)'  # plain names, except on Windows
_UNSAFE_PART = re.compile(f"{_HIDDEN_OR_RELATIVE}|{_DRIVE_OR_DEVICE}" if os.name == "nt" else _HIDDEN_OR_RELATIVE, re.I)


def plain_name(name: str) -> str:
    parts = name.split("/")
    if len(parts) > MAX_DEPTH:
        raise StationError(f"{name!r} lies more than {MAX_DEPTH} folders deep")
    if any(not part or len(part.encode()) > MAX_PART_BYTES or _UNSAFE_PART.search(part) for part in parts):
        raise StationError(f"{name!r} is not a plain relative name such as DCIM/0001.jpg")
    return name


def receiving(session: Session, upload_id: str) -> Upload:
    upload = fetch(session, Upload, upload_id)
    if upload.state != UploadState.RECEIVING:
        raise ConflictError(f"the upload {upload.name!r} takes no more files")
    return upload


def room_bytes(station: Station, upload_id: str) -> int:
    """The most that the upload's next file may hold."""
    with station.read() as session:
        upload = receiving(session, upload_id)
    if upload.files and upload.id not in holding_of(station).ids():  # as after a restore
        raise ConflictError(f"the files of {upload.name!r} are not at this station; upload them again")
    free_bytes = shutil.disk_usage(holding_of(station).folder(upload.id)).free - SPARE_DISK_BYTES
    if free_bytes <= 0:
        raise TooLargeError("the station's disk is nearly full")
    return max(0, min(MAX_FILE_BYTES, MAX_UPLOAD_BYTES - upload.size_bytes, free_bytes))


def keep_file(station: Station, upload_id: str, whole: Path, name: str) -> Upload:
    """Move a file that has arrived whole into the upload. One of the same name is replaced."""
    holding = holding_of(station)
    with station.write() as session:
        lock(session, upload_id)
        upload = receiving(session, upload_id)
        try:
            replaced_bytes = holding.size_bytes(upload_id, name)
            upload.files += replaced_bytes is None
            upload.size_bytes += whole.stat().st_size - (replaced_bytes or 0)
            if upload.files > MAX_FILES or upload.size_bytes > MAX_UPLOAD_BYTES:
                raise TooLargeError(f"an upload may hold at most {MAX_FILES:,} files and {MAX_UPLOAD_BYTES >> 30} GiB")
            holding.keep(upload_id, name, whole)
        except OSError as error:
            raise ConflictError(f"{name} cannot be stored: {error.strerror}") from None
    return upload
