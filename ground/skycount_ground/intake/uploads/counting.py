"""Counts uploads one at a time. The counter is handed in, since the station does not import the aircraft's code."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select, update

from skycount_core.errors import SkycountError
from skycount_ground.base.repeating import repeating
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.intake.uploads.holding import holding_of
from skycount_ground.intake.uploads.tables import Upload, UploadState

log = logging.getLogger(__name__)

ABANDONED_AFTER = timedelta(days=2)
MAX_NOTES = 20
SWEEP_S = 30

OnFrames = Callable[[int, int | None], None]  # done, and in all
Counter = Callable[[Station, Upload, Path, OnFrames], list[str]]  # gives the notes to show


class _StoppedError(Exception):
    """The station is stopping, and will go on when it next starts; or the upload was deleted."""


@contextmanager
def counting_uploads(station: Station, counter: Counter) -> Iterator[None]:
    stopping, swept_at_s = threading.Event(), -math.inf

    def work() -> bool:
        nonlocal swept_at_s
        counted = _count_next(station, counter, stopping)
        if counted or time.monotonic() > swept_at_s + SWEEP_S:
            swept_at_s = time.monotonic()
            _sweep(station)
        return counted

    with repeating(station, work, "survey"):
        try:
            yield
        finally:
            stopping.set()


def _count_next(station: Station, counter: Counter, stopping: threading.Event) -> bool:
    waiting = select(Upload).where(Upload.state == UploadState.COUNTING).order_by(Upload.created_at)
    with station.read() as session:
        upload_ids = [upload.id for upload in session.scalars(waiting)]
    for upload_id in upload_ids:
        with station.database.sole(f"counting {upload_id}") as is_ours:
            with station.read() as session:
                upload = session.scalar(waiting.where(Upload.id == upload_id))
            if is_ours and upload:
                _count(station, upload, counter, stopping)
                return True
    return False


def _sweep(station: Station) -> None:
    """Delete the files of the uploads that are done, deleted or abandoned."""
    holding = holding_of(station)
    for upload_id in holding.ids():
        with station.read() as session:
            upload = session.get(Upload, upload_id)
        if upload and upload.state == UploadState.RECEIVING and upload.created_at < now() - ABANDONED_AFTER:
            _set(station, upload, state=UploadState.FAILED, notes=["it was never finished"])
        elif upload is None or upload.state in (UploadState.DONE, UploadState.FAILED):
            holding.remove(upload_id)


def _count(station: Station, upload: Upload, counter: Counter, stopping: threading.Event) -> None:
    def on_frames(frames: int, total_frames: int | None) -> None:
        if stopping.is_set() or not _set(station, upload, frames=frames, total_frames=total_frames):
            raise _StoppedError

    try:
        with holding_of(station).opened(upload.id) as folder:
            state, notes = UploadState.DONE, counter(station, upload, folder, on_frames)
    except _StoppedError:
        return
    except SkycountError as error:
        state, notes = UploadState.FAILED, [str(error).replace(str(folder), upload.name)]
    except Exception:
        log.exception("an upload could not be counted")
        state, notes = UploadState.FAILED, ["the station failed; its log has the cause"]
    if len(notes) > MAX_NOTES:
        notes = [*notes[:MAX_NOTES], f"and {len(notes) - MAX_NOTES:,} more"]
    _set(station, upload, state=state, notes=notes)
    station.changes.publish(upload.survey_id, "survey")


def _set(station: Station, upload: Upload, **values: object) -> bool:
    """Whether the upload is still there."""
    with station.write() as session:
        return session.connection().execute(update(Upload).where(Upload.id == upload.id).values(values)).rowcount > 0
