"""Gives each frame of an aircraft's stream to the survey of its day and site, where the flight has a row of its own."""

import math
import posixpath
from collections import defaultdict

from sqlalchemy import delete, exists, select

from skycount_core.frames import Frame, split_name
from skycount_core.geometry import LocalPlane
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import in_chunks
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Flight, FrameRow
from skycount_ground.intake.link.batches import Batch, commit_batch
from skycount_ground.surveys.areas.shapes import Area
from skycount_ground.surveys.service import edit_survey
from skycount_ground.surveys.sites.finding import SITE_KM
from skycount_ground.surveys.splitting import family_of, survey_for

IN_THE_AIR_S = 120.0  # a frame this soon after the last is of the same site, wherever its fix puts it


class Routing:
    def __init__(self, station: Station, opened: Flight, named: bool, area: Area | None = None) -> None:
        self._station, self._opened, self._area = station, opened, area
        with station.read() as session:
            family = Flight.survey_id.in_(family_of(session, opened.survey_id))
            resumed = select(Flight).where(family, Flight.edge_id == opened.edge_id, Flight.closed_at.is_(None))
            self._flights = {row.survey_id: row for row in session.scalars(resumed)} | {opened.survey_id: opened}
            begun = session.scalar(select(exists().where(FrameRow.flight_id.in_(self.flight_ids))))
        self._named = named and not begun
        self._current = opened.survey_id
        self._used: set[str] = set()
        self._latest: dict[str, tuple[Frame, str]] = {}  # by folder, since one card may hold two aircraft's

    @property
    def flight_ids(self) -> list[str]:
        return [flight.id for flight in self._flights.values()]

    @property
    def survey_ids(self) -> list[str]:
        return list(self._flights)

    @property
    def opened_survey_id(self) -> str:
        return self._opened.survey_id

    def forget_deleted(self) -> None:
        """Deleting the survey of one day or site leaves the others' share of the flight to go on."""
        if len(self._flights) == 1:
            return
        with self._station.read() as session:
            held = set(session.scalars(select(Flight.survey_id).where(Flight.id.in_(self.flight_ids))))
        self._flights = {one: flight for one, flight in self._flights.items() if one in held} or self._flights
        self._latest = {folder: last for folder, last in self._latest.items() if last[1] in self._flights}
        self._opened = self._flights.get(self._opened.survey_id) or next(iter(self._flights.values()))
        self._current = self._current if self._current in self._flights else self._opened.survey_id

    def commit(self, batch: Batch) -> None:
        self.forget_deleted()
        holder, parts = self._holders(batch), defaultdict[str, Batch](Batch)
        for record in batch.records:
            frame, folder = record.frame, posixpath.dirname(record.frame.name)
            survey_id, known = holder.get(frame.id), frame.time or frame.pose.lat is not None
            if survey_id is None and folder in self._latest and _continues(frame, self._latest[folder][0]):
                survey_id = self._latest[folder][1]
            if survey_id is None:
                self._commit(parts)  # the choice rests on the frames before it
                survey_id = self._current
                if known:
                    survey_id = survey_for(self._station, self._opened.survey_id, frame, self._named, self._area)
            if known:
                self._latest[folder], self._named = (frame, survey_id), False
            self._current = holder[frame.id] = survey_id
            self._used.add(survey_id)
            parts[survey_id].records.append(record)
        for window in batch.windows:
            part = parts[holder.get(window[0], self._current)]
            part.windows.append(window)
            part.link_bytes += len(window[2])
        for overview in batch.overviews:
            part = parts[holder.get(overview[0], self._current)]
            part.overviews.append(overview)
            part.link_bytes += len(overview[2])
        parts[self._current].link_bytes += batch.link_bytes - sum(part.link_bytes for part in parts.values())
        parts[self._current].heartbeat = batch.heartbeat
        for survey_id in {*parts, *self._flights} if batch.closes else ():
            parts[survey_id].closes = True
        self._commit(parts)
        if batch.closes and len(self._flights) > 1 and self._opened.survey_id not in self._used:
            self._drop_if_empty(self._flights.pop(self._opened.survey_id))

    def _holders(self, batch: Batch) -> dict[str, str]:
        """A frame stays in the survey that first held it, with its reviews."""
        ids = {record.frame.id for record in batch.records} | {one[0] for one in (*batch.windows, *batch.overviews)}
        holders: dict[str, str] = {}
        with self._station.read() as session:
            family = family_of(session, self._opened.survey_id) if ids else []
            for chunk in in_chunks([derived_id(survey_id, one) for survey_id in family for one in ids]):
                query = select(FrameRow.content_id, FrameRow.survey_id).where(FrameRow.id.in_(chunk))
                holders |= {row.content_id: row.survey_id for row in session.execute(query)}
        return holders

    def _commit(self, parts: dict[str, Batch]) -> None:
        while parts:
            survey_id, part = parts.popitem()
            if survey_id not in self._flights:
                self._flights[survey_id] = self._flight_in(survey_id)
            commit_batch(self._station, self._flights[survey_id], part)

    def _flight_in(self, survey_id: str) -> Flight:
        shared = {name: getattr(self._opened, name) for name in ("edge_id", "device_id", "name", "screener")}
        flight_id = derived_id(survey_id, self._opened.edge_id)
        with self._station.write() as session:
            edit_survey(session, survey_id)
            return session.merge(Flight(id=flight_id, survey_id=survey_id, closed_at=None, **shared))

    def _drop_if_empty(self, flight: Flight) -> None:
        with self._station.write() as session:
            session.execute(
                delete(Flight).where(Flight.id == flight.id, ~exists().where(FrameRow.flight_id == flight.id))
            )
        self._station.changes.publish(flight.survey_id, "flight")


def _continues(frame: Frame, last: Frame) -> bool:
    if frame.name != last.name and split_name(frame.name)[0] == split_name(last.name)[0]:  # a video or a mosaic
        return True
    if frame.time and last.time:
        return 0 <= (frame.time - last.time).total_seconds() <= IN_THE_AIR_S
    if frame.pose.lat is None or frame.pose.lon is None:
        return frame.time is None
    if frame.time or last.pose.lat is None or last.pose.lon is None:
        return False
    apart_m = LocalPlane(last.pose.lat, last.pose.lon).to_metres([frame.pose.lat, frame.pose.lon])
    return math.hypot(*apart_m) <= 1000 * SITE_KM
