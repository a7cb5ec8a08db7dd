"""Bring a backup into a station, which may be running. Nothing that the station holds is replaced."""

import json
import re
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.orm import Session

from skycount_ground.base.station import Station
from skycount_ground.base.store.base import UtcTime
from skycount_ground.base.store.database import Database, insert_new, lock
from skycount_ground.base.store.pictures import picture_key
from skycount_ground.base.store.tables import Model
from skycount_ground.operations.backup.archive import (
    PICTURES,
    ROWS,
    STATION_WIDE,
    BackupError,
    decode_rows,
    read_members,
)
from skycount_ground.operations.backup.backup import Copied, OnProgress, is_station_wide, row_members, survey_names
from skycount_ground.operations.schema.migrating import known_versions, run_migrations
from skycount_ground.operations.schema.tables import all_tables

PICTURES_PER_WRITE = 64

RowMembers = Iterator[tuple[list[str], bytes]]


def restore(station: Station, path: Path, on_progress: OnProgress = lambda copied: None) -> Copied:
    """Add the surveys that the station lacks, all of them or none.

    Only a station that has never been used takes the accounts too: a laptop's admin must not become a park's.
    """
    try:
        manifest = next(json.loads(read()) for _, read in read_members(path))
        if manifest["schema"] not in known_versions():
            raise BackupError(f"{path}: made by a newer Skycount; upgrade to restore it")
        copied = _plan(station, dict(manifest["surveys"]))
        for group, pictures in groupby(_pictures(path, copied), key=lambda picture: picture[0]):
            while contents := [content for _, content in islice(pictures, PICTURES_PER_WRITE)]:
                copied.pictures += len(station.pictures.put_many(group, contents))
                on_progress(copied)
        with _current_rows(station, path, manifest["schema"]) as members, station.write() as session:
            lock(session, "restore")
            copied.accounts = _is_unused(session)
            _insert_rows(session, members, copied, on_progress)
    except (KeyError, TypeError, ValueError, tarfile.TarError, sa.exc.IntegrityError, sa.exc.DataError) as error:
        raise BackupError(f"{path}: the backup is damaged ({str(error).splitlines()[0]})") from None
    for survey_id in copied.surveys:
        station.changes.publish(survey_id, "survey")
    return copied


def _plan(station: Station, surveys: dict[str, str]) -> Copied:
    with station.read() as session:
        held = survey_names(session)
    copied = Copied()
    for survey_id, name in surveys.items():
        (copied.already_there if survey_id in held else copied.surveys)[survey_id] = name
    return copied


def _pictures(path: Path, copied: Copied) -> Iterator[tuple[str, bytes]]:
    for (kind, *key), read in read_members(path):
        if kind == PICTURES and key[0] not in copied.already_there:
            content = read()
            if not re.fullmatch("[0-9a-z]+", key[0]) or picture_key(key[0], content) != "/".join(key):
                raise ValueError("a picture fails its checksum")
            yield key[0], content


def _row_members(path: Path) -> RowMembers:
    for name, read in islice(read_members(path), 1, None):
        if name[0] != ROWS:
            return
        yield name, read()


@contextmanager
def _current_rows(station: Station, path: Path, version: str) -> Iterator[RowMembers]:
    """An earlier release's rows go into a scratch database of their own version, and come out of its migrations."""
    if version == known_versions()[-1]:
        yield _row_members(path)
        return
    with (
        TemporaryDirectory(prefix="restore-", dir=station.settings.data_dir) as folder,
        closing(Database(Path(folder, "rows.db"))) as scratch,
    ):
        run_migrations(scratch, version)
        with scratch.write() as session:
            tables = _reflected_tables(session.connection())
            for (_, table_name, *_), content in _row_members(path):
                session.connection().execute(tables[table_name].insert(), decode_rows(tables[table_name], content))
        run_migrations(scratch)
        with scratch.read() as session:
            yield ((name.split("/"), content) for name, _, content in row_members(session))


def _reflected_tables(connection: sa.Connection) -> Mapping[str, sa.Table]:
    """With the station's own types for times and JSON, which the database does not remember."""
    metadata = sa.MetaData()
    metadata.reflect(connection)
    own_types: dict[type, sa.types.TypeEngine] = {
        sa.DATETIME: UtcTime(),
        sa.BLOB: sa.LargeBinary(),
        sqlite.JSON: sa.JSON(none_as_null=True),
    }
    for table in metadata.tables.values():
        for column in table.columns:
            column.type = own_types.get(type(column.type), column.type)
    return metadata.tables


def _is_unused(session: Session) -> bool:
    return not any(session.scalar(sa.select(sa.exists(table.select()))) for table in all_tables().sorted_tables)


def _insert_rows(session: Session, members: RowMembers, copied: Copied, on_progress: OnProgress) -> None:
    tables = all_tables().tables
    left_out = [table for table in tables.values() if is_station_wide(table) and table is not Model.__table__]
    if copied.accounts:
        left_out = []
    for (_, table_name, owner, _part), content in members:
        table = tables[table_name]
        if table in left_out or (owner != STATION_WIDE and owner not in copied.surveys):
            continue
        unlinked = {key.parent.name: None for key in table.foreign_keys if key.column.table in left_out}
        rows = [row | unlinked for row in decode_rows(table, content)]
        if table is Model.__table__:
            insert_new(session, Model, rows)
        else:
            session.connection().execute(table.insert(), rows)
        copied.rows += len(rows)
        on_progress(copied)
