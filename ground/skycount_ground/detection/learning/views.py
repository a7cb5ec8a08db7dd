"""A scene as the camera might have seen it: turned, mirrored, a little nearer or farther, and in other light."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skycount_core import pictures
from skycount_core.pictures import Pixels
from skycount_core.tiling import PADDING_GREY
from skycount_ground.detection.learning.scenes import Points, Scene

# Standard deviations of the logarithms of factors.
SCALE_SPREADS = (
    0.15,
    0.27,
)  # the less where pictures are enlarged, since little but size tells a tiny animal from a stone
EXPOSURE_SPREAD = 0.14
TINT_SPREAD = 0.03
ORIENTATIONS = 8


@dataclass(frozen=True, eq=False)
class View:
    scene: Scene
    pixels: Pixels  # at the working scale
    affine: NDArray[np.float64]  # (2, 3), from the scene's positions to the view's

    def from_scene(self, points: Points) -> Points:
        return points @ self.affine[:, :2].T + self.affine[:, 2]

    def to_scene(self, points: Points) -> Points:
        return (points - self.affine[:, 2]) @ np.linalg.inv(self.affine[:, :2]).T


def random_view(scene: Scene, centre: NDArray[np.float64], side_px: int, rng: np.random.Generator) -> View:
    """A square that has this position of the scene somewhere near its middle."""
    spread = max(SCALE_SPREADS[0], SCALE_SPREADS[1] / scene.zoom)
    angle, zoom = rng.uniform(0, 2 * np.pi), scene.zoom * np.exp(rng.normal(0, spread))
    turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (rng.choice([-1, 1]), 1)
    shift = side_px * rng.uniform(0.2, 0.8, 2) - turn @ centre
    by_index = np.column_stack([turn, shift + turn @ (0.5, 0.5) - 0.5])  # OpenCV counts from a pixel's middle
    size, ones = (side_px, side_px), np.ones(scene.pixels.shape[:2], np.uint8)
    pixels = cv2.warpAffine(scene.pixels, by_index, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    pixels = _in_other_light(np.asarray(pixels, np.uint8), rng)
    pixels[cv2.warpAffine(ones, by_index, size, flags=cv2.INTER_NEAREST) == 0] = PADDING_GREY
    return View(scene, pixels, np.column_stack([turn, shift]))


def whole_view(scene: Scene, orientation: int = 0) -> View:
    """All of the scene, in one of the eight orientations of a square."""
    pixels = pictures.resize(scene.pixels, scene.zoom)
    affine = np.eye(2, 3) * np.divide(pixels.shape[1::-1], scene.pixels.shape[1::-1])[:, None]
    for axis in (0, 1):
        if orientation >> axis & 1:
            pixels = np.flip(pixels, 1 - axis)
            affine[axis] = (0, 0, pixels.shape[1 - axis]) - affine[axis]
    return View(scene, pixels.swapaxes(0, 1), affine[::-1]) if orientation & 4 else View(scene, pixels, affine)


def _in_other_light(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    gain, contrast = np.exp(rng.normal(0, EXPOSURE_SPREAD, 2))
    tint = np.exp(rng.normal(0, TINT_SPREAD, 3))
    some = pixels[::8, ::8]
    if np.array_equal(some[..., 0], some[..., 2]):  # grey pictures stay grey
        tint[:] = 1
    levels = ((np.arange(256)[:, None] - some.mean()) * contrast + some.mean()) * gain * tint
    return np.asarray(cv2.LUT(pixels, levels.clip(0, 255).round().astype(np.uint8)[:, None]), np.uint8)
