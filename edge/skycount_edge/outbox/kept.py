"""Whole frames, kept until their flight closes so that the station can ask for more of them."""

import os
import shutil
from pathlib import Path

from skycount_core import pictures, wire
from skycount_core.errors import SkycountError
from skycount_core.frames import Frame
from skycount_core.originals import content_id, read_original
from skycount_edge.outbox.database import Database
from skycount_edge.sources import Shot
from skycount_proto.v1 import link_pb2 as pb

KEPT_QUALITY = 95


def copy_to_keep(shot: Shot) -> bytes | None:
    """A still that has its own file needs no copy."""
    if shot.path is not None:
        return None
    return shot.encoded if shot.pixels is None else pictures.encode(shot.pixels, KEPT_QUALITY)


def _piece(mosaic: Path, frame: Frame) -> Shot | None:
    try:
        return Shot(frame, pixels=read_original(mosaic, frame))
    except SkycountError:
        return None


class KeptFrames:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder
        self._recount()

    def write(self, flight: int, frame_id: bytes, picture: bytes) -> int:
        """Gives the bytes kept, which are none if the disk refuses."""
        path = self._path(flight, frame_id)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(picture)
        except OSError:
            path.unlink(missing_ok=True)
            return 0
        self.total_bytes += len(picture)
        return len(picture)

    def remove(self, flight: int, frame_id: bytes, size_bytes: int) -> None:
        self._path(flight, frame_id).unlink(missing_ok=True)
        self.total_bytes -= size_bytes

    def read(self, flight: int, record: pb.FrameRecord) -> Shot | None:
        """None if the frame was shed, or its file is gone or now holds another picture."""
        own_path = self._database.value("SELECT path FROM frames WHERE id = ? AND flight = ?", record.id, flight)
        frame, _ = wire.read_record(record)
        if frame.camera and frame.camera.ortho:
            return _piece(Path(os.fsdecode(own_path)), frame)
        try:
            encoded = (Path(os.fsdecode(own_path)) if own_path else self._path(flight, record.id)).read_bytes()
        except OSError:
            return None
        return None if own_path and content_id(encoded) != frame.id else Shot(frame, encoded)

    def shed_oldest(self) -> bool:
        """Call this inside a transaction."""
        query = "SELECT number, flight, id, kept_bytes FROM frames WHERE kept_bytes > 0 ORDER BY number LIMIT 1"
        for number, flight, frame_id, size_bytes in self._database.rows(query):
            self._database.rows("UPDATE frames SET kept_bytes = 0 WHERE number = ?", number)
            self.remove(flight, frame_id, size_bytes)
            return True
        return False

    def release(self, flight: int) -> None:
        shutil.rmtree(self._folder / str(flight), ignore_errors=True)
        self._recount()

    def _recount(self) -> None:
        self.total_bytes: int = self._database.value("SELECT sum(kept_bytes) FROM frames WHERE kept_bytes > 0") or 0

    def _path(self, flight: int, frame_id: bytes) -> Path:
        return self._folder / str(flight) / f"{frame_id.hex()}.jpg"
