"""The outbox: its flights, their frames, and the room that they may take."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from skycount_core.scale import is_wrong_scale
from skycount_core.widening import MAX_WIDENING
from skycount_edge.outbox.bundles import DISK_FULL, WINDOW_LANES, Bundle, Lane, record_item
from skycount_edge.outbox.database import Database, DiskError
from skycount_edge.outbox.flights import Flight, Rescreening, time_s_of
from skycount_edge.outbox.kept import KeptFrames, copy_to_keep
from skycount_edge.outbox.queue import Queue
from skycount_edge.screening import Screener
from skycount_proto.v1 import link_pb2 as pb

DISK_RESERVE_BYTES = 64 << 20  # left free for the system, and for the records of gaps
_DISK_FULL_GAP = 2  # in the column `gap`, where 1 is a gap that screening again would not fill


@dataclass(frozen=True)
class StoredFrame:
    number: int
    flight_id: str
    delivered: bool  # its flight has closed
    lacked_room: bool


class Outbox:
    """Safe to use from several threads. It serves the flights bound for `station`, and leaves any others as they are.

    `losses` counts what this run has had to give up.
    """

    def __init__(self, folder: Path, station: str, max_bytes: float = math.inf, durable: bool = True) -> None:
        self._database = Database(folder, durable)
        self.folder, self._station, self._max_bytes = folder, station, max_bytes
        self.changed = self._database.changed
        self.queue = Queue(self._database)
        self.kept = KeptFrames(self._database, folder / "frames")
        self.losses: Counter[str] = Counter()
        query = "SELECT number, id, origin, name, survey FROM flights WHERE station = ? AND NOT closed ORDER BY number"
        self.flights = [Flight(*row) for row in self._database.rows(query, station)]  # those not closed, oldest first

    def close(self) -> None:
        self._database.close()

    def disk_free_bytes(self) -> int:
        return self._database.disk_free_bytes()

    def flights_for_other_stations(self) -> int:
        return self._database.value("SELECT count(*) FROM flights WHERE station != ? AND NOT closed", self._station)

    def open_flight(self, flight_id: str, origin: str, name: str, survey: str) -> Flight:
        with self.changed:
            with self._database.writing():
                values = flight_id, self._station, origin, name, survey
                self._database.rows("INSERT INTO flights VALUES (NULL, ?, ?, ?, ?, ?, 0)", *values)
            number = self._database.value("SELECT max(number) FROM flights")
            self.flights.append(Flight(number, flight_id, origin, name, survey, landed=False, own=True))
            return self.flights[-1]

    def land(self, flight: Flight) -> None:
        with self.changed:
            flight.landed = True
            self.changed.notify_all()

    def close_flight(self, flight: Flight) -> None:
        """Only the frames' ids stay, so that stills left on the card are not sent again."""
        with self.changed:
            self.losses["unsent"] += self.queue.size(WINDOW_LANES, [flight.number])[0]
            self.flights.remove(flight)
            with suppress(DiskError), self._database.writing():  # else the next run closes it again
                self.queue.clear(flight.number)
                self._database.rows("UPDATE flights SET closed = 1 WHERE number = ?", flight.number)
                forget = "UPDATE frames SET record = NULL, path = NULL, kept_bytes = 0 WHERE flight = ?"
                self._database.rows(forget, flight.number)
            self.kept.release(flight.number)
            if not self.flights:
                self._database.shrink()

    def find_frame(self, frame_id: str, survey: str) -> StoredFrame | None:
        """The last time that this frame was stored for this survey."""
        rows = self._database.rows(
            "SELECT frames.number, flights.id, closed, gap FROM frames JOIN flights ON flights.number = flight "
            "WHERE frames.id = ? AND station = ? AND survey = ? ORDER BY frames.number DESC LIMIT 1",
            *(bytes.fromhex(frame_id), self._station, survey),
        )
        return next((StoredFrame(row[0], row[1], bool(row[2]), row[3] == _DISK_FULL_GAP) for row in rows), None)

    def frames_after(self, frame: StoredFrame, limit: int) -> list[bytes]:
        query = "SELECT id FROM frames WHERE number > ? ORDER BY number LIMIT ?"
        return [frame_id for (frame_id,) in self._database.rows(query, frame.number, limit)]

    def would_shed(self, flight: Flight, bundle: Bundle) -> bool:
        """Whether the bundle would cost windows now, and may not once more of its flight has been delivered."""
        size_bytes = sum(item.size_bytes for item in bundle.items)
        return size_bytes > self._room_bytes() + self.kept.total_bytes and self.queue.size(Lane, [flight.number])[0] > 0

    def latest_frames(self, flight: Flight, limit: int = -1) -> list[tuple[float | None, int, int]]:
        """Each frame's time, bytes of audits drawn and bytes ahead of its overview, from the last frame back."""
        query = "SELECT time_s, audit_bytes, urgent_bytes FROM frames WHERE flight = ? ORDER BY number DESC LIMIT ?"
        return self._database.rows(query, flight.number, limit)

    def add(self, flight: Flight, bundle: Bundle) -> None:
        """Store a frame or replace its gap, shedding to make room. Raises DiskError if its backlog cannot fit."""
        record, shot = bundle.record, bundle.shot
        gap = _DISK_FULL_GAP if record.gap == DISK_FULL else int(record.HasField("gap"))
        copy = None if gap else copy_to_keep(shot)
        if not gap:
            self._require_room(bundle)
        fits = copy is not None and len(copy) < self.disk_free_bytes() - DISK_RESERVE_BYTES
        kept_bytes = self.kept.write(flight.number, record.id, copy) if copy and fits else 0
        try:
            with self._database.writing(sync=True):
                self._database.rows(
                    "INSERT OR REPLACE INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    *(flight.number, record.id, time_s_of(shot.frame), gap, record.widening),
                    *(bundle.drawn_audit_bytes, bundle.bytes_before(Lane.OVERVIEW)),
                    *(shot.path and os.fsencode(shot.path.absolute()), kept_bytes, record.SerializeToString()),
                )
                self.queue.add(flight.number, bundle.items, record.id)
                self._shed()
        except DiskError:
            self.kept.remove(flight.number, record.id, kept_bytes)
            raise
        self.losses["whole frames"] += copy is not None and not kept_bytes
        with self.changed:
            if flight.screener and not gap and record.screener_id != flight.screener.id:
                flight.by_other_screener[record.id] = None
                self.changed.notify_all()

    def switch_screener(self, flight: Flight, screener: Screener) -> None:
        """Every frame that another screener chose windows of is to be screened afresh."""
        query = "SELECT record FROM frames WHERE flight = ? AND NOT gap ORDER BY number"
        with self.changed:
            records = (pb.FrameRecord.FromString(record) for (record,) in self._database.rows(query, flight.number))
            flight.screener = screener
            flight.by_other_screener = {one.id: None for one in records if one.screener_id != screener.id}

    def to_rescreen(self, flight: Flight, limit: int = 1) -> list[Rescreening]:
        """In turn: those of another screener, at a wrong scale, asked for whole, and to be widened."""
        with self.changed:
            return (
                list(islice(self._by_other_screener(flight), limit))
                or list(islice(self._at_wrong_scale(flight), limit))
                or self._to_widen(flight, limit)
            )

    def _by_other_screener(self, flight: Flight) -> Iterator[Rescreening]:
        for frame_id in flight.by_other_screener:
            level = MAX_WIDENING if frame_id in flight.whole_frames else flight.widening
            yield Rescreening(flight, self._record(flight, frame_id), level, flight.scales.get(frame_id))

    def _record(self, flight: Flight, frame_id: bytes) -> pb.FrameRecord:
        query = "SELECT record FROM frames WHERE id = ? AND flight = ?"
        return pb.FrameRecord.FromString(self._database.value(query, frame_id, flight.number) or b"")

    def _at_wrong_scale(self, flight: Flight) -> Iterator[Rescreening]:
        for frame_id, cm_per_px in list(flight.scales.items()):
            record = self._record(flight, frame_id)
            if is_wrong_scale(record.basis_cm_per_px, cm_per_px) and not record.shed:
                yield Rescreening(flight, record, max(record.widening, flight.widening), cm_per_px)
            else:
                del flight.scales[frame_id]

    def _to_widen(self, flight: Flight, limit: int) -> list[Rescreening]:
        query = "SELECT record FROM frames WHERE flight = ? AND NOT gap AND widening < ?"
        with self.changed:
            wanted = [
                (record, MAX_WIDENING)
                for frame_id in flight.whole_frames
                for (record,) in self._database.rows(f"{query} AND id = ?", flight.number, MAX_WIDENING, frame_id)
            ] or [
                (record, flight.widening)
                for (record,) in self._database.rows(f"{query} LIMIT ?", flight.number, flight.widening, limit)
            ]
        return [Rescreening(flight, pb.FrameRecord.FromString(record), level) for record, level in wanted[:limit]]

    def widen(self, flight: Flight, frame_id: bytes, level: int, bundle: Bundle | None, afresh: bool = False) -> None:
        """Store a further screening of a frame, or with None note that there can be none.

        One made `afresh` takes the place of the windows that are still waiting.
        """
        if bundle is not None:
            self._require_room(bundle)
        with self._database.writing():
            update = "UPDATE frames SET widening = ?, record = coalesce(?, record) WHERE id = ? AND flight = ?"
            self._database.rows(update, level, bundle and bundle.record.SerializeToString(), frame_id, flight.number)
            if afresh:
                self.queue.drop_windows(flight.number, frame_id)
            self.queue.add(flight.number, bundle.items if bundle else [], frame_id)
            self._shed()
        self.losses["unwidened"] += bundle is None
        flight.screened_afresh += afresh

    def restate(self, flight: Flight, record: pb.FrameRecord) -> None:
        """Store and send a frame's record again, with no new screening."""
        with self._database.writing():
            update = "UPDATE frames SET record = ? WHERE id = ? AND flight = ?"
            self._database.rows(update, record.SerializeToString(), record.id, flight.number)
            self.queue.add(flight.number, [record_item(record)])
        self.losses["unwidened"] += record.shed

    def _room_bytes(self) -> float:
        on_disk = self.disk_free_bytes() + self._database.reusable_bytes() - DISK_RESERVE_BYTES
        return min(on_disk, self._max_bytes - self.queue.size()[1] - self.kept.total_bytes)

    def _require_room(self, bundle: Bundle) -> None:
        sheddable_bytes = self.kept.total_bytes + self.queue.size([Lane.REMAINING])[1]
        if bundle.bytes_before(Lane.REMAINING) > self._room_bytes() + sheddable_bytes:
            raise DiskError(f"the outbox in {self.folder} is full; free some of that disk")

    def _shed(self) -> None:
        """Whole frames go first, oldest first; then remaining candidates, worst first. Backlog is never shed."""
        while self._room_bytes() < 0:
            if self.kept.shed_oldest():
                self.losses["whole frames"] += 1
            elif self.queue.shed_worst():
                self.losses["candidates"] += 1
            else:
                return
