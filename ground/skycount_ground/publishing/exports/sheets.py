"""A zip of CSV tables, with a dictionary of their columns."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import IO

from sqlalchemy import select

from skycount_ground.base.store.tables import FrameRow, Review, Sighting
from skycount_ground.estimates.population.figures import LABELS
from skycount_ground.estimates.population.results import ClassFigures, Figures, StratumFigures
from skycount_ground.estimates.sampling.review_sample import read_sample
from skycount_ground.publishing.exports import workings
from skycount_ground.publishing.source import Source
from skycount_ground.review.samples.draws import Kind
from skycount_ground.surveys.blur import BLURRED_NOTE

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", *"\uff1d\uff0b\uff0d\uff20")
CLOCK = "UTC if it ends in +00:00, and otherwise by the camera's clock, whose zone is not known"
POSITION = {
    "lat": "Latitude, WGS84 degrees",
    "lon": "Longitude, likewise",
}
FIGURES = {
    "machine_count": "Counted by the machine on the searched ground",
    "corrected_count": "On the searched ground, corrected for the machine's errors",
    "in_sight": "Estimated animals in sight",
    "in_sight_se": "Its standard error",
    "estimate": "The population: in sight, divided by the availability where one is given",
    "se": "Its standard error",
    "low": "Lower end of the log-normal 95% interval",
    "high": "Upper end",
    "symmetric_low": "Lower end of the symmetric 95% interval",
    "symmetric_high": "Upper end",
    "density_per_km2": "Animals in sight on a square kilometre",
    "provisional": "Whether the figures may still change; notes.csv says why",
}
# No table holds both parts and their total, so that its columns can be summed.
DICTIONARY = {
    "estimates": {"species": "One row for each; one that was not found has no interval", **FIGURES},
    "estimates_by_stratum": {
        "species": "As in estimates.csv",
        "stratum": "One row for each of each species",
        **FIGURES,
    },
    "estimates_by_class": {
        "species": "As in estimates.csv",
        "class_name": "One row for each of each species, if the survey has classes",
        "count": "On the searched ground, as people gave the classes and learning proposed the rest",
        **{name: FIGURES[name] for name in ("in_sight", "in_sight_se", "estimate", "se", "low", "high", "provisional")},
    },
    "total": FIGURES,
    "total_by_stratum": {"stratum": "One row for each, of all species together", **FIGURES},
    "steps": {
        "species": "Each has its own steps, and they add up to the total's",
        "step": "; ".join(f"{key}: {label.lower()}" for key, label in LABELS.items()),
        "change": "What the step adds",
        "total": "The figure after it",
    },
    "notes": {"note": "What the estimate rests on or leaves out"},
    "transects": {
        "stratum": "The stratum's name",
        "line": "The line's number",
        "frames": "Frames taken along it",
        "length_m": "Its length in the stratum, metres",
        "area_km2": "Ground searched, square kilometres, with overlaps counted once",
        "species": "One row for each",
        "corrected_count": "Animals on it, corrected for the machine's errors",
    },
    "animals": {
        "animal_id": "One row for each animal that counts",
        "species": "As a person confirmed it, or else as the machine named it",
        "status": "confirmed by a person, unsure, or unreviewed",
        "score": "The machine's belief, from 0 to 1",
        **POSITION,
        "time": f"When its best view was taken. {CLOCK}",
        "length_m": "Its box's longer side, metres",
        "views": "Its sightings",
        "stratum": "Empty if it lies off the searched ground, and so is not in the estimate",
        "line": "Its transect's line, in a sample",
        "blurred": f"True if this holds. {BLURRED_NOTE}",
        "class_name": "Its class, if it has one",
        "class_given": "True if a person gave the class, and false if learning proposed it",
    },
    "sightings": {
        "sighting_id": "One row for each box, counted or not",
        "animal_id": "The animal that it shows",
        "frame_id": "The frame that it is in",
        "x1": "The box's left edge, in pixels of the upright frame",
        "y1": "Its top edge",
        "x2": "Its right edge",
        "y2": "Its bottom edge",
        "species": "As the verifier or the operator named it",
        "score": "The verifier's, from 0 to 1",
        "by_operator": "Whether a person drew it",
    },
    "frames": {
        "frame_id": "One row for each frame",
        "flight_id": "Its flight",
        "name": "Its file",
        "time": f"When it was taken. {CLOCK}",
        **POSITION,
        "height_m": "The camera's height, metres",
        "cm_per_px": "Ground resolution",
        "gap": "Why it was not searched; empty if it was",
        "blurred": f"True if this holds. {BLURRED_NOTE}",
    },
    "reviews": {
        "review_id": "One row for each verdict, in order, undone ones included",
        "sighting_id": "The view that was judged",
        "verdict": "confirm, reject, change_species, unsure, add or undo",
        "species": "What it was confirmed as",
        "undoes_id": "The review that an undo takes back",
        "blind": "A second opinion, which does not change the count",
        "seen": "False if accepted in bulk without looking",
        "operator": "Who",
        "time": "When, UTC",
        "class_name": "The class that it gave",
    },
    "draws": {
        "kind": "animal, candidate window or audit window",
        "subject_id": "The sighting_id or the window_id",
        "p_sent": "The chance that the aircraft sent it",
        "p_reviewed": "The chance that it was reviewed, once sent; 1 if that was before the draw",
        "used": "Whether its answer is in the estimate",
    },
    **workings.DICTIONARY,
}

Rows = Iterable[Iterable]
Tables = Iterator[tuple[str, Rows]]


def write_csv(source: Source, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        write_dictionary(archive, DICTIONARY)
        for table, rows in survey_tables(source):
            write_table(archive, f"{table}.csv", list(DICTIONARY[table]), rows)


def write_dictionary(archive: zipfile.ZipFile, dictionary: dict[str, dict[str, str]]) -> None:
    entries = [(f"{table}.csv", *entry) for table, columns in dictionary.items() for entry in columns.items()]
    write_table(archive, "dictionary.csv", ["file", "column", "meaning"], entries)


def write_table(
    archive: zipfile.ZipFile, name: str, columns: Sequence[str], rows: Iterable[Iterable], encoding: str = "utf-8-sig"
) -> None:
    with open_table(archive, name, columns, encoding) as file:
        write_rows(file, rows)


def open_table(archive: zipfile.ZipFile, name: str, columns: Sequence[str], encoding: str = "utf-8-sig") -> IO[str]:
    """The default encoding is the one that spreadsheets recognise as UTF-8."""
    file = io.TextIOWrapper(archive.open(name, "w", force_zip64=True), encoding, newline="")
    write_rows(file, [columns])
    return file


def write_rows(file: IO[str], rows: Rows) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if value is None or type(value) in (float, int):
        return value
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        # A spreadsheet would run it. The apostrophe keeps it text.
        text = value.replace("\r", " ")
        return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text
    return value.isoformat() if isinstance(value, datetime) else str(value).lower()


def survey_tables(source: Source) -> Tables:
    estimate, survey_id = source.estimate, source.survey.id
    species, total, provisional = estimate.species, estimate.total, estimate.provisional
    yield "estimates", [(one.species, *_figures(one), provisional) for one in species]
    by_stratum = [(one.species, part.name, *_figures(part), provisional) for one in species for part in one.strata]
    yield "estimates_by_stratum", by_stratum
    yield (
        "estimates_by_class",
        [(one.species, *_of_class(part), provisional) for one in species for part in one.classes],
    )
    yield "total", [(*_figures(total), provisional)]
    yield "total_by_stratum", [(part.name, *_figures(part), provisional) for part in total.strata]
    yield "steps", [(one.species, step.key, step.change, step.total) for one in species for step in one.steps]
    yield "notes", [(note,) for note in estimate.notes]
    yield (
        "transects",
        [
            (*dict(transect).values(), figures.species, count)
            for figures in estimate.species
            for transect, count in zip(
                estimate.effort.transects,
                [count for one in figures.strata for count in one.transect_counts],
                strict=True,
            )
        ],
    )
    yield "animals", (vars(animal).values() for animal in source.animals())
    boxes = Sighting.x1, Sighting.y1, Sighting.x2, Sighting.y2, Sighting.species, Sighting.score, Sighting.by_operator
    sightings = select(Sighting.id, Sighting.animal_id, Sighting.frame_id, *boxes)
    yield "sightings", source.rows(sightings.where(Sighting.survey_id == survey_id).order_by(Sighting.id))
    frames = select(FrameRow.id, FrameRow.flight_id, FrameRow.name, FrameRow.time, FrameRow.lat, FrameRow.lon)
    frames = frames.add_columns(FrameRow.height_m, FrameRow.cm_per_px, FrameRow.gap)
    yield (
        "frames",
        (
            (*row[:3], source.clock(row.time), *source.blur(row.lat, row.lon), *row[6:], source.blurred)
            for row in source.rows(frames.where(FrameRow.survey_id == survey_id).order_by(FrameRow.time, FrameRow.name))
        ),
    )
    verdicts = Review.verdict, Review.species, Review.undoes_id, Review.blind, Review.seen, Review.operator
    reviews = select(Review.id, Review.sighting_id, *verdicts, Review.created_at, Review.class_name)
    yield "reviews", source.rows(reviews.where(Review.survey_id == survey_id).order_by(Review.id))
    yield "draws", _draws(source)
    yield from workings.workings(source)


def _figures(part: Figures | StratumFigures) -> tuple:
    strata, span = part.strata if isinstance(part, Figures) else [part], part.population
    return (
        *(sum(one.machine_count for one in strata), sum(one.corrected_count for one in strata)),
        *(part.in_sight.estimate, part.in_sight.se, span.estimate, span.se),
        *(span.low, span.high, span.symmetric_low, span.symmetric_high, part.density_per_km2),
    )


def _of_class(part: ClassFigures) -> tuple:
    span = part.population
    return part.name, part.count, part.in_sight.estimate, part.in_sight.se, span.estimate, span.se, span.low, span.high


def _draws(source: Source) -> Iterator[tuple]:
    sample = read_sample(source.session, source.survey)
    pool = sample.observations.pool
    columns = pool.kind, sample.frozen.units.subject_id.astype(str), pool.sent, pool.chances(), pool.used
    for kind, *rest in zip(*(column[pool.drawn | pool.used].tolist() for column in columns), strict=True):
        yield Kind(kind).name.lower(), *rest
