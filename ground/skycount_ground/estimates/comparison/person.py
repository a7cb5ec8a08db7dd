"""The animals of a person's count. Their points are associated by themselves, so the machine has no say in it."""

from dataclasses import dataclass
from itertools import starmap

import numpy as np
from sqlalchemy import select

from skycount_core.geometry import Floats
from skycount_core.model_file import Species
from skycount_ground.animals.association.pipeline import associate_sightings
from skycount_ground.animals.association.repeats import find_repeats
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.detection.verification.appearance import APPEARANCE_BYTES
from skycount_ground.geometry.frames import read_frames
from skycount_ground.geometry.joins.service import read_joins
from skycount_ground.geometry.placement.service import StoredRegistrar
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.plane import Flags, Indices
from skycount_ground.intake.imports.labels import Label
from skycount_ground.intake.imports.tables import Import
from skycount_ground.surveys.frames.tables import ImportedFrame
from skycount_ground.surveys.service import model_species

USUAL_LENGTH_PX = 40.0  # where the species' length or the frame's scale is unknown


@dataclass(frozen=True)
class PersonsCount:
    """The arrays have a row for each point."""

    searched: list[str]  # frames
    species: list[str]
    keys: list[str]  # each names a point for good: its frame, and its place among that frame's points
    classes: list[str]  # empty where the person gave none
    frame_ids: list[str]
    centre_px: Floats
    length_px: Floats
    kind: Indices
    animal: Indices
    repeat: Flags  # it lies on ground that an earlier visit searched


def persons_count(station: Station, row: Import) -> PersonsCount:
    with station.read() as session:
        survey = fetch(session, Survey, str(row.survey_id))
        places = select(FrameRow.id, FrameRow.footprint).where(FrameRow.survey_id == survey.id).order_by(FrameRow.id)
        version = survey.model_id, list(map(tuple, session.execute(places)))
    return station.database.cache.get("person's count", row.id, version, lambda: _associated(station, survey, row))


def _associated(station: Station, survey: Survey, row: Import) -> PersonsCount:
    with station.read() as session:
        frames, known = read_frames(session, station.pictures, survey), model_species(session, survey)
        registrar, joins = StoredRegistrar(station, session, survey.id, frames), read_joins(session, survey.id, frames)
        held = session.scalars(select(ImportedFrame).where(ImportedFrame.import_id == row.id)).all()
    labels, names = {one.frame_id: one.labels for one in held}, held[0].species if held else []
    keys, classes, values = [], [], []
    for index, frame in enumerate(frames.rows):
        for number, (x, y, *_, name, class_name) in enumerate(starmap(Label, labels.get(frame.id, ()))):
            scaled = name in known and frame.cm_per_px
            length_px = 100 * known[name].length_m / (frame.cm_per_px or 1) if scaled else USUAL_LENGTH_PX
            keys.append(f"{frame.id}{number:06x}")
            classes.append(class_name)
            values.append((index, names.index(name), x, y, length_px))
    table = np.reshape(values, (-1, 5))
    frame_of, kind = table[:, :2].astype(np.intp).T
    centre_px, half_px = table[:, 2:4], table[:, 4:] / 2
    animal, repeat = np.arange(len(keys)), np.zeros(len(keys), bool)
    if keys and not row.details["on_map"]:
        boxes_px, looks = np.hstack([centre_px - half_px, centre_px + half_px]), (len(keys), APPEARANCE_BYTES)
        points = Sightings(frame_of, boxes_px, kind, np.ones(len(keys)), repeat, np.zeros(looks, np.uint8))
        windows = [np.array([(0, 0, one.width_px, one.height_px, one.id in labels, 1)], float) for one in frames.rows]
        species = [Species(name, known[name].length_m if name in known else 1.0, 0.0, np.inf) for name in names]
        placement, animals = associate_sightings(frames.tags, registrar, points, windows, species, joins=joins)
        animal = animals.of_sighting
        repeat = find_repeats(frames.tags, placement, points, animals)[1][animal]
    frame_ids = [frames.rows[index].id for index in frame_of.tolist()]
    return PersonsCount(list(labels), names, keys, classes, frame_ids, centre_px, table[:, 4], kind, animal, repeat)
