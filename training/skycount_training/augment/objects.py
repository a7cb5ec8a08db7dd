"""Generated things that people leave about, such as tents, tarpaulins, buoys and machines: a few painted parts each.

Wild ground shows hardly any, so a network would take whatever is bright and compact on grass for an animal.
"""

import cv2
import numpy as np

from skycount_training.augment.cutouts import cutout_picture
from skycount_training.augment.textures import noise

SIDE_PX = 96
MAX_PARTS, MAX_MARKINGS = 4, 4
RADIUS_RANGE_PX = (8, 26)


def make_object(rng: np.random.Generator) -> np.ndarray:
    """BGRA."""
    picture, mask = np.zeros((SIDE_PX, SIDE_PX, 3), np.float32), np.zeros((SIDE_PX, SIDE_PX), bool)
    radius_px = np.exp(rng.uniform(*np.log(RADIUS_RANGE_PX)))
    paints, sun, crumpling = [_paint(rng) for _ in range(2)], rng.normal(0, 1, 2), rng.uniform(0, 0.3) * radius_px
    for number in range(rng.integers(1, MAX_PARTS + 1)):
        offset_px = rng.uniform(-1, 1, 2) * min(1.2 * radius_px, 16) * (number > 0)
        part = _shape(offset_px, radius_px * (rng.uniform(0.3, 0.9) if number else 1), rng)
        rows, columns = np.gradient(cv2.GaussianBlur(part.astype(np.float32), (0, 0), radius_px / 4) * radius_px / 4)
        lit = 1 + sun[0] * columns + sun[1] * rows + noise(SIDE_PX, rng.uniform(3, 20), rng) * rng.uniform(0, 0.1)
        picture[part], mask[part] = (paints[rng.random() < 0.35] * lit.clip(0.2)[..., None])[part], True
    for _ in range(rng.integers(MAX_MARKINGS + 1)):
        marking = _shape(rng.normal(0, 0.5 * radius_px, 2), radius_px * rng.uniform(0.15, 0.8), rng, thinnest=0.08)
        picture[marking] = _paint(rng) if rng.random() < 0.6 else picture[marking] * rng.uniform(0.6, 1.1)
    picture = np.where(mask[..., None], picture, picture[mask].mean(0))
    bent = _crumpled(np.dstack([picture, mask]), radius_px, crumpling, rng)
    picture = cv2.GaussianBlur(bent[..., :3], (0, 0), rng.uniform(0.4, 0.9)).clip(0, 255)
    return cutout_picture(picture, bent[..., 3] > 0.5, rng.uniform(-10, 10, 2) * (rng.random() < 0.7))


def _crumpled(picture: np.ndarray, radius_px: float, shift_px: float, rng: np.random.Generator) -> np.ndarray:
    """A network tells ruled edges from animals at once, and would learn nothing from them."""
    shifts = [noise(SIDE_PX, radius_px, rng) * shift_px + noise(SIDE_PX, 4, rng) * 0.6 for _ in range(2)]
    y, x = (np.mgrid[:SIDE_PX, :SIDE_PX] + shifts).astype(np.float32)
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _paint(rng: np.random.Generator) -> np.ndarray:
    """Whitish, blackish or of any colour."""
    low, high, colourfulness = ((200, 280, 0.04), (15, 70, 0.15), (80, 220, 0.3))[rng.choice(3, p=(0.6, 0.25, 0.15))]
    return rng.uniform(low, high) * np.exp(rng.normal(0, colourfulness, 3))


def _shape(offset_px: np.ndarray, radius_px: float, rng: np.random.Generator, thinnest: float = 0.3) -> np.ndarray:
    """A regular polygon or a circle. Only those with few corners are drawn out, since a long oval is a body."""
    corners = rng.choice([3, 4, 4, 4, 5, 6, 8, 24])
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    outline = np.cos(angles) + 1j * np.sin(angles) * rng.uniform(thinnest if corners <= 4 else 0.8, 1)
    outline = outline * radius_px * np.exp(2j * np.pi * rng.random())
    points_px = np.column_stack([outline.real, outline.imag]) + offset_px + SIDE_PX / 2
    return cv2.fillConvexPoly(np.zeros((SIDE_PX, SIDE_PX), np.uint8), points_px.round().astype(np.int32), 1) > 0
