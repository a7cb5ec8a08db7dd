"""Checks an aircraft's reports, and commits many at once. Committing a report again changes nothing."""

import logging
import math
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from skycount_core import learnt_screener, pictures, wire
from skycount_core.corrections import corrected
from skycount_core.frames import Frame, Window
from skycount_core.widening import MAX_WIDENING
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, in_chunks, insert_new
from skycount_ground.base.store.tables import Flight, FrameRow, WindowRow, WindowState
from skycount_ground.intake.link.corrections import is_other_scale, retire_windows, takes_new_scale
from skycount_ground.intake.link.gaps import drop_filled_gaps
from skycount_ground.intake.link.screeners import suiting_screeners
from skycount_ground.intake.link.spares import state_on_arrival
from skycount_ground.surveys.frames.rows import frame_row_id, frame_values, window_values
from skycount_ground.surveys.service import edit_survey, want_association
from skycount_ground.surveys.sites.service import settle_site
from skycount_proto.v1 import link_pb2 as pb

log = logging.getLogger(__name__)

MAX_OVERVIEW_PIXELS = 4096**2


@dataclass(frozen=True)
class Record:
    frame: Frame
    windows: list[Window]
    widening: int
    cm_per_px: float | None
    basis_cm_per_px: float | None = None
    shed: bool = False
    screener_id: str | None = None


@dataclass
class Batch:
    records: list[Record] = field(default_factory=list)
    windows: list[tuple[str, Window, bytes]] = field(default_factory=list)
    overviews: list[tuple[str, bool, bytes]] = field(default_factory=list)
    heartbeat: dict[str, Any] | None = None
    closes: bool = False
    link_bytes: int = 0

    def add(self, report: pb.Report) -> None:
        """Raises WireError, and then holds nothing of the report."""
        match report.WhichOneof("body"):
            case "frame":
                widening = min(report.frame.widening, MAX_WIDENING)
                scales = wire.optional(report.frame, "cm_per_px"), wire.optional(report.frame, "basis_cm_per_px")
                screener_id = wire.read_id(report.frame.screener_id) if report.frame.screener_id else None
                frame, windows = wire.read_record(report.frame)
                self.records.append(Record(frame, windows, widening, *scales, report.frame.shed, screener_id))
            case "windows":
                sent = report.windows.pictures
                if len(sent) > wire.MAX_WINDOWS_PER_FRAME:
                    raise wire.WireError(f"a report holds at most {wire.MAX_WINDOWS_PER_FRAME} windows")
                self.windows += [
                    (wire.read_id(one.frame_id), wire.read_window(one.window), one.picture) for one in sent
                ]
            case "overview":
                overview = report.overview
                self.overviews.append((wire.read_id(overview.frame_id), overview.stand_in, _overview(overview.picture)))
            case "heartbeat":
                self.heartbeat = _heartbeat(report.heartbeat)
            case "close":
                self.closes = True
            case "open":
                raise wire.WireError("only a stream's first report may be `open`")
            case None:  # acknowledging it would have the aircraft delete it
                raise wire.WireError("a report of a kind that this station does not know; upgrade the station")
        self.link_bytes += report.ByteSize()


def _overview(picture: bytes) -> bytes:
    try:
        pictures.open_header(picture, MAX_OVERVIEW_PIXELS)
    except pictures.PictureError as error:
        raise wire.WireError(f"an overview: {error}") from None
    return picture


def _heartbeat(message: pb.Heartbeat) -> dict[str, Any]:
    values = {
        item.name: wire.optional(message, item.name) if item.has_presence else getattr(message, item.name)
        for item in message.DESCRIPTOR.fields
    }
    return {name: value for name, value in values.items() if isinstance(value, int | float) and math.isfinite(value)}


def commit_batch(station: Station, flight: Flight, batch: Batch) -> None:
    """Pictures go first, so that no row ever names a picture that is not there."""
    survey_id = flight.survey_id
    contents = [picture for _, _, picture in batch.windows] + [picture for _, _, picture in batch.overviews]
    keys = station.pictures.put_many(survey_id, contents)
    window_keys, overview_keys = keys[: len(batch.windows)], keys[len(batch.windows) :]
    try:
        with station.write() as session:
            edit_survey(session, survey_id)
            frames = _store_records(session, flight, batch)
            _store_windows(session, survey_id, frames, batch, window_keys)
            for (content_id, stand_in, _), key in zip(batch.overviews, overview_keys, strict=True):
                if content_id in frames and not (stand_in and frames[content_id].overview):
                    frames[content_id].overview = key
            _note_contact(fetch(session, Flight, flight.id), batch)
            if batch.records or batch.closes:
                drop_filled_gaps(session, flight, {record.frame.name for record in batch.records}, batch.closes)
            if batch.closes:
                settle_site(session, survey_id)
            if batch.records or batch.overviews:
                want_association(session, survey_id)
    except NotFoundError:
        station.pictures.delete_group(survey_id)  # the survey was deleted meanwhile
        raise
    if batch.records or keys:
        station.changes.publish(survey_id, "frames")
    if batch.heartbeat is not None or batch.closes:
        station.changes.publish(survey_id, "flight")


def _note_contact(flight: Flight, batch: Batch) -> None:
    flight.heard_at = now()
    flight.link_bytes += batch.link_bytes
    if any(record.screener_id for record in batch.records):
        flight.screener = learnt_screener.ARCHITECTURE
    flight.heartbeat = batch.heartbeat or flight.heartbeat
    if batch.closes:
        flight.closed_at = flight.heard_at


def _store_records(session: Session, flight: Flight, batch: Batch) -> dict[str, FrameRow]:
    """The screened frames that the batch speaks of, by content id."""
    spoken_of = {record.frame.id for record in batch.records} | {content_id for content_id, _, _ in batch.overviews}
    spoken_of |= {content_id for content_id, _, _ in batch.windows}
    if not spoken_of:
        return {}
    ids = [frame_row_id(flight.survey_id, content_id) for content_id in spoken_of]
    queries = (select(FrameRow).where(FrameRow.id.in_(chunk)) for chunk in in_chunks(ids))
    frames = {row.content_id: row for query in queries for row in session.scalars(query)}
    rescaled, suits = [], suiting_screeners(session, flight.survey_id)
    batch.records = [record if suits(record.screener_id) else _without_scale(record) for record in batch.records]
    for record in batch.records:
        held, suited = frames.get(record.frame.id), suits(record.screener_id)
        if held is None:
            held = frames[record.frame.id] = FrameRow(**_new_values(flight, record, suited))
            session.add(held)
        elif held.gap is not None:
            _assign(held, _new_values(flight, record, suited))
        elif record.frame.gap is None:
            if suited and (
                record.screener_id != held.screener_id
                or takes_new_scale(held, record.frame, record.cm_per_px, record.basis_cm_per_px)
            ):
                held.screened_cm_per_px, held.screener_id, held.widening = record.cm_per_px, record.screener_id, 0
                rescaled.append(held.id)
            if (frame := corrected(held.record, record.frame)) != held.record:
                _assign(held, frame_values(flight, frame) | {"flight_id": held.flight_id})
            if _adds_windows(held, record):
                held.widening = max(held.widening, record.widening)
        if record.frame.gap is None and record.screener_id == held.screener_id:
            held.basis_cm_per_px, held.shed = record.basis_cm_per_px, record.shed
        if held.widening == MAX_WIDENING:
            held.whole_wanted = False
    session.flush()
    if rescaled:
        retire_windows(session, flight.survey_id, rescaled)
    return {content_id: row for content_id, row in frames.items() if row.gap is None}


def _without_scale(record: Record) -> Record:
    """Another screener's scale says nothing of the one that the survey's model needs."""
    return replace(record, cm_per_px=None, basis_cm_per_px=None)


def _adds_windows(held: FrameRow, record: Record) -> bool:
    return held.screener_id == record.screener_id and not is_other_scale(held, record.cm_per_px)


def _new_values(flight: Flight, record: Record, suited: bool) -> dict[str, Any]:
    widening = record.widening if record.frame.gap is None else 0
    return frame_values(flight, record.frame) | {
        "screened_cm_per_px": record.cm_per_px,
        "screener_id": record.screener_id,
        "to_rescreen": record.frame.gap is None and not suited,
        "widening": widening,
    }


def _assign(row: FrameRow, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(row, name, value)


def _store_windows(
    session: Session, survey_id: str, frames: dict[str, FrameRow], batch: Batch, keys: list[str]
) -> None:
    """Only those that a record of the frame's own screener and scale has listed, now or before."""
    planned = [
        (record.frame.id, window, None)
        for record in batch.records
        if record.frame.id in frames and _adds_windows(frames[record.frame.id], record)
        for window in record.windows
    ]
    sent = [(content_id, window, key) for (content_id, window, _), key in zip(batch.windows, keys, strict=True)]
    rows: dict[str, dict[str, Any]] = {}
    listed, arrived_at = set(), now()
    for content_id, window, key in (*planned, *sent):
        if content_id not in frames:
            # Refusing it would block the aircraft's outbox for good. Reconciling the card brings the frame back.
            log.warning("dropped a window of a frame that the station does not hold")
            continue
        values = window_values(survey_id, frames[content_id].id, window)
        row = rows.setdefault(values["id"], {**values, "picture": None, "state": WindowState.UNSENT, "queued_at": None})
        if key is None:
            listed.add(values["id"])
        probability = max(row["probability"], window.probability)
        if key and not row["picture"]:
            row.update(values, picture=key, state=state_on_arrival(frames[content_id], window), queued_at=arrived_at)
        row["probability"] = probability

    changed = []
    for chunk in in_chunks(list(rows)):
        query = select(WindowRow.id, WindowRow.picture, WindowRow.probability).where(WindowRow.id.in_(chunk))
        for held in session.execute(query):
            row = rows.pop(held.id)
            if row["picture"] and not held.picture:
                changed.append({**row, "probability": max(held.probability, row["probability"])})
            elif row["probability"] > held.probability:
                changed.append({"id": held.id, "probability": row["probability"]})
    if changed:
        session.execute(update(WindowRow), changed)
    insert_new(session, WindowRow, [row for row in rows.values() if row["id"] in listed])
