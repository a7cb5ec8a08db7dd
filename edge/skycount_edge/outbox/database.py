"""The outbox's SQLite file, which must survive a power cut and a full disk."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from skycount_core.errors import SkycountError

FORMAT_VERSION = 2  # SQLite's user_version. Skycount 0.1.0 wrote format 1, and left the number at 0
BALLAST_BYTES = 8 << 20

_SCHEMA = """
CREATE TABLE IF NOT EXISTS flights (
    number INTEGER PRIMARY KEY, id TEXT, station TEXT, origin TEXT, name TEXT, survey TEXT, closed INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS frames (
    number INTEGER PRIMARY KEY, flight INTEGER, id BLOB, time_s REAL, gap INTEGER, widening INTEGER,
    audit_bytes INTEGER, urgent_bytes INTEGER,
    path BLOB,  -- the still's own file
    kept_bytes INTEGER DEFAULT 0,  -- of the outbox's copy, where there is no such file
    record BLOB,  -- lists every window ever queued
    UNIQUE (id, flight)
);
CREATE INDEX IF NOT EXISTS frames_in_order ON frames (flight);
CREATE INDEX IF NOT EXISTS frames_to_widen ON frames (flight, widening) WHERE NOT gap;
CREATE INDEX IF NOT EXISTS frames_kept ON frames (number, kept_bytes) WHERE kept_bytes > 0;
CREATE TABLE IF NOT EXISTS items (
    id INTEGER PRIMARY KEY AUTOINCREMENT, flight INTEGER, lane INTEGER, score REAL, bytes INTEGER, report BLOB
);
CREATE INDEX IF NOT EXISTS items_in_order ON items (flight, lane, score DESC);
CREATE TABLE IF NOT EXISTS lanes (flight INTEGER, lane INTEGER, items INTEGER, bytes INTEGER, UNIQUE (flight, lane));
CREATE TRIGGER IF NOT EXISTS item_added AFTER INSERT ON items BEGIN
    INSERT INTO lanes VALUES (new.flight, new.lane, 1, new.bytes)
    ON CONFLICT (flight, lane) DO UPDATE SET items = items + 1, bytes = bytes + new.bytes;
END;
CREATE TRIGGER IF NOT EXISTS item_removed AFTER DELETE ON items BEGIN
    UPDATE lanes SET items = items - 1, bytes = bytes - old.bytes WHERE flight = old.flight AND lane = old.lane;
END;
CREATE TEMP TABLE taken (id INTEGER PRIMARY KEY, delivered INTEGER DEFAULT 0);
"""
_TO_FORMAT_2 = "ALTER TABLE items ADD COLUMN frame BLOB; CREATE INDEX items_of_frame ON items (frame);"


class OutboxError(SkycountError):
    pass


class DiskError(OutboxError):
    """A write failed, and changed nothing."""


class Database:
    """One connection for all threads. `changed` guards it, and is notified after each write."""

    def __init__(self, folder: Path, durable: bool) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.changed = threading.Condition()
        self._folder, self._durable = folder, durable
        self._ballast = folder / "ballast"
        path = folder / "outbox.sqlite"
        if not path.exists():  # opening it again would end this process's lock on it
            path.touch(0o600)  # it holds positions, and the folder may be one that others can read
        self._connection = sqlite3.connect(path, timeout=1, isolation_level=None, check_same_thread=False)
        try:
            if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
                raise sqlite3.DatabaseError(
                    f"a newer Skycount wrote it in format {version}; upgrade, or give this agent its own --outbox"
                )
            self._connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA temp_store = MEMORY;"
                f"PRAGMA secure_delete = OFF; PRAGMA synchronous = {'NORMAL' if durable else 'OFF'};"
                f"PRAGMA journal_mode = WAL; BEGIN EXCLUSIVE; {_SCHEMA}"
                + (f"{_TO_FORMAT_2} PRAGMA user_version = 2; COMMIT;" if version < 2 else "COMMIT;")
            )
        except sqlite3.DatabaseError as error:
            self._connection.close()
            cause = "another agent is using it; give this one its own --outbox" if "locked" in str(error) else error
            raise OutboxError(f"cannot open the outbox {path}: {cause}") from None
        if durable and not self._ballast.exists() and self.disk_free_bytes() > 4 * BALLAST_BYTES:
            with suppress(OSError):
                self._ballast.write_bytes(os.urandom(BALLAST_BYTES))  # random, as some file systems compress

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self.changed:
            return self._connection.execute(query, values).fetchall()

    def for_each(self, statement: str, rows: Iterable[tuple[Any, ...]]) -> None:
        with self.changed:
            self._connection.executemany(statement, rows)

    def value(self, query: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self, sync: bool = False) -> Iterator[None]:
        """A transaction. With `sync` it outlives a power cut; without, a cut means only that some work is repeated.

        A failure frees the ballast, so that gaps can still be recorded and delivered reports deleted.
        """
        with self.changed:
            try:
                if self._durable:
                    self.rows(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                with self._connection:
                    self.rows("BEGIN")
                    yield
            except sqlite3.OperationalError as error:
                self._ballast.unlink(missing_ok=True)
                raise DiskError(f"cannot write to the outbox in {self._folder}: {error}") from None
            self.changed.notify_all()

    def disk_free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def reusable_bytes(self) -> int:
        return self.value("PRAGMA freelist_count") * self.value("PRAGMA page_size")

    def shrink(self) -> None:
        with self.changed, suppress(sqlite3.OperationalError):
            self._connection.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        with self.changed:
            self._connection.close()
