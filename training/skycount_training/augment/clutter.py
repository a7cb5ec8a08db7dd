"""Real stones, bushes and foam, cut from empty tiles and pasted as things that are not animals.

A data set shows each kind of clutter on its own ground alone, so a network would take a pale stone on pasture for a
sheep. These put every kind on every ground.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from skycount_training.augment.cutouts import MARGIN_PX, cutout_picture
from skycount_training.datasets import Tile

MIN_AREA_PX, MAX_AREA_PX, MAX_SIDE_PX = 60, 2000, 80
MIN_SOLIDITY = 0.6
PALE_SHARE = 0.75  # most dark patches are shadows, which belong to something else
PER_TILE = 6


def cut_clutter(tiles: Sequence[Tile], most: int, rng: np.random.Generator) -> list[Tile]:
    """Compact patches that stand out from their ground: maximally stable regions (Matas et al. 2002)."""
    finder = cv2.MSER.create(delta=4, min_area=MIN_AREA_PX, max_area=MAX_AREA_PX)
    finder.setPass2Only(True)  # pale regions alone
    empty = [tile for tile in tiles if not len(tile.species)]
    pieces: list[Tile] = []
    for tile in (empty[index] for index in rng.permutation(len(empty))):
        grey = cv2.cvtColor(tile.picture, cv2.COLOR_BGR2GRAY)
        regions, _ = finder.detectRegions(grey if rng.random() < PALE_SHARE else 255 - grey)
        taken, cut = np.zeros(grey.shape, bool), 0
        for points in (np.asarray(regions[index]) for index in rng.permutation(len(regions))):
            x, y = points.T
            if cut < PER_TILE and not taken[y, x].any() and (picture := _cut(tile, points, rng)) is not None:
                taken[y, x], cut = True, cut + 1
                pieces.append(Tile("clutter", picture, tile.xyxy_px, tile.species, tile.group))
        if len(pieces) >= most:
            break
    return pieces[:most]


def _cut(tile: Tile, points: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    near, far = points.min(0) - MARGIN_PX, points.max(0) + 1 + MARGIN_PX
    if near.min() < 0 or (far > tile.picture.shape[1::-1]).any() or np.ptp(points, axis=0).max() > MAX_SIDE_PX:
        return None
    patch = tile.picture[near[1] : far[1], near[0] : far[0]]
    hull = cv2.fillConvexPoly(np.zeros(patch.shape[:2], np.uint8), cv2.convexHull(points - near), 1)
    if len(points) < MIN_SOLIDITY * hull.sum():
        return None
    rim = np.ones((rng.choice([3, 5]),) * 2, np.uint8)  # a region ends inside its object's shaded edge
    return cutout_picture(patch, cv2.dilate(hull, rim), rng.uniform(-4, 4, 2) * (rng.random() < 0.6))
