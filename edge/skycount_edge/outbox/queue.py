"""Reports in the order of sending. One leaves only when the station has committed it, or when it is shed."""

from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate

from skycount_edge.outbox.bundles import WINDOW_LANES, Item, Lane
from skycount_edge.outbox.database import Database, DiskError

MAX_WINDOWS_A_REPORT = 64
_WAITING = "FROM items WHERE flight = ? AND lane = ? AND id NOT IN (SELECT id FROM taken)"


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, flight: int, items: Iterable[Item], frame_id: bytes | None = None) -> None:
        """Call this inside a transaction."""
        rows = [(flight, item.lane.value, item.score, item.size_bytes, item.report, frame_id) for item in items]
        self._database.for_each("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def drop_windows(self, flight: int, frame_id: bytes) -> None:
        """Those of a frame that are still waiting. Call this inside a transaction."""
        waiting = "flight = ? AND lane = ? AND id NOT IN (SELECT id FROM taken)"
        rows = [(frame_id, flight, lane.value) for lane in WINDOW_LANES]
        self._database.for_each(f"DELETE FROM items INDEXED BY items_of_frame WHERE frame = ? AND {waiting}", rows)

    def first(self, flight: int, lanes: Iterable[Lane], max_bytes: float = 0) -> list[Item]:
        """The best item not yet taken, from the first of `lanes` that has one. A window brings as many as fit."""
        query = f"SELECT id, score, bytes {_WAITING} ORDER BY score DESC, id LIMIT ?"
        for lane in lanes:
            if rows := self._database.rows(
                query, flight, lane.value, MAX_WINDOWS_A_REPORT if lane in WINDOW_LANES else 1
            ):
                fitting = max(1, bisect_right(list(accumulate(row[2] for row in rows)), max_bytes))
                read = "SELECT report FROM items WHERE id = ?"
                return [Item(lane, score, self._database.value(read, row), row) for row, score, _ in rows[:fitting]]
        return []

    def take(self, items: Iterable[Item]) -> None:
        self._database.for_each("INSERT INTO taken (id) VALUES (?)", [(item.id,) for item in items])

    def exchange(self, flight: int, item: Item, others: Iterable[Item]) -> None:
        with self._database.writing():
            self._database.rows("DELETE FROM items WHERE id = ?", item.id)
            self.add(flight, others)

    def put_back(self) -> None:
        """The connection was lost, so whatever was not acknowledged must go again."""
        self._database.rows("DELETE FROM taken WHERE NOT delivered")

    def delivered(self, ids: Iterable[int]) -> None:
        """If the disk refuses the deletion, the items stay taken, and go with the next."""
        with self._database.changed:
            self._database.for_each("UPDATE taken SET delivered = 1 WHERE id = ?", [(item_id,) for item_id in ids])
            with suppress(DiskError), self._database.writing():
                self._database.rows("DELETE FROM items WHERE id IN (SELECT id FROM taken WHERE delivered)")
                self._database.rows("DELETE FROM taken WHERE delivered")

    def shed_worst(self) -> bool:
        """Drop the weakest remaining candidate of the oldest flight that has one. Call this inside a transaction."""
        lane = Lane.REMAINING.value
        for (flight,) in self._database.rows("SELECT flight FROM lanes WHERE lane = ? AND items ORDER BY flight", lane):
            if worst := self._database.value(f"SELECT id {_WAITING} ORDER BY score, id DESC LIMIT 1", flight, lane):
                self._database.rows("DELETE FROM items WHERE id = ?", worst)
                return True
        return False

    def size(self, lanes: Iterable[Lane] = Lane, flights: Iterable[int] | None = None) -> tuple[int, int]:
        """Items and bytes, those awaiting acknowledgement included."""
        lanes, flights = set(lanes), None if flights is None else set(flights)
        rows = self._database.rows("SELECT flight, lane, items, bytes FROM lanes")
        rows = [row for row in rows if row[1] in lanes and (flights is None or row[0] in flights)]
        return sum(row[2] for row in rows), sum(row[3] for row in rows)

    def clear(self, flight: int) -> None:
        """Call this inside a transaction."""
        self._database.rows("DELETE FROM items WHERE flight = ?", flight)
        self._database.rows("DELETE FROM lanes WHERE flight = ?", flight)
