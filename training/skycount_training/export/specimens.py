"""How a detector's trunk describes things. A model file keeps this for some of its training animals, as specimens.

With them `learn` knows what it must not unlearn, though the training pictures are far away.
"""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from skycount_core.pictures import Pixels, resize
from skycount_core.tiling import PADDING_GREY
from skycount_training.blocks.look_alikes import stacked
from skycount_training.datasets import Tile
from skycount_training.models import Network
from skycount_training.networks import normalise
from skycount_training.train.forward import mixed_precision

SPECIMENS = 1500
SURROUNDINGS_PX = 96
TURNS = 8
VIEWS = 2 * TURNS  # each turn also mirrored
BATCH = 32


def specimens(network: Network, tiles: Sequence[Tile], zoom: float) -> Tensor:
    """(n, channels): as many of each species, and few from any one flock."""
    rng, pictures = np.random.default_rng(0), []
    owners = np.repeat(np.arange(len(tiles)), [len(tile.species) for tile in tiles])
    species, boxes = np.concatenate([t.species for t in tiles]), np.concatenate([t.xyxy_px for t in tiles])
    order = np.argsort(rng.random(len(owners)) * np.bincount(owners)[owners])
    kinds = np.unique(species)
    for box in np.concatenate([order[species[order] == kind][: SPECIMENS // len(kinds)] for kind in kinds]):
        pictures.append(surroundings(resize(tiles[int(owners[box])].picture, zoom), boxes[box] * zoom))
    return trunk_features(network, pictures, views_each=1)


def surroundings(picture: Pixels, xyxy_px: ArrayLike) -> Pixels:
    """A square with the box in its middle."""
    shift = np.column_stack([np.eye(2), (SURROUNDINGS_PX / 2 - np.reshape(xyxy_px, (2, 2)).mean(0)).round()])
    return cast(Pixels, cv2.warpAffine(picture, shift, (SURROUNDINGS_PX,) * 2, borderValue=(PADDING_GREY,) * 3))


@torch.no_grad()
def trunk_features(network: Network, pictures: Sequence[Pixels], views_each: int = VIEWS) -> Tensor:
    """(pictures * views, channels): of the cell that holds the middle of each of these surroundings."""
    device, stride_px, rows = next(network.parameters()).device, network.spec.strides[0], []
    count = len(pictures) * views_each
    spots_px = SURROUNDINGS_PX / 2 + np.random.default_rng(0).uniform(-stride_px, stride_px, (count, 2))
    for batch in np.split(np.arange(count), range(BATCH, count, BATCH)):
        views = np.stack([_view(pictures[n // views_each], n % VIEWS, spots_px[n]) for n in batch])
        with mixed_precision(device):
            maps = network.backbone.trunk(normalise(torch.from_numpy(views).to(device).permute(0, 3, 1, 2).float()))
        column, row = (spots_px[batch] // stride_px).astype(int).T
        rows.append(stacked(maps)[np.arange(len(batch)), row, column].float().cpu())
    return torch.cat(rows)


def _view(picture: Pixels, number: int, spot_px: np.ndarray) -> Pixels:
    """Turned, perhaps mirrored, and with its middle moved to `spot_px`."""
    middle_px = (SURROUNDINGS_PX - 1) / 2
    warp = cv2.getRotationMatrix2D((middle_px, middle_px), 360 * number / TURNS, 1)
    warp[:, 2] += spot_px - SURROUNDINGS_PX / 2
    source = picture if number < TURNS else cv2.flip(picture, 1)
    return cast(
        Pixels, cv2.warpAffine(source, warp, picture.shape[:2], flags=cv2.INTER_CUBIC, borderValue=(PADDING_GREY,) * 3)
    )
