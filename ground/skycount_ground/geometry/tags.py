"""What the frames' records say, as arrays in the order flown.

A frame's *level* coordinates are its rectified pixels projected onto flat ground one unit below the camera, with the
camera's tilt taken out and its heading left in. The origin is under the camera, and the top is towards +y.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skycount_core.frames import Camera, Frame, Pose
from skycount_core.geometry import (
    MIN_HEIGHT_M,
    UNIT_CORNERS,
    Floats,
    LocalPlane,
    footprint,
    footprint_homography,
    pixel_to_ray,
    shows_horizon,
)
from skycount_core.lens import lens_of
from skycount_ground.geometry.lenses import Lenses
from skycount_ground.geometry.mosaics import Mosaics
from skycount_ground.geometry.plane import Flags, Indices, Points, as_points, mapped, on_one_plane

USUAL_FOCAL_PER_DIAGONAL = 0.6  # a 26 mm lens
MAX_ASSUMED_RAY_DEG = 68.0  # from straight down
SAME_PASS_S = 20.0  # within this, tag errors change little and most animals stay put


@dataclass(frozen=True)
class Tags:
    """NaN means unknown."""

    plane: LocalPlane
    flight: Indices
    time_s: Floats
    size_px: Floats
    lenses: Lenses
    level: Floats  # (n, 3, 3), from pixels to level coordinates
    position_m: Points  # withheld for a picture that shows the horizon
    height_m: Floats  # withheld without a focal length, since it then says nothing about scale
    above_ground: Flags  # the height is over the ground below, from a rangefinder or a terrain
    turn_rad: Floats  # from level coordinates to the ground, anticlockwise
    tilt_known: Flags
    horizon: Flags
    georeference: Floats  # (n, 3, 3), from pixels to the plane, for pieces of an orthomosaic
    mosaics: Mosaics

    def __len__(self) -> int:
        return len(self.flight)

    @property
    def is_piece(self) -> Flags:
        return np.isfinite(self.georeference[:, 0, 0]) & ~np.isnan(self.position_m)

    @property
    def corners_px(self) -> Floats:
        return self.size_px[:, None] * UNIT_CORNERS

    @property
    def span(self) -> Floats:
        """The side of a square of the frame's area, in level units."""
        corners = mapped(self.level[:, None], self.corners_px)
        return np.sqrt(np.abs(((corners[:, 2] - corners[:, 0]).conj() * (corners[:, 3] - corners[:, 1])).imag) / 2)

    def level_if_tilted(self, frame: int, tilt_deg: float) -> Floats:
        """For a camera whose tilt is not told, and which looked this far ahead of straight down. Else its own."""
        if self.tilt_known[frame] or not tilt_deg:
            return self.level[frame]
        # A wide lens is tilted less, so that it stays clear of the horizon.
        top = mapped(self.level[frame], self.size_px[frame] * UNIT_CORNERS).imag.max()
        tilt_rad = min(np.radians(tilt_deg), np.radians(MAX_ASSUMED_RAY_DEG) - np.arctan(top))
        cos, sin = np.cos(tilt_rad), np.sin(tilt_rad)
        return np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) @ self.level[frame]

    def same_pass(self, first: Indices | int, second: Indices | int) -> Flags:
        """Without times, frames are of one pass when they are a few apart."""
        apart_s = np.abs(self.time_s[first] - self.time_s[second])
        soon = np.where(np.isnan(apart_s), np.abs(np.subtract(first, second)) <= 3, apart_s <= SAME_PASS_S)
        return soon & (self.flight[first] == self.flight[second])


def flown_order(frames: Sequence[Frame], flights: Sequence[str]) -> list[int]:
    """Flight by flight, then by time and name: the same whatever order the frames came in."""
    keys = [(frame.time.timestamp() if frame.time else np.inf, frame.name, frame.id) for frame in frames]
    starts: dict[str, tuple[float, str, str]] = {}
    for flight, key in zip(flights, keys, strict=True):
        starts[flight] = min(key, starts.get(flight, key))
    return sorted(range(len(frames)), key=lambda index: (starts[flights[index]], keys[index]))


def read_tags(frames: Sequence[Frame], flights: Sequence[str]) -> Tags:
    """Of frames that have a camera, given in `flown_order`."""
    cameras = [frame.camera for frame in frames if frame.camera]
    levels = [_level(frame.pose, camera) for frame, camera in zip(frames, cameras, strict=True)]
    horizon = np.array([sky for _, sky in levels], bool)
    poses = [(pose.lat, pose.lon, pose.height_m, pose.yaw_deg, pose.pitch_deg) for pose in (f.pose for f in frames)]
    lat, lon, height_m, yaw_deg, pitch_deg = np.array(poses, float).reshape(-1, 5).T
    plane, position_m = on_one_plane(np.column_stack([np.where(horizon, np.nan, lat), lon]))
    scaled = np.array([bool(camera.focal_px) for camera in cameras], bool) & (height_m >= MIN_HEIGHT_M) & ~horizon
    return Tags(
        plane=plane,
        flight=np.unique(flights, return_inverse=True)[1],
        time_s=np.array([frame.time.timestamp() if frame.time else np.nan for frame in frames]),
        size_px=np.array([(camera.width_px, camera.height_px) for camera in cameras], float).reshape(-1, 2),
        lenses=Lenses(map(lens_of, cameras)),
        level=np.array([level for level, _ in levels]).reshape(-1, 3, 3),
        position_m=as_points(position_m),
        height_m=np.where(scaled, height_m, np.nan),
        above_ground=np.array([frame.pose.above_ground for frame in frames], bool),
        turn_rad=-np.radians(yaw_deg),
        tilt_known=~np.isnan(pitch_deg) & ~horizon,
        horizon=horizon,
        georeference=np.array([_georeference(frame, plane) for frame in frames]).reshape(-1, 3, 3),
        mosaics=Mosaics.of(frames, flights),
    )


def _georeference(frame: Frame, plane: LocalPlane) -> Floats:
    camera = frame.camera
    if not (camera and camera.ortho) or (corners := footprint(frame.pose, camera)) is None:
        return np.full((3, 3), np.nan)
    return footprint_homography(plane.to_metres(corners), (camera.width_px, camera.height_px))


def _level(pose: Pose, camera: Camera) -> tuple[Floats, bool]:
    """A picture with the horizon in it has no level coordinates, so its own plane stands in for the ground."""
    focal_px = camera.focal_px or USUAL_FOCAL_PER_DIAGONAL * float(np.hypot(camera.width_px, camera.height_px))
    if shows_horizon(pose, camera, focal_px):
        return pixel_to_ray(Pose(), camera, focal_px), True
    return pixel_to_ray(replace(pose, yaw_deg=0.0), camera, focal_px), False
