"""A survey's rows as the arrays that association works on."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.geometry import Floats
from skycount_core.model_file import Species
from skycount_ground.animals.counts.standing import stands
from skycount_ground.animals.decisions.tables import Decision, Pin
from skycount_ground.base.store.tables import Model, Review, Sighting, Survey, WindowRow, WindowState
from skycount_ground.detection.verification.appearance import APPEARANCE_BYTES, EMBEDDING_BYTES
from skycount_ground.geometry.frames import StoredFrames
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.plane import Indices
from skycount_ground.surveys.frames.tables import ImportedFrame, imported_boxes
from skycount_ground.surveys.service import model_species

ROWS_PER_FETCH = 20_000


@dataclass(frozen=True)
class StoredSightings:
    sightings: Sightings
    ids: NDArray[np.object_]
    animal_ids: NDArray[np.object_]  # before this run; None for a new sighting
    species: list[Species]
    pin: Indices
    told_apart: Indices  # (n, 2): pairs that a person saw to be two animals
    embeddings: NDArray[np.int8]
    weights: dict[str, float] | None  # the verifier's own, for scoring


def read_windows(session: Session, survey: Survey, frames: StoredFrames) -> list[Floats]:
    """Each frame's windows, sent or not: rows of xyxy, whether it was verified, and its score."""
    query = select(WindowRow.frame_id, WindowRow.x1, WindowRow.y1, WindowRow.x2, WindowRow.y2)
    query = query.add_columns(WindowRow.state == WindowState.VERIFIED, WindowRow.score)
    query = query.where(WindowRow.survey_id == survey.id)
    rectangles: dict[str, list[float]] = defaultdict(list)
    for frame_id, *values in session.connection().execute(query).yield_per(ROWS_PER_FETCH):
        rectangles[frame_id] += values
    # Another model looked at the whole of each frame that it gave boxes for.
    imported = set(session.scalars(imported_boxes(survey.id).with_only_columns(ImportedFrame.frame_id)))
    for row in frames.rows:
        if row.id in imported:
            rectangles[row.id] += [0, 0, row.width_px or 0, row.height_px or 0, True, 1.0]
    return [np.array(rectangles[row.id], float).reshape(-1, 6) for row in frames.rows]


def read_sightings(session: Session, survey: Survey, frames: StoredFrames) -> StoredSightings:
    frame_index = {row.id: index for index, row in enumerate(frames.rows)}
    species = model_species(session, survey)
    species_index = {name: index for index, name in enumerate(species)}
    texts = Sighting.id, Sighting.animal_id, Sighting.frame_id, Sighting.species
    blobs = Sighting.appearance, Sighting.embedding
    numbers = Sighting.x1, Sighting.y1, Sighting.x2, Sighting.y2, Sighting.score, Sighting.by_operator
    found = session.connection().execute(select(*texts, *blobs, *numbers).where(Sighting.survey_id == survey.id))
    ids: list[str] = []
    animal_ids: list[str | None] = []
    tables, appearances, embeddings = [np.empty((0, 8))], bytearray(), bytearray()
    for rows in found.partitions(ROWS_PER_FETCH):
        own_ids, animals, frame_ids, names, described, embedded, *values = zip(*rows, strict=True)
        ids += own_ids
        animal_ids += animals
        appearances += b"".join(one or bytes(APPEARANCE_BYTES) for one in described)
        embeddings += b"".join((one or b"").ljust(EMBEDDING_BYTES, b"\0") for one in embedded)
        for name in sorted(set(names) - species.keys()):  # an operator may name one that the verifier does not know
            species[name], species_index[name] = Species(name, 1.0, 0.0, np.inf), len(species)
        indices = [frame_index.get(frame_id, -1) for frame_id in frame_ids], [species_index[name] for name in names]
        tables.append(np.array([*indices, *values], float).T)
    table = np.concatenate(tables)
    # By frame and box: ids, like the order of rows, depend on what arrived first.
    order = np.lexsort(table[:, [7, 6, 5, 4, 3, 2, 0]].T)
    order = order[table[order, 0] >= 0]
    table, sorted_ids = table[order], np.array(ids, object)[order]
    sightings = Sightings(
        frame=table[:, 0].astype(np.intp),
        xyxy_px=table[:, 2:6],
        species=table[:, 1].astype(np.intp),
        score=table[:, 6],
        by_operator=table[:, 7] > 0,
        appearance=np.frombuffer(appearances, np.uint8).reshape(-1, APPEARANCE_BYTES)[order],
    )
    pins = _read_pins(session, survey)
    pin = np.array([pins.get(sighting_id, -1) for sighting_id in sorted_ids], np.intp)
    model = session.get(Model, survey.model_id) if survey.model_id else None
    return StoredSightings(
        sightings=sightings,
        ids=sorted_ids,
        animal_ids=np.array(animal_ids, object)[order],
        species=list(species.values()),
        pin=pin,
        told_apart=_read_told_apart(session, survey, sorted_ids),
        embeddings=np.frombuffer(embeddings, np.int8).reshape(-1, EMBEDDING_BYTES)[order],
        weights=model.info.get("scoring") if model else None,
    )


def _read_told_apart(session: Session, survey: Survey, ids: NDArray[np.object_]) -> Indices:
    query = select(Review.sighting_id, Review.apart_from).where(Review.survey_id == survey.id, stands())
    marks = session.execute(query.where(Review.apart_from.is_not(None))).all()
    place = {sighting_id: index for index, sighting_id in enumerate(ids)} if marks else {}
    pairs = [(place[mark], place[one]) for mark, others in marks for one in others or () if {mark, one} <= place.keys()]
    return np.array(pairs, np.intp).reshape(-1, 2)


def _read_pins(session: Session, survey: Survey) -> dict[str, int]:
    query = select(Pin.sighting_id, Pin.decision_id, Pin.part).join(Decision)
    query = query.where(Decision.survey_id == survey.id, Decision.undone_at.is_(None)).order_by(Decision.id, Pin.part)
    numbers: dict[tuple[str, int], int] = {}
    return {
        sighting_id: numbers.setdefault((decision_id, part), len(numbers))
        for sighting_id, decision_id, part in session.execute(query)
    }
