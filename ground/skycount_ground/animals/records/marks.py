"""A person's mark says where an animal is, and little of its size.

A picture shows each animal once. So a mark is never an animal that already had a box in the picture that the person
saw, however closely the two lie. Any other that it lies on is the one that it means.
"""

from collections.abc import Collection, Sequence

import numpy as np
from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from skycount_core.detections import iou
from skycount_core.geometry import LocalPlane
from skycount_ground.animals.counts.standing import stands
from skycount_ground.animals.records.service import shown_sighting
from skycount_ground.base.store.tables import Animal, FrameRow, Review, Sighting, Verdict
from skycount_ground.geometry.frames import lat_lon_of
from skycount_ground.surveys.frames.sightings import same_spots

SIZES_READ = 101
ODD_SIZE = 2.5  # times the usual one, or that many times smaller
FAINT_REACH = 0.5  # of a box that does not count, which may hold more than one animal or none
SAME_BOX_IOU = 0.9

Mark = tuple[Sequence[float], str]  # xyxy in frame pixels, and species


def read_mark(
    session: Session, frame: FrameRow, xyxy_px: Sequence[float], species: str, boxed_ids: Collection[str]
) -> tuple[Sighting | None, list[float]]:
    """The known sighting that the mark means, if any, and the box to give a new one.

    `boxed_ids` names, by any of their sightings, the animals that had a box in the person's picture.
    """
    box_px, boxed = _usual_box(session, frame, xyxy_px, species), set(session.scalars(_animals_of(boxed_ids)))
    sighting = _in_this_frame(session, frame, xyxy_px, box_px, boxed)
    counts = sighting and session.scalar(select(Animal.counted).where(Animal.id == sighting.animal_id))
    if not counts and box_px != list(xyxy_px):  # association cannot tell by its box what such a mark shows
        return _in_other_frames(session, frame, box_px, boxed) or sighting, box_px
    return sighting, box_px


def own_marks(session: Session, frame: FrameRow, operator: str) -> set[str]:
    return set(session.scalars(_marked(frame).where(Review.operator == operator)))


def presumably_boxed(session: Session, frame: FrameRow, marks: Sequence[Mark]) -> set[str]:
    """For a search that does not say what it showed: the frame's sightings of counted animals.

    Those that a person marked, or that one of `marks` would replace as a box, may have come to count only since.
    """
    query = select(Sighting).join(Animal, Animal.id == Sighting.animal_id).where(Sighting.frame_id == frame.id)
    counted = session.scalars(query.where(Animal.counted, Sighting.id.not_in(_marked(frame)))).all()
    same = same_spots([_usual_box(session, frame, *mark) for mark in marks], [one.xyxy_px for one in counted])
    return {one.id for one in counted} - {counted[index].id for index in same.values()}


def seen_elsewhere(session: Session, frame: FrameRow, boxed_ids: Collection[str]) -> list[str]:
    """The sightings of those boxed animals that have none in this frame, which association could take a mark for."""
    here = select(Sighting.animal_id).where(Sighting.frame_id == frame.id)
    animal_ids = set(session.scalars(_animals_of(boxed_ids))) - set(session.scalars(here))
    return sorted(session.scalars(select(Sighting.id).where(Sighting.animal_id.in_(animal_ids))))


def _animals_of(sighting_ids: Collection[str]) -> Select:
    return select(Sighting.animal_id).where(Sighting.id.in_(sighting_ids), Sighting.animal_id.is_not(None))


def _marked(frame: FrameRow) -> Select:
    added = Sighting.frame_id == frame.id, Review.verdict == Verdict.ADD, stands()
    return select(Review.sighting_id).join(Sighting).where(*added).correlate(None)


def _in_this_frame(
    session: Session, frame: FrameRow, xyxy_px: Sequence[float], usual_px: Sequence[float], boxed: Collection[str]
) -> Sighting | None:
    """The frame's sighting that the mark lies on. That of a counted animal goes first."""
    query = select(Sighting, Animal.counted).outerjoin(Animal, Animal.id == Sighting.animal_id)
    if not (rows := session.execute(query.where(Sighting.frame_id == frame.id).order_by(Sighting.id)).all()):
        return None
    mark, boxes = np.reshape(xyxy_px, (2, 2)), np.array([row.Sighting.xyxy_px for row in rows]).reshape(-1, 2, 2)
    counted, sides = np.array([bool(row.counted) for row in rows]), boxes[:, 1] - boxes[:, 0]
    off = np.abs(mark.mean(0) - boxes.mean(1)) / (sides / 2)  # 1 at a box's edge
    # A dot may be anywhere on the animal. A box of an animal's size, in another's corner, is its neighbour.
    is_dot = ODD_SIZE * (mark[1] - mark[0]).max() < sides.max(1)
    on = np.where(is_dot, off.max(1), np.hypot(*off.T)) <= np.where(counted, 1.0, FAINT_REACH)
    is_free = np.array([row.Sighting.animal_id not in boxed for row in rows])
    same = same_spots([xyxy_px], boxes[is_free].reshape(-1, 4).tolist())
    on[np.flatnonzero(is_free)[list(same.values())]] = True
    # A box that is sent again is no neighbour. An earlier mark was stored at its usual size.
    repeats = iou(np.array([xyxy_px, usual_px]), boxes.reshape(-1, 4)) > SAME_BOX_IOU
    on &= is_free | np.where([row.Sighting.by_operator for row in rows], repeats[1], repeats[0])
    # A box drawn round a faint animal is that animal, even where a counted one's box reaches over it.
    nearest = np.lexsort([np.hypot(*off.T), ~counted & is_dot, ~on])[0]
    return rows[nearest].Sighting if on[nearest] else None


def _in_other_frames(
    session: Session, frame: FrameRow, xyxy_px: Sequence[float], boxed: Collection[str]
) -> Sighting | None:
    """The best view of the nearest counted animal that lies in the box, and has no sighting in this frame."""
    if frame.footprint is None:
        return None
    x1, y1, x2, y2 = xyxy_px
    corners = np.array([lat_lon_of(frame, (x, y)) for x in (x1, x2) for y in (y1, y2)], float)
    (south, west), (north, east), plane = corners.min(0).tolist(), corners.max(0).tolist(), LocalPlane.around(corners)
    near = Animal.survey_id == frame.survey_id, Animal.lat.between(south, north), Animal.lon.between(west, east)
    sighted_here = exists().where(Sighting.animal_id == Animal.id, Sighting.frame_id == frame.id)
    query = select(Animal).join(FrameRow, FrameRow.id == Animal.frame_id).where(FrameRow.visit == frame.visit)
    animals = session.scalars(query.where(*near, Animal.counted, ~sighted_here, Animal.id.not_in(boxed))).all()
    apart_m = [np.hypot(*plane.to_metres(np.array([one.lat, one.lon]))) for one in animals]
    if not animals or min(apart_m) > np.hypot(*plane.to_metres(corners[0])) / np.sqrt(2):
        return None
    return shown_sighting(session, animals[int(np.argmin(apart_m))])


def _usual_box(session: Session, frame: FrameRow, xyxy_px: Sequence[float], species: str) -> list[float]:
    """The mark at its species' usual size, if its own is far off. Association can then join it to other views."""
    query = select(Sighting.x2 - Sighting.x1, Sighting.y2 - Sighting.y1, FrameRow.cm_per_px).select_from(Animal)
    query = query.join(Sighting, Sighting.id == Animal.sighting_id).join(FrameRow, FrameRow.id == Animal.frame_id)
    alike = Animal.survey_id == frame.survey_id, Animal.machine_species == species, Animal.machine_counted
    sizes = np.array(session.execute(query.where(*alike).order_by(Animal.id).limit(SIZES_READ)).all(), float)
    mark = np.reshape(xyxy_px, (2, 2))
    if len(sizes):
        usual_px = np.median(sizes[:, :2].max(1) * np.nan_to_num(sizes[:, 2] / (frame.cm_per_px or np.nan), nan=1.0))
        if not 1 / ODD_SIZE <= (mark[1] - mark[0]).max() / usual_px <= ODD_SIZE:
            middle, size_px = mark.mean(0), np.array([frame.width_px, frame.height_px], float)
            mark = np.clip([middle - usual_px / 2, middle + usual_px / 2], 0, size_px)
    return mark.ravel().tolist()
