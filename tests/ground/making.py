"""Rows for tests, made without an aircraft or a model. Each method commits, and returns the row."""

from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from itertools import count

import cv2
import numpy as np
from sqlalchemy import select

from skycount_core.frames import Camera, Frame, Pose, Window, WindowKind
from skycount_core.geometry import LocalPlane, pixel_to_lat_lon
from skycount_core.model_file import Species
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import insert_new
from skycount_ground.base.store.ids import derived_id, random_id
from skycount_ground.base.store.tables import Animal, Flight, FrameRow, Model, Sighting, Survey, WindowRow, WindowState
from skycount_ground.surveys.frames.rows import frame_values, window_values

ORIGIN = LocalPlane(53.5, 8.1)
TAKE_OFF = datetime(2026, 6, 1, 10, tzinfo=timezone.utc)
CAMERA = Camera(4000, 3000, 2500.0)  # from 50 m: 2 cm a pixel, and 80 by 60 m of ground
SPECIES = (Species("seal", 1.5, 0.5, 4.0), Species("gull", 0.5, 0.1, 1.5))


def jpeg(pixels_bgr):
    return cv2.imencode(".jpg", pixels_bgr)[1].tobytes()


def grey(width_px, height_px):
    return np.full((height_px, width_px, 3), 128, np.uint8)


def pose_at(east_m=0.0, north_m=0.0, yaw_deg=0.0):
    return Pose(*ORIGIN.to_lat_lon([east_m, north_m]).tolist(), 50.0, yaw_deg, -90.0, 0.0)


class Maker:
    """Keyword arguments that a method does not name set the row's columns."""

    def __init__(self, station):
        self.station = station
        self.serial = count()

    def rows(self, table, *conditions):
        """What the store holds, in the order of ids."""
        with self.station.read() as session:
            return list(session.scalars(select(table).where(*conditions).order_by(table.id)))

    def add(self, row):
        with self.station.write() as session:
            session.add(row)
        return row

    def survey(self, name="Sandbank", **columns):
        model = {"id": "0" * 12, "name": "made", "file": "", "info": {"species": [asdict(kind) for kind in SPECIES]}}
        with self.station.write() as session:
            insert_new(session, Model, [model])
        return self.add(Survey(**{"id": random_id(), "name": name, "model_id": model["id"], **columns}))

    def flight(self, survey, **columns):
        edge_id = f"{next(self.serial):032x}"
        values = {"id": derived_id(survey.id, edge_id), "edge_id": edge_id, "name": "Morning", "closed_at": now()}
        return self.add(Flight(survey_id=survey.id, **{**values, **columns}))

    def frame(self, flight, east_m=0.0, north_m=0.0, *, pose=None, camera=CAMERA, overview_bgr=None, **columns):
        serial = next(self.serial)
        time = TAKE_OFF + timedelta(seconds=2 * serial)
        frame = Frame(f"{serial:032x}", f"{serial:04}.jpg", time, pose or pose_at(east_m, north_m), camera)
        overview = None if overview_bgr is None else self.station.pictures.put(flight.survey_id, jpeg(overview_bgr))
        return self.add(FrameRow(**{**frame_values(flight, frame), "overview": overview, **columns}))

    def window(self, frame, xyxy_px=(0, 0, 256, 256), kind="candidate", pixels_bgr=None, **columns):
        """A verified window, with no margin of context."""
        values = window_values(frame.survey_id, frame.id, Window(WindowKind(kind), xyxy_px, xyxy_px))
        picture = self.station.pictures.put(frame.survey_id, jpeg(grey(128, 128) if pixels_bgr is None else pixels_bgr))
        return self.add(WindowRow(**{**values, "picture": picture, "state": WindowState.VERIFIED, **columns}))

    def sighting(self, frame, xyxy_px=(100, 100, 175, 140), species="seal", score=0.9, **columns):
        """One that is not linked yet."""
        box = dict(zip(("x1", "y1", "x2", "y2"), map(float, xyxy_px), strict=True))
        place = {"id": derived_id(frame.id, next(self.serial)), "survey_id": frame.survey_id, "frame_id": frame.id}
        return self.add(Sighting(species=species, score=score, **{**place, **box, **columns}))

    def animal(self, frame, xyxy_px=(100, 100, 175, 140), species="seal", score=0.9, **columns):
        """An animal with one sighting, of the same id. It counts from a score of 0.5."""
        animal_id = derived_id(frame.id, next(self.serial))
        self.sighting(frame, xyxy_px, species, score, id=animal_id, animal_id=animal_id)
        position = pixel_to_lat_lon(frame.record.pose, frame.record.camera, np.reshape(xyxy_px, (2, 2)).mean(0))
        lat, lon = (None, None) if position is None else position.tolist()
        values = {
            "id": animal_id,
            "survey_id": frame.survey_id,
            "sighting_id": animal_id,
            "frame_id": frame.id,
            "flight_id": frame.flight_id,
            "time": frame.time,
            "lat": lat,
            "lon": lon,
            "score": score,
            "machine_species": species,
            "machine_counted": score >= 0.5,
            "species": species,
            "counted": score >= 0.5,
        }
        return self.add(Animal(**{**values, **columns}))
