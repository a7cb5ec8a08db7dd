"""A survey's frames as the arrays that registration and placement work on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.geometry import LocalPlane, footprint_homography, transform_points
from skycount_core.lens import rectified
from skycount_ground.base.store.pictures import Pictures
from skycount_ground.base.store.tables import Flight, FrameRow, Survey
from skycount_ground.geometry.tags import Tags, flown_order, read_tags
from skycount_ground.geometry.terrain.elevations import above_ground, read_terrain
from skycount_ground.geometry.terrain.tables import TakeOff


@dataclass(frozen=True)
class StoredFrames:
    """The frames that were searched, in the order flown."""

    rows: list[FrameRow]
    tags: Tags


def lat_lon_of(frame: FrameRow, point_px: ArrayLike) -> tuple[float, float] | tuple[None, None]:
    """Where a pixel lies by the frame's stored footprint."""
    if frame.footprint is None or (camera := frame.record.camera) is None:
        return None, None
    plane = LocalPlane(*frame.footprint[0])
    to_ground = footprint_homography(plane.to_metres(frame.footprint), np.array([frame.width_px, frame.height_px]))
    return tuple(plane.to_lat_lon(transform_points(to_ground, rectified(camera, point_px))).tolist())


def read_frames(session: Session, pictures: Pictures, survey: Survey) -> StoredFrames:
    searched = FrameRow.gap.is_(None), FrameRow.width_px > 0, FrameRow.height_px > 0
    rows = list(session.scalars(select(FrameRow).where(FrameRow.survey_id == survey.id, *searched)))
    records = [row.record for row in rows]
    order = flown_order(records, [row.flight_id for row in rows])
    rows, records = [rows[index] for index in order], [records[index] for index in order]
    flights = [row.flight_id for row in rows]
    if survey.terrain:
        take_offs = session.scalars(select(TakeOff).join(Flight).where(Flight.survey_id == survey.id))
        starts = {take_off.flight_id: (take_off.lat, take_off.lon) for take_off in take_offs}
        records = above_ground(read_terrain(pictures.get(survey.terrain)), records, flights, starts)
    return StoredFrames(rows, read_tags(records, flights))
