"""Bring a backup into a station, which may be running. No row that the station holds is replaced."""

import json
import re
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.orm import Session

from skycount_ground.base.station import Station
from skycount_ground.base.store.base import UtcTime, now
from skycount_ground.base.store.database import Database, insert_new, lock
from skycount_ground.base.store.pictures import picture_key
from skycount_ground.base.store.tables import Model
from skycount_ground.intake.imports.tables import Import, PastTotal
from skycount_ground.operations.backup.archive import (
    PICTURES,
    ROWS,
    STATION_WIDE,
    BackupError,
    decode_rows,
    is_intact,
    read_members,
)
from skycount_ground.operations.backup.backup import Copied, OnProgress, is_station_wide, row_members, survey_names
from skycount_ground.operations.backup.damage import in_words, lost_pictures
from skycount_ground.operations.schema.migrating import known_versions, run_migrations
from skycount_ground.operations.schema.tables import all_tables
from skycount_ground.surveys.sites.service import adopt_site
from skycount_ground.surveys.sites.tables import Site

PICTURES_PER_WRITE = 64
# The station-wide tables that a station in use takes too.
SHARED = {one.__table__: one for one in (Model, Site, Import, PastTotal)}

RowMembers = Iterator[tuple[list[str], bytes]]


def restore(station: Station, path: Path, on_progress: OnProgress = lambda copied: None) -> Copied:
    """Add the surveys, sites and imports that the station lacks, and mend its damaged pictures. A survey comes whole.

    Only a station that has never been used takes the accounts too: a laptop's admin must not become a park's.
    """
    try:
        manifest = next(json.loads(read()) for _, read in read_members(path))
        if manifest["schema"] not in known_versions():
            raise BackupError(f"{path}: made by a newer Skycount; upgrade to restore it")
        surveys = dict(manifest["surveys"])
        broken = {name[2] for name, content in _row_members(path) if not is_intact(content)} & surveys.keys()
        copied = _plan(station, surveys, broken)
        unreadable = _restore_pictures(station, path, broken, copied, on_progress)
        with _current_rows(station, path, manifest["schema"], broken) as members, station.write() as session:
            lock(session, "restore")
            copied.accounts = _is_unused(session)
            _insert_rows(session, members, copied, on_progress)
            copied.damage += in_words(lost_pictures(session, copied.surveys, set(station.pictures.keys())), unreadable)
    except (KeyError, TypeError, ValueError, tarfile.TarError, sa.exc.IntegrityError, sa.exc.DataError) as error:
        raise BackupError(f"{path}: the backup is damaged ({str(error).splitlines()[0]})") from None
    for survey_id in copied.surveys:
        station.changes.publish(survey_id, "survey")
    return copied


def _plan(station: Station, surveys: dict[str, str], broken: set[str]) -> Copied:
    with station.read() as session:
        held = survey_names(session)
    copied = Copied()
    for survey_id, name in surveys.items():
        if survey_id in held or survey_id not in broken:
            (copied.already_there if survey_id in held else copied.surveys)[survey_id] = name
        else:
            copied.damage.append(f"{name}: its records are damaged, so this survey was left out")
    return copied


def _restore_pictures(
    station: Station, path: Path, broken: set[str], copied: Copied, on_progress: OnProgress
) -> set[str]:
    """Gives the keys of those that fail their checksum."""
    unreadable = set()

    def pictures() -> Iterator[tuple[str, bytes]]:
        for (kind, *key), read in read_members(path):
            if kind == PICTURES and key[0] not in broken:
                if not re.fullmatch("[0-9a-z]+", key[0]):
                    raise ValueError("a picture has an impossible name")
                if picture_key(key[0], content := read()) == "/".join(key):
                    yield key[0], content
                else:
                    unreadable.add("/".join(key))

    for group, of_group in groupby(pictures(), key=lambda picture: picture[0]):
        while contents := [content for _, content in islice(of_group, PICTURES_PER_WRITE)]:
            station.pictures.put_many(group, contents)
            copied.pictures += len(contents) * (group not in copied.already_there)
            on_progress(copied)
    return unreadable


def _row_members(path: Path) -> RowMembers:
    for name, read in islice(read_members(path), 1, None):
        if name[0] != ROWS:
            return
        yield name, read()


@contextmanager
def _current_rows(station: Station, path: Path, version: str, broken: set[str]) -> Iterator[RowMembers]:
    """An earlier release's rows go into a scratch database of their own version, and come out of its migrations."""
    if version == known_versions()[-1] and not broken:
        yield _row_members(path)
        return
    with (
        TemporaryDirectory(prefix="restore-", dir=station.owner.scratch()) as folder,
        closing(Database(Path(folder, "rows.db"))) as scratch,
    ):
        run_migrations(scratch, version)
        with scratch.write() as session:
            tables = _reflected_tables(session.connection())
            for (_, table_name, owner, *_), content in _row_members(path):
                if owner not in broken:
                    rows = [_freed(row, broken) for row in decode_rows(tables[table_name], content)]
                    session.connection().execute(tables[table_name].insert(), rows)
        run_migrations(scratch)
        with scratch.read() as session:
            yield ((name.split("/"), content) for name, _, content in row_members(session))


def _freed(row: dict[str, Any], broken: set[str]) -> dict[str, Any]:
    """An aircraft that was enrolled for a survey that is left out is revoked, as when a survey is deleted."""
    return row | {"survey_id": None, "revoked_at": now()} if row.get("survey_id") in broken else row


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
    left_out = [table for table in tables.values() if is_station_wide(table) and table not in SHARED]
    if copied.accounts:
        left_out = []
    site_ids: dict[str | None, str | None] = {None: None}  # this station's, by the backup's
    for (_, table_name, owner, _part), content in members:
        table = tables[table_name]
        if table in left_out or (owner != STATION_WIDE and owner not in copied.surveys):
            continue
        unlinked = {key.parent.name: None for key in table.foreign_keys if key.column.table in left_out}
        rows = [row | unlinked for row in decode_rows(table, content)]
        if table is Site.__table__ and not copied.accounts:
            site_ids |= {row["id"]: adopt_site(session, row) for row in rows}
            continue
        if "site_id" in table.c:
            rows = [row | {"site_id": site_ids.get(row["site_id"], row["site_id"])} for row in rows]
        if table is Import.__table__:  # one that went into a survey comes only with that survey
            rows = [row for row in rows if row["survey_id"] in (None, *copied.surveys)]
        if table in SHARED:
            insert_new(session, SHARED[table], rows)
        else:
            session.connection().execute(table.insert(), rows)
        copied.rows += len(rows)
        on_progress(copied)
