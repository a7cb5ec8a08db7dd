"""Transactions on SQLite or PostgreSQL."""

import importlib
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from skycount_core.errors import SkycountError
from skycount_ground.base.cache import Cache
from skycount_ground.base.errors import DiskFullError, NotFoundError
from skycount_ground.base.store.base import Base

BUSY_TIMEOUT_S = 120
CONNECT_TIMEOUT_S = 10
MAX_IDS_PER_QUERY = 5000
_SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-32768", "temp_store=MEMORY")

Row = TypeVar("Row", bound=Base)
Item = TypeVar("Item")


class Database:
    def __init__(self, url: str | Path) -> None:
        self.engine = _engine(url)
        self.cache = Cache()
        self.before_commit: Callable[[Session], None] = lambda session: None
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite has one writer and makes the others poll, so the threads of one process queue here instead.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        self._writing = self.engine.execution_options(writing=True)
        self._reading = self.engine.execution_options(
            **{} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        )

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent view, which never waits for a writer."""
        with Session(self._reading, info={"cache": self.cache}) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commits at the end, or not at all. Keep it short and never nest it: on SQLite all other writers wait."""
        session = Session(self._writing, expire_on_commit=False, info={"cache": self.cache})
        with self._writer, session, session.begin():
            yield session
            self.before_commit(session)

    @contextmanager
    def altering(self) -> Iterator[Session]:
        """As `write`, for migrations. SQLite alters a table by dropping it, which would cascade to every row below."""
        with self._writer, self._writing.connect() as connection:
            if self.is_sqlite:
                connection.detach()  # never to be used again without its keys
                connection.connection.execute("PRAGMA foreign_keys=OFF")
            with Session(connection) as session, session.begin():
                yield session

    @contextmanager
    def sole(self, name: str) -> Iterator[bool]:
        """For long work: whether no other process of a fleet holds this name. It is freed if this one dies."""
        if self.is_sqlite:
            yield True
            return
        with self.engine.connect() as connection:
            yield bool(connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(zlib.crc32(name.encode())))))

    def close(self) -> None:
        self.engine.dispose()


def _engine(url: str | Path) -> sa.Engine:
    try:
        address = sa.URL.create("sqlite", database=str(url)) if isinstance(url, Path) else sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise SkycountError("the database URL should look like postgresql://USER:PASSWORD@HOST/DATABASE") from None
    backend = address.get_backend_name()
    if backend in ("postgresql", "postgres"):
        return sa.create_engine(
            address.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            pool_size=8,
            max_overflow=16,
            hide_parameters=True,
            connect_args={"connect_timeout": CONNECT_TIMEOUT_S},
        )
    if backend != "sqlite" or address.database in (None, "", ":memory:"):
        raise SkycountError("the database URL must name a PostgreSQL database or a SQLite file")
    engine = sa.create_engine(
        address,
        pool_size=8,
        max_overflow=-1,
        pool_use_lifo=True,  # each connection has a page cache of its own, so as few as possible are kept warm
        hide_parameters=True,
        connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None},
    )
    sa.event.listen(engine, "connect", _configure_sqlite)
    sa.event.listen(engine, "begin", _begin_sqlite)
    sa.event.listen(engine, "handle_error", partial(_name_full_disk, Path(address.database).absolute().parent))
    return engine


def _name_full_disk(folder: Path, context: sa.engine.ExceptionContext) -> None:
    if "disk is full" in str(context.original_exception):
        raise DiskFullError(folder)


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: sa.Connection) -> None:
    # A transaction that first reads and then writes fails at once, without waiting, unless it began as a writer.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")


def lock(session: Session, name: str) -> None:
    """Within `write`, wait until no other transaction holds this name, and hold it to the end."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def insert_new(session: Session, table: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    """Insert the rows, all with the same keys, except those that are there already."""
    if rows:
        dialect = importlib.import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}")
        session.connection().execute(dialect.insert(table).on_conflict_do_nothing(), rows)


def fetch(session: Session, table: type[Row], row_id: str) -> Row:
    row = session.get(table, row_id)
    if row is None:
        raise NotFoundError(f"no {table.__tablename__.removesuffix('s')} has the id {row_id}")
    return row


def in_chunks(items: Sequence[Item], size: int = MAX_IDS_PER_QUERY) -> Iterator[Sequence[Item]]:
    """For `IN` lists, which both databases limit."""
    return (items[start : start + size] for start in range(0, len(items), size))
