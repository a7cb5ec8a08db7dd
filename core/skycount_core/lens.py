"""Taking a lens's distortion out of pixel positions.

A frame's *rectified* picture is what a lens without distortion would have given. It has the frame's own size, and its
sides lie where the frame's bowed sides do on average, so that its four corners enclose the area that the frame shows.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skycount_core.frames import Camera, Distortion

Floats = NDArray[np.float64]

POINTS_PER_SIDE = 8
MAX_ERROR_PX = 1.0
NEWTON_STEPS = 8


class Lens:
    """Points are arrays of shape (..., 2)."""

    def __init__(self, size_px: tuple[int, int], focal_px: float, distortion: Distortion) -> None:
        self._focal_px, self._size_px = focal_px, np.array(size_px, float)
        self._centre_px = self._size_px / 2 + focal_px * np.array([distortion.centre_x, distortion.centre_y])
        self._coefficients = distortion.k1, distortion.k2, distortion.p1, distortion.p2, distortion.k3
        corners = self._size_px * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        sides_px = np.linspace(corners[:-1], corners[1:], POINTS_PER_SIDE, endpoint=False, axis=1)
        rays = self._rays(sides_px)
        top, right, bottom, left = (rays + np.roll(rays.reshape(-1, 2), -1, 0).reshape(rays.shape)).mean(1) / 2
        self._first_ray = np.array([left[0], top[1]])
        self._rays_per_px = (np.array([right[0], bottom[1]]) - self._first_ray) / self._size_px
        self._widest_ray = float(np.linalg.norm(rays, axis=2).max())
        self.outline_px = self.rectified(sides_px.reshape(-1, 2))  # the frame's own edge
        self.is_invertible = bool(
            np.abs(self.distorted(self.outline_px) - sides_px.reshape(-1, 2)).max() < MAX_ERROR_PX
        )

    @property
    def to_pinhole(self) -> Floats:
        """From rectified pixels to those of a pinhole camera with the stated focal length, centred on the frame."""
        matrix = np.diag([*self._rays_per_px * self._focal_px, 1.0])
        matrix[:2, 2] = self._first_ray * self._focal_px + self._size_px / 2
        return matrix

    def rectified(self, points_px: ArrayLike) -> Floats:
        return (self._rays(np.asarray(points_px, float)) - self._first_ray) / self._rays_per_px

    def distorted(self, rectified_px: ArrayLike) -> Floats:
        """The polynomial folds back beyond the frame's corners, so there its last value holds."""
        rays = np.asarray(rectified_px, float) * self._rays_per_px + self._first_ray
        beyond = np.maximum(1, np.linalg.norm(rays, axis=-1, keepdims=True) / self._widest_ray)
        return self._bent(rays / beyond) * beyond * self._focal_px + self._centre_px

    def _bent(self, rays: Floats) -> Floats:
        (x, y), (k1, k2, p1, p2, k3) = np.moveaxis(rays, -1, 0), self._coefficients
        r2 = x * x + y * y
        radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        bent = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
        return np.stack(bent, -1)

    def _rays(self, points_px: Floats) -> Floats:
        """Newton's method, with the slope of the radial part alone. Steps stay short where that is flat."""
        k1, k2, _, _, k3 = self._coefficients
        rays = wanted = (points_px - self._centre_px) / self._focal_px
        for _ in range(NEWTON_STEPS):
            r2 = np.square(rays).sum(-1, keepdims=True).clip(1e-12, 100)
            slopes = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)), 1 + r2 * (3 * k1 + r2 * (5 * k2 + r2 * 7 * k3))
            across, along = np.maximum(slopes, 0.1)
            error = self._bent(rays) - wanted
            outward = rays * (error * rays).sum(-1, keepdims=True) / r2
            rays = rays - (outward / along + (error - outward) / across).clip(-0.5, 0.5)
        return rays


def lens_of(camera: Camera) -> Lens | None:
    """None without distortion, and for coefficients that fold the picture over, which no lens does."""
    if camera.distortion is None or not camera.focal_px:
        return None
    return _lens((camera.width_px, camera.height_px), camera.focal_px, camera.distortion)


@lru_cache(64)
def _lens(size_px: tuple[int, int], focal_px: float, distortion: Distortion) -> Lens | None:
    lens = Lens(size_px, focal_px, distortion)
    return lens if lens.is_invertible else None


def rectified(camera: Camera, points_px: ArrayLike) -> Floats:
    lens = lens_of(camera)
    return lens.rectified(points_px) if lens else np.asarray(points_px, float)
