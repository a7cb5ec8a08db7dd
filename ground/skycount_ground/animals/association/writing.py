"""The rows that association's result calls for, and the least writing that brings the store to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, delete, exists, select, update
from sqlalchemy.orm import Session

from skycount_core.geometry import local_scale, transform_points
from skycount_ground.animals.association.judging import AssociatedAnimals
from skycount_ground.animals.association.reading import StoredSightings
from skycount_ground.base.store.database import in_chunks, insert_new
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, Status, Survey
from skycount_ground.geometry.frames import StoredFrames
from skycount_ground.geometry.placement.placement import Placement
from skycount_ground.geometry.plane import as_xy
from skycount_ground.surveys.service import asks_about

DEGREE_DIGITS = 8  # a millimetre
Values = dict[str, Any]


@dataclass(frozen=True)
class AnimalRows:
    """The animals as columns of their table."""

    columns: dict[str, list[Any]]
    moved: list[tuple[str, str]]  # each sighting that changes animal, with its new one


def frame_changes(frames: StoredFrames, placement: Placement) -> list[Values]:
    tags, placed = frames.tags, placement.placed
    corners_m = transform_points(placement.to_ground[:, None], tags.corners_px)
    corners = tags.plane.to_lat_lon(corners_m * placed[:, None, None]).round(DEGREE_DIGITS).tolist()
    resolutions = (100 * local_scale(placement.to_ground, tags.size_px / 2)).round(4).tolist()
    changes = []
    for index, row in enumerate(frames.rows):
        footprint = corners[index] if placed[index] else None
        cm_per_px = resolutions[index] if placement.scaled[index] else None
        unchecked = bool(placement.scaled[index] and not placement.height_checked[index])
        if (row.footprint, row.cm_per_px, row.height_unchecked) != (footprint, cm_per_px, unchecked):
            changes.append(
                {"row_id": row.id, "footprint": footprint, "cm_per_px": cm_per_px, "height_unchecked": unchecked}
            )
    return changes


def as_rows(survey: Survey, frames: StoredFrames, stored: StoredSightings, animals: AssociatedAnimals) -> AnimalRows:
    ids, best = _animal_ids(stored, animals), animals.best_sighting
    best_frames = [frames.rows[frame] for frame in stored.sightings.frame[best].tolist()]
    names = np.array([species.name for species in stored.species], object)
    asked = np.array([asks_about(survey, name) for name in names], bool)
    lat_lon = frames.tags.plane.to_lat_lon(as_xy(animals.position_m)).round(DEGREE_DIGITS)
    lat_lon[np.isnan(animals.position_m)] = np.nan
    columns = {
        "id": ids.tolist(),
        "sighting_id": stored.ids[best].tolist(),
        "frame_id": [row.id for row in best_frames],
        "flight_id": [row.flight_id for row in best_frames],
        "time": [row.time for row in best_frames],
        "lat": _or_none(lat_lon[:, 0]),
        "lon": _or_none(lat_lon[:, 1]),
        "length_m": _or_none(animals.length_m.round(3)),
        "views": animals.views.tolist(),
        "features": [row.tobytes() for row in animals.features.astype("<f2")],
        "score": animals.score.tolist(),
        "machine_species": names[animals.species].tolist(),
        "machine_counted": (animals.counted & asked[animals.species]).tolist(),
    }
    belongs = ids[animals.of_sighting]
    moved = belongs != stored.animal_ids
    return AnimalRows(columns, sorted(zip(stored.ids[moved], belongs[moved], strict=True)))


def _or_none(values: NDArray) -> list[float | None]:
    return np.where(np.isnan(values), np.array(None), values).tolist()


def _animal_ids(stored: StoredSightings, animals: AssociatedAnimals) -> NDArray[np.object_]:
    """An animal is named after one of its sightings: the one that named it before, or else its first."""
    order = np.lexsort([stored.ids != stored.animal_ids, animals.of_sighting])
    return stored.ids[order[np.searchsorted(animals.of_sighting[order], np.arange(len(animals.score)))]]


def write_animals(session: Session, survey_id: str, rows: AnimalRows) -> None:
    """Reviews are to be applied afterwards."""
    names, ids = list(rows.columns), rows.columns["id"]
    wanted = dict(zip(ids, zip(*rows.columns.values(), strict=True), strict=True))
    changed, gone = [], []
    present = select(*(getattr(Animal, name) for name in names)).where(Animal.survey_id == survey_id)
    for row in session.connection().execute(present):
        if (values := wanted.pop(row.id, None)) is None:
            gone.append(row.id)
        elif values != tuple(row):
            changed.append(values)

    def unreviewed(rows: Sequence[tuple[Any, ...]], key: str) -> Iterator[list[Values]]:
        keys = [key, *names[1:], "species", "counted", "status", "survey_id"]
        for chunk in in_chunks(rows):
            yield [dict(zip(keys, (*row, *row[-2:], Status.UNREVIEWED, survey_id), strict=True)) for row in chunk]

    for chunk in unreviewed(sorted(wanted.values()), "id"):
        insert_new(session, Animal, chunk)
    for chunk in unreviewed(changed, "row_id"):
        update_rows(session, Animal, chunk)
    for moved in in_chunks(rows.moved):
        update_rows(session, Sighting, [{"row_id": sighting, "animal_id": animal} for sighting, animal in moved])
    # An operator may have added an animal while association ran.
    for chunk_ids in in_chunks(gone):
        abandoned = delete(Animal).where(Animal.id.in_(chunk_ids), ~exists().where(Sighting.animal_id == Animal.id))
        session.connection().execute(abandoned)


def update_rows(session: Session, table: type[Animal | Sighting | FrameRow], rows: list[Values]) -> None:
    """Each names its row by `row_id`. One that was deleted meanwhile is passed over."""
    if rows:
        session.connection().execute(update(table).where(table.id == bindparam("row_id")), rows)
