"""Made-up surveys of any size, quick to make: frames with faulty tags, boxes, and overviews or their ties."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree

from skycount_core.frames import Frame, Pose, Window, WindowKind
from skycount_core.geometry import pixel_to_ray, transform_points
from skycount_edge.screening.cutting import overview_picture
from skycount_ground.base.store.database import insert_new
from skycount_ground.base.store.tables import FrameRow, Sighting, Survey, WindowRow, WindowState
from skycount_ground.geometry.registration.ties import NO_TIES
from skycount_ground.surveys.frames.rows import frame_values, window_values
from skycount_ground.surveys.service import want_association
from tests.ground.geometry.known import Known
from tests.ground.making import CAMERA, ORIGIN, TAKE_OFF

SIZE_PX = np.array([CAMERA.width_px, CAMERA.height_px])
HEIGHT_M, LENGTH_M = 50.0, 1.4


@dataclass(frozen=True)
class Made:
    lines: int = 4
    per_line: int = 10
    step_m: float = 18.0
    spacing_m: float = 48.0
    animals: int = 400
    flock: int = 12  # animals, about a length and a half apart
    moved: float = 0.0  # the share that moves up to two lengths between one line and the next
    missed: float = 0.0
    box_error: float = 0.0  # of a length
    hills_m: float = 0.0
    flipped_line: int | None = 1
    pitch_deg: float = -90.0
    water: bool = False
    pictured: bool = False  # real overviews of flat, mottled ground, in place of ready-made ties
    plane: object = ORIGIN
    seed: int = 0

    def ground_m(self, east_north_m):
        return self.hills_m * np.sin(east_north_m[..., 0] / 17) * np.cos(east_north_m[..., 1] / 23)

    def fly(self):
        rng = np.random.default_rng(self.seed)
        line, along = np.divmod(np.arange(self.lines * self.per_line), self.per_line)
        cameras_m = np.column_stack(
            [line * self.spacing_m, np.where(line % 2, self.per_line - 1 - along, along) * self.step_m]
        )
        places_m = self._flocks(rng, cameras_m.min(0) - [40, 30], cameras_m.max(0) + np.array([40, 30]))
        halves_m = LENGTH_M / 2 * rng.uniform(0.5, 1.1, places_m.shape)
        cameras_m = cameras_m + rng.normal(0, 0.7, cameras_m.shape)
        drift_m, compass_deg = rng.normal(0, 1.5, 2), rng.normal(0, 6)
        frames, to_pixels, boxes = [], [], []
        for index, camera_m in enumerate(cameras_m):
            if along[index] == 0:
                moves = rng.uniform(0, 4 * halves_m.max(1)) * np.exp(2j * np.pi * rng.random(len(places_m)))
                places_m = places_m + (moves * (rng.random(len(moves)) < self.moved)).view(float).reshape(-1, 2)
                tree = KDTree(places_m)
            yaw_deg = 180.0 * (line[index] % 2)
            true = Pose(None, None, HEIGHT_M, *rng.normal([yaw_deg, self.pitch_deg, 0], [2, 1, 1]))
            to_pixels.append(np.linalg.inv(pixel_to_ray(true, CAMERA, CAMERA.focal_px)))
            near = np.sort(np.array(tree.query_ball_point(camera_m, 65 if self.pitch_deg == -90 else 150), int))
            centres_px = self.project(to_pixels[-1], camera_m, places_m[near])
            shown = ((centres_px > 0) & (centres_px < SIZE_PX)).all(1) & (rng.random(len(near)) >= self.missed)
            halves_px = halves_m[near] * CAMERA.focal_px / HEIGHT_M
            xyxy_px = np.hstack([centres_px - halves_px, centres_px + halves_px])
            xyxy_px += rng.normal(0, self.box_error * 2, xyxy_px.shape) * halves_px.max(1, keepdims=True)
            xyxy_px = xyxy_px.clip(0, np.tile(SIZE_PX, 2))
            boxes.append(np.column_stack([np.full(len(near), index), near, xyxy_px])[shown])

            drift_m = 0.95 * drift_m + rng.normal(0, 0.5, 2)
            yaw_deg += compass_deg + 180 * (line[index] == self.flipped_line)
            tagged = Pose(
                *self.plane.to_lat_lon(camera_m + drift_m).tolist(), HEIGHT_M * 1.02, yaw_deg % 360, self.pitch_deg, 0.0
            )
            time = TAKE_OFF + timedelta(seconds=int(3 * index + 10 * line[index]))
            frames.append(Frame(f"{index:032x}", f"{index:05}.jpg", time, tagged, CAMERA))
        known = Known(frames, [None] * len(frames), np.concatenate(boxes))
        if self.pictured:
            ground = mottled(self.seed)
            return replace(
                known, overviews=[overview(ground, *view) for view in zip(to_pixels, cameras_m, strict=True)]
            )
        return known if self.water else replace(known, registrar=Land(self, cameras_m, to_pixels))

    def _flocks(self, rng, low_m, high_m):
        middles_m = rng.uniform(low_m, high_m, (max(1, self.animals // self.flock), 2))
        places_m = middles_m[rng.integers(len(middles_m), size=2 * self.animals)]
        places_m += rng.normal(0, 0.45 * LENGTH_M * self.flock**0.5, places_m.shape)
        places_m = np.delete(places_m, KDTree(places_m).query_pairs(LENGTH_M / 2, output_type="ndarray")[:, 1], 0)
        return places_m[: self.animals]

    def project(self, to_pixels, camera_m, places_m):
        return transform_points(to_pixels, (places_m - camera_m) / (HEIGHT_M - self.ground_m(places_m))[:, None])


@cache
def mottled(seed, side_px=2048):
    rng = np.random.default_rng(seed)
    layers = (
        cv2.resize(rng.standard_normal((side_px // blob,) * 2, np.float32), (side_px,) * 2) for blob in (4, 16, 64)
    )
    return (128 + 18 * sum(layers)).clip(0, 255).astype(np.uint8)


def overview(ground, to_pixels, camera_m, m_per_px=0.2):
    """The ground's picture begins 100 m west and south of the first camera."""
    to_rays = np.array([[m_per_px, 0, -100 - camera_m[0]], [0, m_per_px, -100 - camera_m[1]], [0, 0, HEIGHT_M]])
    shrink = np.array([[0.128, 0, -0.5], [0, 0.128, -0.5], [0, 0, 1]])
    grey = cv2.warpPerspective(ground, shrink @ to_pixels @ to_rays, (512, 384))
    return overview_picture(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))


class Land:
    """Gives the ties that overviews would."""

    def __init__(self, made, cameras_m, to_pixels):
        self.made, self.cameras_m, self.to_pixels = made, cameras_m, to_pixels
        self.frames, self.asked = np.arange(len(cameras_m)), []

    def ties(self, wanted):
        self.asked += wanted
        return {pair: self._ties(pair) for pair in wanted}

    def descriptors(self, frame):
        return np.empty((0, 32), np.uint8)

    def _ties(self, pair):
        rng = np.random.default_rng(pair)
        spots_m = self.cameras_m[pair[0]] + rng.uniform(-45, 45, (400, 2))
        spots_m = spots_m[np.argsort(spots_m[:, 1])]
        ends_px = np.hstack(
            [self.made.project(self.to_pixels[frame], self.cameras_m[frame], spots_m) for frame in pair]
        )
        ends_px = ends_px[((ends_px > 0) & (ends_px < np.tile(SIZE_PX, 2))).all(1)]
        return (ends_px + rng.normal(0, 1.5, ends_px.shape)).astype(np.float32) if len(ends_px) >= 12 else NO_TIES


def store(make, known, flight=None, order=None):
    """Put a flight into a station as ingest and verify would, frames in this order. Gives the survey."""
    flight, pictures = flight or make.flight(make.survey()), make.station.pictures
    starts = np.searchsorted(known.boxes[:, 0], np.arange(len(known.frames) + 1))
    with make.station.write() as session:
        survey = session.get(Survey, flight.survey_id)
        for index in range(len(known.frames)) if order is None else order:
            frame, overview = known.frames[index], known.overviews[index]
            row = {**frame_values(flight, frame), "overview": overview and pictures.put(survey.id, overview)}
            whole_px = (0, 0, frame.camera.width_px, frame.camera.height_px)
            window = window_values(survey.id, row["id"], Window(WindowKind.CANDIDATE, whole_px, whole_px))
            common = {"survey_id": survey.id, "frame_id": row["id"], "species": "seal", "score": 0.9}
            sightings = [
                {**common, "id": f"{row['id']}{int(animal):012x}", "x1": x1, "y1": y1, "x2": x2, "y2": y2}
                for _, animal, x1, y1, x2, y2 in known.boxes[starts[index] : starts[index + 1]].tolist()
            ]
            insert_new(session, FrameRow, [row])
            insert_new(session, WindowRow, [{**window, "state": WindowState.VERIFIED}])
            insert_new(session, Sighting, sightings)
        want_association(session, survey.id)
    return survey
