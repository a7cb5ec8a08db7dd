"""Generated boulders, logs and objects, pasted as things that are not animals.

They have the same seams as pasted animals, so a seam says nothing, and they show that an object with a shadow on open
ground need not be alive. Their grain is borrowed from real ground, so that it does not give them away either.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from skycount_training.augment.cutouts import cutout_picture
from skycount_training.augment.objects import make_object
from skycount_training.augment.textures import noise
from skycount_training.datasets import Tile

SIDE_PX = 96
OBJECT_SHARE, LOG_SHARE = 0.3, 0.12
_Y, _X = (np.mgrid[:SIDE_PX, :SIDE_PX] - SIDE_PX / 2).astype(np.float32)


def make_distractors(tiles: Sequence[Tile], count: int, rng: np.random.Generator, objects: bool = False) -> list[Tile]:
    grounds = [tile for tile in tiles if not len(tile.species) and min(tile.picture.shape[:2]) >= SIDE_PX]
    no_boxes = np.zeros((0, 4), np.float32), np.zeros(0, np.int64)
    are_objects = rng.random(count) < OBJECT_SHARE * objects
    pictures = (make_object(rng) if is_object else _distractor(grounds, rng) for is_object in are_objects)
    return [Tile("distractor", _trimmed(picture), *no_boxes, "distractor") for picture in pictures]


def _trimmed(picture: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(picture[..., 3].copy())
    return picture[y : y + height, x : x + width]


def _distractor(grounds: Sequence[Tile], rng: np.random.Generator) -> np.ndarray:
    turn, sun = rng.uniform(0, 2 * np.pi, 2)
    along, across = _X * np.cos(turn) + _Y * np.sin(turn), _Y * np.cos(turn) - _X * np.sin(turn)
    height_px = (_log if rng.random() < LOG_SHARE else _boulder)(along, across, rng)
    mask = height_px > 0
    rows, columns = np.gradient(cv2.GaussianBlur(height_px.clip(0), (0, 0), rng.uniform(0.4, 1.0)))
    low_sun = rng.uniform(0.3, 1.3)  # the tangent of its angle from the zenith
    direct = ((1 + low_sun * (columns * np.cos(sun) + rows * np.sin(sun))) / np.sqrt(1 + rows**2 + columns**2)).clip(0)
    sunny = rng.random() < 0.75
    sky = rng.uniform(0.15, 0.5) if sunny else rng.uniform(0.6, 0.9)
    light = sky * np.array([1.15, 1, 0.95]) + (1 - sky) * direct[..., None]
    tint = np.array([rng.normal(-0.02, 0.06), 0, rng.normal(0.03, 0.04)])
    picture = rng.uniform(100, 300) * (1 + tint) * light * _grain(grounds, rng)[..., None]
    shadow_px = sunny * min(0.6 * low_sun * height_px.max(), 14) * np.array([np.cos(sun), np.sin(sun)])
    return cutout_picture(picture.clip(0, 255), mask, shadow_px)


def _boulder(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Heights: steep sides round a top of a few tilted facets. Few sides make a block, and many a cobble."""
    radius_px, sides = np.exp(rng.uniform(np.log(5), np.log(24))), rng.integers(4, 11)
    across = across / rng.uniform(0.5, 1)
    faces = []
    for angle in (np.arange(sides) + rng.uniform(-0.3, 0.3, sides)) * 2 * np.pi / sides:
        inside_px = radius_px * rng.uniform(0.75, 1.1) - along * np.cos(angle) - across * np.sin(angle)
        faces.append(inside_px * rng.uniform(1, 4))
    for tilt_along, tilt_across in rng.normal(0, 0.35, (rng.integers(1, 5), 2)):
        faces.append(radius_px * rng.uniform(0.6, 0.9) + tilt_along * along + tilt_across * across)
    return (
        np.min(faces, 0)
        + noise(SIDE_PX, radius_px * 0.6, rng) * radius_px * rng.uniform(0.02, 0.14)
        + 0.3 * noise(SIDE_PX, 3, rng)
    )


def _log(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    half_length_px, radius_px = rng.uniform(14, 40), rng.uniform(2, 6)
    radius_px = radius_px * (1 + rng.uniform(0, 0.5) * along / half_length_px) + 0.4 * noise(SIDE_PX, 8, rng)
    return np.sqrt((radius_px**2 - across**2).clip(0)) * (np.abs(along) < half_length_px)


def _grain(grounds: Sequence[Tile], rng: np.random.Generator) -> np.ndarray:
    """Shades about 1."""
    detail = noise(SIDE_PX, 4, rng) + noise(SIDE_PX, 1.5, rng)
    if grounds:
        ground = grounds[int(rng.integers(len(grounds)))].picture
        top, left = rng.integers(np.array(ground.shape[:2]) - SIDE_PX + 1)
        grey = ground[top : top + SIDE_PX, left : left + SIDE_PX].mean(2)
        detail = grey - cv2.GaussianBlur(grey, (0, 0), 5)
    return 1 + (detail / (detail.std() + 1e-3)).clip(-2.5, 2.5) * rng.uniform(0.02, 0.18)
