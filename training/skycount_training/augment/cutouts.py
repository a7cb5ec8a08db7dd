"""Animals cut from their tiles. Pasted on other ground, they break the tie between a species and its habitat.

A cutout is a Tile whose picture is BGRA.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np

from skycount_core.detections import iou
from skycount_training.augment.coats import in_another_coat
from skycount_training.datasets import Tile

MARGIN_PX = 6
MIN_SIDE_PX, MAX_SIDE_PX = 8, 100
MIN_CUT_SHARE = 0.15
MIN_OTHER_COAT_PX = 36  # a shorter body shows so little form that in grey it would be a stone
SHADOW_DEPTH, SHADOW_BGR = 0.85, (22, 14, 10)
SHADOWED_SHARE = 0.35


def cut_animals(
    tiles: Sequence[Tile], per_species: int, rng: np.random.Generator, other_coats: bool = False
) -> list[Tile]:
    """Try GrabCut on animals that lie whole and alone, taking a few from each tile so that big flocks do not rule."""
    chosen: dict[int, list[tuple[Tile, int]]] = {}
    for tile in (tiles[index] for index in rng.permutation(len(tiles))):
        for box in rng.permutation(_whole_and_alone(tile))[:2]:
            chosen.setdefault(tile.species[box], []).append((tile, box))
    cutouts = []
    with ThreadPoolExecutor() as pool:
        for jobs in chosen.values():
            tried = list(pool.map(lambda job: _cut(*job), jobs[:per_species]))
            # Where GrabCut nearly always fails, as on grey and white gulls, its few results are not whole animals.
            if len(bodies := [body for body in tried if body]) >= MIN_CUT_SHARE * len(tried):
                cutouts += [_cutout(patch, mask, rng) for patch, mask in bodies]
                cutouts += _in_other_coats(bodies, rng) if other_coats else []
    return cutouts


def _in_other_coats(bodies: Sequence[tuple[Tile, np.ndarray]], rng: np.random.Generator) -> list[Tile]:
    return [
        _cutout(replace(patch, picture=in_another_coat(patch.picture, mask, rng)), mask, rng)
        for patch, mask in bodies
        if max(mask.shape) >= MIN_OTHER_COAT_PX + 2 * MARGIN_PX
    ]


def _cutout(patch: Tile, mask: np.ndarray, rng: np.random.Generator) -> Tile:
    shadow_px = rng.uniform(-4, 4, 2) * (rng.random() < SHADOWED_SHARE)
    return replace(patch, picture=cutout_picture(patch.picture, mask, shadow_px))


def _whole_and_alone(tile: Tile) -> np.ndarray:
    padded = tile.xyxy_px + MARGIN_PX * np.array([-1, -1, 1, 1])
    size = tile.xyxy_px[:, 2:] - tile.xyxy_px[:, :2]
    whole = (padded[:, :2] >= 0).all(1) & (padded[:, 2:] <= tile.picture.shape[1::-1]).all(1)
    alone = (iou(tile.xyxy_px, tile.xyxy_px) > 0).sum(1) == 1
    return np.flatnonzero(whole & alone & (size.min(1) >= MIN_SIDE_PX) & (size.max(1) <= MAX_SIDE_PX))


def _cut(tile: Tile, box: int) -> tuple[Tile, np.ndarray] | None:
    """The patch round an animal, and the mask of its body."""
    x1, y1, x2, y2 = tile.xyxy_px[box].round().astype(int).tolist()
    width, height = x2 - x1, y2 - y1
    patch = np.ascontiguousarray(tile.picture[y1 - MARGIN_PX : y2 + MARGIN_PX, x1 - MARGIN_PX : x2 + MARGIN_PX])
    state, rect = np.zeros(patch.shape[:2], np.uint8), (MARGIN_PX, MARGIN_PX, width, height)
    cv2.setRNGSeed(0)
    cv2.grabCut(patch, state, rect, np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_RECT)
    mask = state & 1
    if not mask.any():
        return None
    hull = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(cv2.findNonZero(mask)), 1)
    _, _, found_width, found_height = cv2.boundingRect(mask)
    # A body fills most of its hull and spans its box; a shadow or half a body does not.
    spans = found_width > 0.7 * width and found_height > 0.7 * height
    if not (spans and mask.sum() > 0.75 * hull.sum() and 0.25 < hull.sum() / (width * height) < 0.85):
        return None
    xyxy = (tile.xyxy_px[box] - np.tile([x1 - MARGIN_PX, y1 - MARGIN_PX], 2)).astype(np.float32)
    body = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))) * hull
    return Tile(tile.name, patch, xyxy[None], tile.species[box, None], tile.group), body


def cutout_picture(picture: np.ndarray, mask: np.ndarray, shadow_px: np.ndarray) -> np.ndarray:
    """BGRA, with the shadow that a body on the ground casts, `shadow_px` (x, y) long. The picture has room for it."""
    body = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.8) ** 2  # squared, to keep off the old ground's rim
    shadow = np.zeros_like(body)
    for share in np.linspace(0, 1, math.ceil(np.hypot(*shadow_px)) + 1)[1:]:
        shift = np.column_stack([np.eye(2), share * shadow_px])
        shadow = np.maximum(shadow, SHADOW_DEPTH * cv2.warpAffine(body, shift, body.shape[::-1]))
    alpha = body + (1 - body) * shadow
    colour = SHADOW_BGR + (picture - np.array(SHADOW_BGR)) * (body / alpha.clip(1e-3))[..., None]
    return np.dstack([colour, 255 * alpha]).astype(np.uint8)
