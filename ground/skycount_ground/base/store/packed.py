"""The embedded station's pictures. A file and a sync for each window would cost more than screening it."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from skycount_ground.base.store.database import BUSY_TIMEOUT_S, in_chunks
from skycount_ground.base.store.pictures import FolderPictures

PACK_FILE = "pictures.db"
MAX_PACKED_BYTES = 1 << 20
PICTURES_PER_READ = 64
_INSERT_OR_MEND = (
    "INSERT INTO pictures VALUES (?, ?) "
    "ON CONFLICT (key) DO UPDATE SET content = excluded.content WHERE content IS NOT excluded.content"
)


class PackedPictures(FolderPictures):
    """A folder in which each group's small pictures share one SQLite file. That needs a local disk."""

    def _write(self, contents: dict[str, bytes]) -> None:
        small = {key: content for key, content in contents.items() if len(content) <= MAX_PACKED_BYTES}
        if large := {key: content for key, content in contents.items() if key not in small}:
            super()._write(large)
        if small:
            [group] = {key.split("/")[0] for key in small}
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.root / group).mkdir(exist_ok=True)
            with self._pack(group) as pack, pack:
                # A journal, not a log, since pictures are only added: each is then written once.
                pack.executescript("PRAGMA journal_mode=TRUNCATE; PRAGMA synchronous=FULL; BEGIN IMMEDIATE")
                pack.execute("CREATE TABLE IF NOT EXISTS pictures (key TEXT PRIMARY KEY, content BLOB NOT NULL)")
                pack.executemany(_INSERT_OR_MEND, small.items())

    def get(self, key: str) -> bytes:
        return packed[key] if (packed := self._packed([key])) else super().get(key)

    def get_each(self, keys: Sequence[str]) -> Iterator[bytes | None]:
        """Opening a pack costs many times as much as reading a picture, so several are read at a time."""
        for some in in_chunks(keys, PICTURES_PER_READ):
            packed = {}
            with suppress(OSError):  # they are then tried one by one, so that a damaged picture costs only itself
                packed = self._packed(some)
            yield from (packed[key] if key in packed else self._get_if_readable(key) for key in some)

    def _packed(self, keys: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT key, content FROM pictures WHERE key IN (SELECT value FROM json_each(?))"
        groups = {key.split("/")[0] for key in keys}
        return dict(row for group in groups for row in self._query(group, query, json.dumps(keys)))

    def delete(self, key: str) -> None:
        self._query(key.split("/")[0], "DELETE FROM pictures WHERE key = ?", key)
        super().delete(key)

    def keys(self) -> list[str]:
        keys = super().keys()
        for path in self.root.glob(f"*/{PACK_FILE}"):
            with suppress(OSError):  # a damaged pack must not hide the others
                keys += [key for (key,) in self._query(path.parent.name, "SELECT key FROM pictures")]
        return keys

    def _query(self, group: str, query: str, *values: str) -> list[tuple]:
        if not (self.root / group / PACK_FILE).exists():
            return []
        with self._pack(group) as pack:
            has_table = pack.execute("SELECT 1 FROM sqlite_master").fetchone()  # not until its first commit
            return pack.execute(query, values).fetchall() if has_table else []

    @contextmanager
    def _pack(self, group: str) -> Iterator[sqlite3.Connection]:
        """Opened for each use, so that no process holds the file of a survey that another has deleted."""
        path = self.root / group / PACK_FILE
        try:
            with closing(sqlite3.connect(path, BUSY_TIMEOUT_S, isolation_level=None)) as pack:
                yield pack
        except sqlite3.DatabaseError as error:
            raise OSError(f"{path}: {error}") from error
