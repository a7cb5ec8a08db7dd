"""The formats, and writing a survey in one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skycount_ground.base.errors import StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.publishing.exports import boxes, darwin_core, geopackage, maps, sheets, yolo
from skycount_ground.publishing.report.page import write_report
from skycount_ground.publishing.source import Source
from skycount_ground.surveys.areas import kml


@dataclass(frozen=True)
class Format:
    write: Callable[[Source, Path], None]
    suffix: str
    media_type: str
    blurred: bool = False  # unless told otherwise: these are made to be published


REPORT = Format(write_report, ".html", "text/html", blurred=True)
FORMATS = {
    "csv": Format(sheets.write_csv, ".csv.zip", "application/zip"),
    "geojson": Format(maps.write_geojson, ".geojson", "application/geo+json"),
    "gpkg": Format(geopackage.write_geopackage, ".gpkg", geopackage.MEDIA_TYPE),
    "kml": Format(maps.write_kml, ".kml", kml.MEDIA_TYPE),
    "dwca": Format(darwin_core.write_darwin_core, ".dwca.zip", "application/zip", blurred=True),
    "megadetector": Format(boxes.write_megadetector_json, ".megadetector.json", "application/json"),
    "coco": Format(boxes.write_coco, ".coco.json", "application/json"),
    "yolo": Format(yolo.write_yolo, ".yolo.zip", "application/zip"),
}
OTHER_SUFFIXES = {".html": ".htm", ".geojson": ".json"}


def choose_format(name: str | None, path: Path | None) -> Format:
    """By its name, or else by the file's."""
    suffixes = [suffix[1:].lower() for suffix in path.suffixes] if path and not path.is_dir() else []
    name = name or next((suffix for suffix in reversed(suffixes) if suffix in FORMATS), None)
    if name is None and suffixes[-1:] not in ([], ["zip"]):
        raise StationError(f"{path}: its name does not say the format; give --format")
    if (form := FORMATS.get((name or "csv").lower().replace("geopackage", "gpkg"))) is None:
        raise StationError(f"no format is called {name!r}; there are {', '.join(FORMATS)}")
    return form


def check_suffix(form: Format, path: Path) -> None:
    """Other programs go by a file's suffix, so it may not name another kind of file."""
    suffix = path.suffix.lower()
    if suffix and suffix not in (*Path("_" + form.suffix).suffixes, OTHER_SUFFIXES.get(form.suffix)):
        hint = ". For a PDF, print that page from a browser" if form is REPORT and suffix == ".pdf" else ""
        raise StationError(f"{path}: this is not written as {suffix}; name a {form.suffix} file{hint}")


def export_survey(
    station: Station,
    survey_id: str,
    form: Format,
    path: Path,
    exact: bool | None = None,
    taxa: Sequence[str] = (),
    with_pictures: bool = True,
) -> Source:
    """Each of `taxa` is like "seal=Phoca vitulina"."""
    pairs = [[part.strip() for part in taxon.partition("=")[::2]] for taxon in taxa]
    with station.read() as session:
        blurred = form.blurred if exact is None else not exact
        names = {species.casefold(): scientific for species, scientific in pairs}
        source = Source(
            session, fetch(session, Survey, survey_id), blurred, names, station.pictures if with_pictures else None
        )
        counted = [str(figures.species) for figures in source.estimate.species]
        for species, scientific in pairs:
            if not (species and scientific):
                raise StationError(f"write a taxon as SPECIES=Scientific name; the species are {', '.join(counted)}")
            if species.casefold() not in map(str.casefold, counted):
                raise StationError(f"this survey has no species called {species!r}; it has {', '.join(counted)}")
        form.write(source, path)
    return source


def file_name(survey: Survey, form: Format) -> str:
    words = "".join(letter if letter.isalnum() else " " for letter in survey.name).split()
    return ("-".join(words)[:60] or survey.id) + form.suffix
