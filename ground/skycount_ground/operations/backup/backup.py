"""A consistent copy of a running station, in one file."""

import json
import os
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.pictures import picture_key
from skycount_ground.base.store.tables import Survey
from skycount_ground.operations.backup.archive import (
    END,
    MANIFEST,
    PICTURES,
    ROWS,
    STATION_WIDE,
    BackupError,
    add_member,
    encode_rows,
)
from skycount_ground.operations.backup.damage import in_words, lost_pictures
from skycount_ground.operations.schema.migrating import known_versions
from skycount_ground.operations.schema.tables import all_tables

ROWS_PER_MEMBER = 2000


@dataclass
class Copied:
    surveys: dict[str, str] = field(default_factory=dict)  # names by id
    rows: int = 0
    pictures: int = 0
    accounts: bool = True  # with the aircraft's enrolments and the station's certificate
    already_there: dict[str, str] = field(default_factory=dict)  # surveys that a restore left as they were
    damage: list[str] = field(default_factory=list)  # what could not be copied, in words


OnProgress = Callable[[Copied], None]


def rows_of_survey(table: sa.Table, survey_id: str) -> sa.ColumnElement[bool] | None:
    """The condition for the rows that would be deleted with the survey; None if the table is station-wide."""
    if table is Survey.__table__:
        return table.c.id == survey_id
    owners = [key for key in table.foreign_keys if key.ondelete == "CASCADE" and key.column.table is not table]
    for key in sorted(owners, key=lambda key: (key.parent.nullable, key.column.table is not Survey.__table__)):
        if key.column.table is Survey.__table__:
            return key.parent == survey_id
        if (condition := rows_of_survey(key.column.table, survey_id)) is not None:
            return key.parent.in_(sa.select(key.column).where(condition))
    return None


def is_station_wide(table: sa.Table) -> bool:
    return rows_of_survey(table, "") is None


def back_up(station: Station, path: Path, on_progress: OnProgress = lambda copied: None) -> Copied:
    """The file appears only when it is written, and only its owner may read it. Damaged pictures are left out."""
    if path.exists():
        raise BackupError(f"{path}: already exists; a backup never replaces a file")
    if not path.parent.is_dir():
        raise BackupError(f"{path.parent}: no such folder")
    descriptor, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            copied = Copied()
            with tarfile.open(fileobj=file, mode="w") as archive:
                for name, content in _members(station, copied):
                    add_member(archive, name, content)
                    on_progress(copied)
            file.flush()
            os.fsync(file.fileno())
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    return copied


def survey_names(session: Session) -> dict[str, str]:
    return {row.id: row.name for row in session.execute(sa.select(Survey.id, Survey.name))}


def row_members(session: Session) -> Iterator[tuple[str, int, bytes]]:
    """Each member's name, how many rows it holds, and its content."""
    surveys = survey_names(session)
    for table in all_tables().sorted_tables:
        for owner in [STATION_WIDE] if is_station_wide(table) else surveys:
            condition = rows_of_survey(table, owner)
            query = sa.select(table).where(sa.true() if condition is None else condition)
            result = session.connection().execute(query.execution_options(yield_per=ROWS_PER_MEMBER))
            for part, rows in enumerate(result.partitions(ROWS_PER_MEMBER)):
                yield f"{ROWS}/{table.name}/{owner}/{part}.json.gz", len(rows), encode_rows(table, rows)


def _members(station: Station, copied: Copied) -> Iterator[tuple[str, bytes]]:
    with station.read() as session:
        copied.surveys = survey_names(session)
        manifest = {"schema": known_versions()[-1], "made_at": now().isoformat(), "surveys": copied.surveys}
        yield MANIFEST, json.dumps(manifest).encode()
        for name, rows, content in row_members(session):
            copied.rows += rows
            yield name, content
        lost = lost_pictures(session, copied.surveys, ())

    # A picture is stored before any row names it, so these include all that the rows above name.
    keys, unreadable = sorted({*station.pictures.keys(), *lost}), set[str]()
    for key, picture in zip(keys, station.pictures.get_each(keys), strict=True):
        if picture is None or picture_key(key.split("/")[0], picture) != key:
            unreadable.add(key)
        else:
            copied.pictures += 1
            lost.pop(key, None)
            yield f"{PICTURES}/{key}", picture
    copied.damage = in_words(lost, unreadable)
    with station.read() as session:
        if copied.surveys.keys() - survey_names(session).keys():
            raise BackupError("a survey was deleted during the backup; run it again")
    yield END, b""
