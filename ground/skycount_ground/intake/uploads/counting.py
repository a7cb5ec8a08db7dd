"""Counts uploads one at a time. The counter is handed in, since the station does not import the aircraft's code."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, case, func, select, update

from skycount_core.errors import SkycountError
from skycount_ground.base.repeating import repeating
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Flight, FrameRow
from skycount_ground.intake.uploads.corrections import for_the_console
from skycount_ground.intake.uploads.holding import holding_of
from skycount_ground.intake.uploads.originals import absence, at_hand, land_flights
from skycount_ground.intake.uploads.tables import Upload, UploadState
from skycount_ground.surveys.splitting import family_of

log = logging.getLogger(__name__)

MAX_NOTES = 20
SWEEP_S = 30


@dataclass(frozen=True)
class UploadProgress:
    frames: int
    total_frames: int | None
    gaps: int = 0
    windows: int = 0
    total_windows: int = 0


OnProgress = Callable[[UploadProgress], None]
Counter = Callable[[Station, Upload, Path, OnProgress], list[str]]  # gives the notes to show


class _StoppedError(Exception):
    """The station is stopping, and will go on when it next starts; or the upload was stopped or queued afresh."""


def queue(upload: Upload, counted_for: str | None = None) -> None:
    upload.state, upload.run, upload.notes, upload.counted_for = UploadState.COUNTING, upload.run + 1, [], counted_for
    upload.frames = upload.gaps = upload.windows = upload.total_windows = 0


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


def _count_next(station: Station, counter: Counter, stopping: threading.Event, *only: ColumnElement[bool]) -> bool:
    waiting = select(Upload).where(Upload.state == UploadState.COUNTING, *only).order_by(Upload.created_at)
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


def count_waiting(station: Station, counter: Counter, survey_id: str) -> None:
    """For a station that is not being served: count the survey's queued uploads on this thread."""
    while _count_next(station, counter, threading.Event(), Upload.counted_for == survey_id):
        pass


def _sweep(station: Station) -> None:
    """Delete the files of the uploads that were removed, alone or with their survey."""
    holding = holding_of(station)
    for upload_id in holding.ids():
        with station.read() as session:
            upload = session.get(Upload, upload_id)
        if upload is None or upload.removed:
            holding.remove(upload_id)


def _count(station: Station, upload: Upload, counter: Counter, stopping: threading.Event) -> None:
    told: UploadProgress | None = None

    def on_progress(progress: UploadProgress) -> None:
        nonlocal told
        if stopping.is_set() or not _set(station, upload, **asdict(progress)):
            raise _StoppedError
        if progress != told:
            station.changes.publish(upload.survey_id, "flight")
        told = progress

    folder = Path(upload.path or upload.id)
    try:
        if not at_hand(station, [upload]):
            raise SkycountError(absence(upload))
        with nullcontext(folder) if upload.path else holding_of(station).opened(upload.id) as folder:
            state, notes = UploadState.DONE, counter(station, upload, folder, on_progress)
    except _StoppedError:
        state, notes = UploadState.STOPPED, []
    except SkycountError as error:
        state, notes = UploadState.FAILED, [str(error)]
    except Exception:
        log.exception("an upload could not be counted")
        state, notes = UploadState.FAILED, ["the station failed; its log has the cause"]
    if len(notes) > MAX_NOTES:
        notes = [*notes[:MAX_NOTES], f"and {len(notes) - MAX_NOTES:,} more"]
    if state != UploadState.STOPPED:
        _set(station, upload, state=state, notes=[for_the_console(note, station, upload, folder) for note in notes])
    if state != UploadState.DONE and not stopping.is_set():
        _close_flights(station, upload)
    station.changes.publish(upload.survey_id, "survey")


def _close_flights(station: Station, upload: Upload) -> None:
    """Its agent has gone. Only the frames that reached the station, in this count or an earlier one, were searched."""
    with station.write() as session:
        edge_ids = session.scalar(select(Upload.edge_ids).where(Upload.id == upload.id)) or upload.edge_ids
        flown = Flight.edge_id.in_(edge_ids), Flight.survey_id.in_(family_of(session, upload.survey_id))
        land_flights(session, Flight.edge_id.in_(edge_ids), Flight.device_id.is_(None))
        if edge_ids:
            arrived = select(func.count()).select_from(FrameRow).join(Flight).where(*flown, ~FrameRow.to_rescreen)
            frames = session.scalar(arrived)
            total = case((Upload.total_frames < frames, frames), else_=Upload.total_frames)  # a card may hold fewer now
            same_run = update(Upload).where(Upload.id == upload.id, Upload.run == upload.run)
            session.execute(same_run.values(frames=frames, total_frames=total))
    station.changes.publish(upload.survey_id, "flight")


def _set(station: Station, upload: Upload, **values: object) -> bool:
    """Whether this count of the upload is still wanted."""
    wanted = Upload.id == upload.id, Upload.run == upload.run, Upload.state == UploadState.COUNTING
    with station.write() as session:
        return session.connection().execute(update(Upload).where(*wanted).values(values)).rowcount > 0
