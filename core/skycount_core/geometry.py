"""Between a frame's pixels, metres on flat ground, and latitude and longitude (WGS84).

Points are arrays of shape (..., 2): (x, y) in pixels, (east, north) in metres, or (lat, lon) in degrees.
A pose without pitch or roll is taken to look straight down, and one without yaw to have north at the top.
Matrices take rectified pixels (see `lens`), which are the frame's own unless its camera states a distortion.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skycount_core.frames import Camera, Pose
from skycount_core.lens import lens_of, rectified

Floats = NDArray[np.float64]

EQUATOR_RADIUS_M = 6_378_137.0
ECCENTRICITY_SQUARED = 6.694379990141e-3
UNIT_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
MIN_HEIGHT_M = 1.0
# Nearer to the horizon than this, one degree of tag error moves a point by more than twice the flying height.
MIN_DEPRESSION_DEG = 5.0


@dataclass(frozen=True)
class LocalPlane:
    """East and north metres on the plane that touches the Earth at `lat`, `lon`.

    Lengths and areas are true to 1 in 8,000 within 100 km, at any latitude and across the antimeridian.
    """

    lat: float
    lon: float

    @classmethod
    def around(cls, lat_lon: ArrayLike) -> "LocalPlane":
        """The plane at the middle of one or more points."""
        middle = _earth_centred_m(np.reshape(lat_lon, (-1, 2))).mean(0)
        return cls(*_surface_lat_lon(middle).tolist())

    def to_metres(self, lat_lon: ArrayLike) -> Floats:
        origin, axes = self._basis()
        return (_earth_centred_m(lat_lon) - origin) @ axes[:2].T

    def to_lat_lon(self, east_north_m: ArrayLike) -> Floats:
        origin, axes = self._basis()
        on_plane = origin + np.asarray(east_north_m, float) @ axes[:2]
        # Drop each point along the plane's normal to the ellipsoid: the nearer root of a quadratic.
        weights = np.array([1, 1, 1 / (1 - ECCENTRICITY_SQUARED)])
        a, b = axes[2] ** 2 @ weights, on_plane @ (axes[2] * weights)
        c = on_plane**2 @ weights - EQUATOR_RADIUS_M**2
        drop_m = c / (b + np.sqrt(b**2 - a * c))
        return _surface_lat_lon(on_plane - drop_m[..., None] * axes[2])

    def _basis(self) -> tuple[Floats, Floats]:
        """The origin, and the east, north and up axes as rows, in Earth-centred metres."""
        lat, lon = np.radians([self.lat, self.lon])
        east = np.array([-np.sin(lon), np.cos(lon), 0.0])
        north = np.array([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)])
        up = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        return _earth_centred_m([self.lat, self.lon]), np.stack([east, north, up])


def _earth_centred_m(lat_lon: ArrayLike) -> Floats:
    lat, lon = np.moveaxis(np.radians(np.asarray(lat_lon, float)), -1, 0)
    radius_m = EQUATOR_RADIUS_M / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(lat) ** 2)
    ring_m = radius_m * np.cos(lat)
    return np.stack(
        [ring_m * np.cos(lon), ring_m * np.sin(lon), radius_m * (1 - ECCENTRICITY_SQUARED) * np.sin(lat)], -1
    )


def _surface_lat_lon(earth_centred_m: Floats) -> Floats:
    x, y, z = np.moveaxis(earth_centred_m, -1, 0)
    return np.degrees(np.stack([np.arctan2(z, (1 - ECCENTRICITY_SQUARED) * np.hypot(x, y)), np.arctan2(y, x)], -1))


def transform_points(homography: NDArray[np.floating], points: ArrayLike) -> Floats:
    """Map points by one 3 x 3 homography, or by a stack of them that broadcasts against the points."""
    xy = np.asarray(points, float)
    mapped = homography[..., 0] * xy[..., :1] + homography[..., 1] * xy[..., 1:] + homography[..., 2]
    return mapped[..., :2] / mapped[..., 2:]


def corners_px(camera: Camera) -> Floats:
    """Clockwise from the top left."""
    return UNIT_CORNERS * [camera.width_px, camera.height_px]


def pixel_to_ray(pose: Pose, camera: Camera, focal_px: float) -> Floats:
    """The matrix that turns (x, y, 1) into its line of sight as (east, north, down)."""
    pitch_deg = -90.0 if pose.pitch_deg is None else pose.pitch_deg
    yaw, pitch, roll = np.radians([pose.yaw_deg or 0.0, pitch_deg, pose.roll_deg or 0.0])
    forward = np.array([np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), -np.sin(pitch)])
    level_right = np.array([np.cos(yaw), -np.sin(yaw), 0.0])
    level_below = np.array([np.sin(yaw) * np.sin(pitch), np.cos(yaw) * np.sin(pitch), np.cos(pitch)])
    right = np.cos(roll) * level_right + np.sin(roll) * level_below
    below = np.cos(roll) * level_below - np.sin(roll) * level_right
    top_left = focal_px * forward - camera.width_px / 2 * right - camera.height_px / 2 * below
    to_ray, lens = np.stack([right, below, top_left], 1) / focal_px, lens_of(camera)
    return to_ray @ lens.to_pinhole if lens else to_ray


def shows_horizon(pose: Pose, camera: Camera, focal_px: float) -> bool:
    """Whether a corner of the picture looks at the sky, or so near it that its ground cannot be placed."""
    rays = np.column_stack([corners_px(camera), np.ones(4)]) @ pixel_to_ray(pose, camera, focal_px).T
    return bool((rays[:, 2] < np.sin(np.radians(MIN_DEPRESSION_DEG)) * np.linalg.norm(rays, axis=1)).any())


def pixel_to_ground(pose: Pose, camera: Camera) -> Floats | None:
    """The homography from pixels to metres east and north of the point under the camera.

    None without a height or a focal length, and for a picture that shows the horizon.
    """
    if camera.ortho:
        axes_m = np.reshape(camera.ortho.axes_m, (2, 2))
        return np.vstack([np.column_stack([axes_m, axes_m @ (camera.width_px, camera.height_px) / -2]), (0, 0, 1)])
    if not camera.focal_px or pose.height_m is None or pose.height_m < MIN_HEIGHT_M:
        return None
    if shows_horizon(pose, camera, camera.focal_px):
        return None
    return np.diag([pose.height_m, pose.height_m, 1.0]) @ pixel_to_ray(pose, camera, camera.focal_px)


def pixel_to_lat_lon(pose: Pose, camera: Camera, points_px: ArrayLike) -> Floats | None:
    """Where the frame's own pixels lie by the pose alone. None as for `pixel_to_ground`, and without a position."""
    return _lat_lon(pose, camera, rectified(camera, points_px))


def _lat_lon(pose: Pose, camera: Camera, points_px: Floats) -> Floats | None:
    homography = pixel_to_ground(pose, camera)
    if homography is None or pose.lat is None or pose.lon is None:
        return None
    return LocalPlane(pose.lat, pose.lon).to_lat_lon(transform_points(homography, points_px))


def footprint(pose: Pose, camera: Camera) -> Floats | None:
    """The (lat, lon) of the picture's four corners, or None where the pose cannot place them."""
    return _lat_lon(pose, camera, corners_px(camera))


def local_scale(homography: Floats, points: ArrayLike) -> Floats:
    """How many output units one input unit spans at each point: the root of the change in area."""
    xy = np.asarray(points, float)
    depth = homography[..., 2, 0] * xy[..., 0] + homography[..., 2, 1] * xy[..., 1] + homography[..., 2, 2]
    return np.sqrt(np.abs(np.linalg.det(homography) / depth**3))


def cm_per_px(pose: Pose, camera: Camera) -> float | None:
    """The ground resolution at the middle of the picture. None as for `pixel_to_ground`."""
    homography = pixel_to_ground(pose, camera)
    if homography is None:
        return None
    return 100 * float(local_scale(homography, [camera.width_px / 2, camera.height_px / 2]))


def footprint_homography(corners_m: ArrayLike, size_px: ArrayLike) -> Floats:
    """The homographies (..., 3, 3) from pixels to metres, given footprints (..., 4, 2) and (width, height) (..., 2)."""
    first, second, third, fourth = np.moveaxis(np.asarray(corners_m, float), -2, 0)
    sides = np.stack([second - third, fourth - third], -1)
    perspective = np.linalg.solve(sides, (first - second + third - fourth)[..., None]).swapaxes(-1, -2)
    axes = np.stack([second, fourth], -1) * (1 + perspective) - first[..., None]
    by_pixel = np.concatenate([axes, perspective], -2) / np.asarray(size_px, float)[..., None, :]
    return np.concatenate([by_pixel, np.concatenate([first, np.ones_like(first[..., :1])], -1)[..., None]], -1)
