"""The neighbours that an animal under review may be a double of.

One with a box of its own in the same frame, clear of the animal's, is plainly another. The others are shown.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.detections import areas, shared_areas
from skycount_core.geometry import Floats, LocalPlane, footprint_homography, transform_points
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.database import in_chunks
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, Status, Survey
from skycount_ground.review.samples.queue import Mark

REACH_LENGTHS = 1.5
MOST_NEIGHBOURS = 8
MIN_SHARED = 0.3  # of the smaller box
SURVEYS_IN_MEMORY = 4


@dataclass(frozen=True)
class Subject:
    sighting: Sighting
    animal: Animal
    frame: FrameRow

    @property
    def reach_px(self) -> float:
        return REACH_LENGTHS * max(self.sighting.x2 - self.sighting.x1, self.sighting.y2 - self.sighting.y1)


@dataclass(frozen=True)
class _Places:
    ids: Sequence[str]
    plane: LocalPlane
    tree: KDTree


_places: dict[tuple[object, ...], _Places] = {}
_placing = threading.Lock()


def possible_doubles(session: Session, survey: Survey, subjects: Sequence[Subject]) -> list[list[Mark]]:
    """Of two that are one, exactly one is outranked, so that the operator keeps the other."""
    boxes: dict[str, dict[str, Floats]] = defaultdict(dict)
    seen = select(Sighting.frame_id, Sighting.animal_id, Sighting.x1, Sighting.y1, Sighting.x2, Sighting.y2)
    of_frames = Sighting.frame_id.in_({one.frame.id for one in subjects}), Sighting.animal_id.is_not(None)
    for frame_id, animal_id, *xyxy_px in session.execute(seen.where(*of_frames)):
        boxes[frame_id][str(animal_id)] = np.array(xyxy_px)
    tables = {frame_id: (list(own), np.array(list(own.values()))) for frame_id, own in boxes.items()}
    places = _places_of(session, survey)
    found = [
        dict(_overlapping(one, *tables[one.frame.id]))
        | {other: box for other, box in _projected(one, places) if other not in boxes[one.frame.id]}
        for one in subjects
    ]
    others: dict[str, Animal] = {}
    for ids in in_chunks(sorted({other for near in found for other in near})):
        others |= {animal.id: animal for animal in session.scalars(select(Animal).where(Animal.id.in_(ids)))}
    return [
        [
            Mark(
                animal_id=other.id,
                xyxy_px=tuple(near[other.id].round(1)),
                projected=other.id not in boxes[one.frame.id],
                species=other.species,
                status=other.status,
                known=True,
                outranks=_rank(other) > _rank(one.animal),
            )
            for other in (others[other_id] for other_id in near if other_id in others)
            if other.status != Status.REJECTED and (other.counted or not one.animal.counted)
        ]
        for one, near in zip(subjects, found, strict=True)
    ]


def _rank(animal: Animal) -> tuple[bool, bool, float, str]:
    return animal.status == Status.CONFIRMED, animal.counted, animal.score, animal.id


def _overlapping(one: Subject, ids: list[str], xyxy_px: Floats) -> Iterator[tuple[str, Floats]]:
    own = np.array(one.sighting.xyxy_px)
    much = shared_areas(own, xyxy_px) > MIN_SHARED * np.minimum(areas(own), areas(xyxy_px))
    return ((ids[n], xyxy_px[n]) for n in np.flatnonzero(much) if ids[n] != one.animal.id)


def _projected(one: Subject, places: _Places | None) -> Iterator[tuple[str, Floats]]:
    """The animal's own box, moved to where each neighbour lies."""
    frame, animal = one.frame, one.animal
    if places is None or frame.footprint is None or not frame.cm_per_px or animal.lat is None:
        return
    own_m = places.plane.to_metres(np.array([animal.lat, animal.lon]))
    _, near = places.tree.query(own_m, MOST_NEIGHBOURS + 1, distance_upper_bound=one.reach_px * frame.cm_per_px / 100)
    near = [n for n in near.tolist() if n < len(places.ids) and places.ids[n] != animal.id]
    if near:
        corners_m = places.plane.to_metres(frame.footprint) - own_m
        to_pixels = np.linalg.inv(footprint_homography(corners_m, np.array([frame.width_px, frame.height_px])))
        moves_px = transform_points(to_pixels, places.tree.data[near] - own_m) - transform_points(to_pixels, [0, 0])
        yield from zip((places.ids[n] for n in near), np.tile(moves_px, 2) + one.sighting.xyxy_px, strict=True)


def _places_of(session: Session, survey: Survey) -> _Places | None:
    key = survey.id, survey.created_at, survey.revision, survey.linked_revision
    with _placing:
        if key not in _places:
            query = select(Animal.id, Animal.lat, Animal.lon).where(
                Animal.survey_id == survey.id, Animal.lat.is_not(None)
            )
            ids, lat, lon = read_columns(session, query, "U", float, float)
            if not len(ids):
                return None
            lat_lon = np.column_stack([lat, lon])
            plane = LocalPlane.around(lat_lon[:1000])
            if len(_places) >= SURVEYS_IN_MEMORY:
                del _places[next(iter(_places))]
            _places[key] = _Places(ids.tolist(), plane, KDTree(plane.to_metres(lat_lon), balanced_tree=False))
        return _places[key]
