"""Telling a report or an export from a file of the user's own, which must never be replaced.

The marks are ones that 0.1.0 wrote too.
"""

import mmap
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from skycount_ground.base.errors import StationError
from skycount_ground.publishing.exports import boxes, geopackage, sheets
from skycount_ground.publishing.programme.export import TABLES
from skycount_ground.surveys.areas.layers import GEOPACKAGE_START

HEAD_BYTES = 1 << 20
DICTIONARY_HEADER = b"file,column,meaning"
LATER_COLUMNS = {"blurred", "class_name", "class_given"}  # which 0.1.0 did not write
_TABLES = [*sheets.DICTIONARY.values(), *TABLES.values()]
_EARLIER_TABLES = [[name for name in table if name not in LATER_COLUMNS] for table in sheets.DICTIONARY.values()]
CSV_HEADERS = [DICTIONARY_HEADER, *(",".join(table).encode() for table in (*_TABLES, *_EARLIER_TABLES))]
TEXT_MARKS = (
    rb"\A(?:\xef\xbb\xbf)?(?:%b)\r?\n" % b"|".join(map(re.escape, CSV_HEADERS)),
    rb'\A{"type": "FeatureCollection", "name": "[^\n]*", "provisional": ',
    # A plan's KML has the same style, but its placemarks have no `kind`.
    rb'\A<\?xml .*\s<kml .*\s<name>[^<]*</name><Style id="s">.*\s(?:</Document>|<Placemark>[^\0]*?<Data name="kind">)',
    rb'\A{"info": {"description": "%b' % re.escape(boxes.DESCRIPTION.encode()),
    rb'\n"info": {[^\n]*"detector": "Skycount [^"]*", "survey": ',
    rb'<footer>Skycount |Software</th><td class="text">Skycount ',
)
MARK_OF_MEMBER = {
    "dictionary.csv": DICTIONARY_HEADER,
    "eml.xml": b"counted with Skycount",
    "data.yaml": boxes.DESCRIPTION.encode(),
}


def check_replaceable(path: Path) -> None:
    """It is missing or empty, or is a report or an export."""
    if not path.exists() or not path.stat().st_size:
        return
    try:
        is_own = _is_own(path)
    except (sqlite3.Error, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        is_own = False
    if not is_own:
        raise StationError(
            f"{path}: that would overwrite a file that is not a Skycount report or export; name a new file"
        )


def _is_own(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if not data[:16].startswith((GEOPACKAGE_START, b"PK")):
            return any(re.search(mark, data) for mark in TEXT_MARKS)
        is_zip = data[:2] == b"PK"
    return _is_own_zip(path) if is_zip else _is_own_geopackage(path)


def _is_own_zip(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        marked = MARK_OF_MEMBER.keys() & archive.namelist()
        return any(MARK_OF_MEMBER[name] in archive.open(name).read(HEAD_BYTES) for name in marked)


def _is_own_geopackage(path: Path) -> bool:
    """A layer is the export's if it has both the name and the metadata."""
    described = "SELECT table_name, metadata FROM gpkg_metadata_reference JOIN gpkg_metadata ON id = md_file_id"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        layers = {name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")}
        own = {name for name, about in database.execute(described) if 'key="BLURRED"' in str(about)} & geopackage.LAYERS
    if own and (added := ", ".join(sorted(layers - own))):
        raise StationError(f"{path}: that would delete the layers that were added to it ({added}); name a new file")
    return bool(own)
