"""Every survey's tables in one zip, each row with its site, date and survey."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.programme.digests import refresh_digests
from skycount_ground.estimates.programme.service import all_visits, sites_by_name
from skycount_ground.publishing.exports import sheets
from skycount_ground.publishing.source import Source
from skycount_ground.surveys.areas.shapes import AreaError
from skycount_ground.surveys.blur import BLURRED_NOTE
from skycount_ground.surveys.sites.names import series_parts
from skycount_ground.surveys.sites.tables import FieldRecord

KEYS = {
    "site": "The site's name",
    "date": "The day in the survey's field record, or else that of its first frame",
    "survey": "The survey's name",
    "survey_id": "Its id, which joins the tables",
}
OF_SURVEYS = {
    "surveys": {
        "kind": "total or sample; one row for each survey",
        "provisional": "Whether its figures may still change",
        "finalised": "When its figures were frozen, UTC",
        "observers": "From its field record, with semicolons between",
        "tide": "Likewise",
        "weather": "Likewise",
        "notes": "Likewise",
    },
    "fields": {"field": "One row for each of the user's own fields in a field record", "value": "What was noted"},
    **sheets.DICTIONARY,
}
COUNTS = KEYS | {
    "year": "As a past total states it; empty where the date says it",
    "species": "One row for each species on each visit that the programme uses. `skycount trend` reads this table",
    "count": "A survey's estimate of the animals in sight, or a past total, which has no survey",
    "se": "Its standard error, if that is known",
    "method": "How it was counted",
    "provisional": "Whether it may still change",
}
OF_STATION = {
    "sites": {"site": "One row for each", **sheets.POSITION, "blurred": f"True if this holds. {BLURRED_NOTE}"},
    "counts": COUNTS,
    "counts_by_class": COUNTS
    | {"species": "One row for each class of each species", "class": "Such as pup. It is a part of its species' count"},
    "left_out": KEYS | {"reason": "Why the programme does not use this survey"},
}
TABLES = OF_STATION | {table: KEYS | columns for table, columns in OF_SURVEYS.items()}


def write_programme_tables(station: Station, path: Path, blurred: bool) -> None:
    """Each survey is read once, and its rows wait on disk, so memory does not grow with the number of surveys."""
    refresh_digests(station)
    with station.read() as session, ExitStack() as stack:
        files = {
            table: stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent))
            for table in TABLES
        }
        for table, rows in _tables(session, blurred):
            sheets.write_rows(files[table], rows)
        archive = stack.enter_context(zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1))
        sheets.write_dictionary(archive, TABLES)
        for table, rows_file in files.items():
            with sheets.open_table(archive, f"{table}.csv", list(TABLES[table])) as file:
                rows_file.seek(0)
                shutil.copyfileobj(rows_file, file)


def _tables(session: Session, blurred: bool) -> sheets.Tables:
    sites = sites_by_name(session, blurred)
    names: dict[str | None, str] = {site.id: site.name for site in sites}
    yield "sites", [(site.name, site.lat, site.lon, blurred) for site in sites]
    visits = [((names.get(one.site_id), one.day, one.survey, one.survey_id), one) for one in all_visits(session)]
    parts = series_parts({one.species for _, one in visits}, {one.parts[0] for _, one in visits if one.parts})
    for keys, one in visits:
        if not one.left_out:
            species, class_name = one.parts or parts[one.species]
            row = *keys, one.year, species, one.count, one.se, one.method, one.provisional
            yield ("counts_by_class", [(*row, class_name)]) if class_name else ("counts", [row])
    yield "left_out", dict.fromkeys((*keys, one.left_out) for keys, one in visits if one.left_out)
    for survey in session.scalars(select(Survey).order_by(Survey.created_at, Survey.id)).all():
        source, record = Source(session, survey, blurred), session.get(FieldRecord, survey.id)
        try:
            began = source.estimate.effort.first_time
        except AreaError:
            continue  # `left_out` gives the reason
        day = (record and record.day) or (began and began.date())
        leading = names.get(record.site_id if record else None), day, survey.name, survey.id
        for table, rows in _of_survey(source, record):
            yield table, ((*leading, *row) for row in rows)


def _of_survey(source: Source, record: FieldRecord | None) -> Iterator[tuple[str, sheets.Rows]]:
    noted = ("; ".join(record.observers), record.tide, record.weather, record.notes) if record else ("",) * 4
    yield "surveys", [(source.survey.kind, source.estimate.provisional, source.survey.finalised_at, *noted)]
    yield "fields", record.fields.items() if record else ()
    yield from sheets.survey_tables(source)
