"""Pictures and their boxes, held on the training device, and the one warp that draws them into crops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skycount_training.augment.rng import TensorRng
from skycount_training.datasets import Tile


class Placement(NamedTuple):
    """How each picture lands in its crop. Only quarter turns and flips are used, since they keep boxes tight."""

    swap: Tensor  # (n, 1) whether x and y change places first
    stretch: Tensor  # (n, 2) signed crop pixels per picture pixel
    centre_px: Tensor  # (n, 2) where the picture's centre lands

    def turned(self, xy: Tensor) -> Tensor:
        swap = self.swap.view(-1, *[1] * (xy.ndim - 1))
        return torch.where(swap, xy.flip(-1), xy)


def random_turn(rng: TensorRng, zoom: Tensor) -> Placement:
    """Any of the eight orientations, slightly squashed, at each `zoom` (n, 1); not yet moved from the origin."""
    count = len(zoom)
    stretch = zoom * rng.log_uniform(1.1, count, 2) * (rng.bernoulli(0.5, count, 2) * 2 - 1)
    return Placement(rng.bernoulli(0.5, count, 1), stretch, torch.zeros_like(stretch))


class Bank:
    """Tiles padded to one square. Padding boxes are empty."""

    def __init__(self, tiles: Sequence[Tile], weights: np.ndarray, device: torch.device) -> None:
        side = max(max(tile.picture.shape[:2]) for tile in tiles)
        most = max(1, *(len(tile.species) for tile in tiles))
        pixels = np.zeros((len(tiles), side, side, tiles[0].picture.shape[2]), np.uint8)
        xyxy, species = np.zeros((len(tiles), most, 4), np.float32), np.zeros((len(tiles), most), np.int64)
        for index, tile in enumerate(tiles):
            pixels[index, : tile.picture.shape[0], : tile.picture.shape[1]] = tile.picture
            xyxy[index, : len(tile.species)], species[index, : len(tile.species)] = tile.xyxy_px, tile.species
        self.pixels, self.xyxy_px, self.species = (torch.from_numpy(a).to(device) for a in (pixels, xyxy, species))
        self.wh_px = torch.tensor([tile.picture.shape[1::-1] for tile in tiles], dtype=torch.float32, device=device)
        self.weights = torch.tensor(weights, dtype=torch.float32, device=device)

    def draw(self, index: Tensor, placement: Placement, side_px: int) -> Tensor:
        """(n, channels, side, side) from 0 to 255; zero outside the picture."""
        pixel_centres = torch.arange(side_px, device=index.device)[:, None] + 0.5
        along = (pixel_centres - placement.centre_px[:, None]) / placement.stretch[:, None] * (2 / self.pixels.shape[1])
        # A pixel's source is the sum of a term for its column and one for its row, so only that sum is of full size.
        columns, rows = (placement.turned(along * axis) for axis in torch.eye(2, device=index.device))
        grid = (columns + self.wh_px[index, None] / self.pixels.shape[1] - 1)[:, None] + rows[:, :, None]
        return functional.grid_sample(self.pixels[index].permute(0, 3, 1, 2).float(), grid, align_corners=False)

    def sizes_px(self, index: Tensor, placement: Placement) -> Tensor:
        """(n, 2): each picture's width and height in the crop."""
        return placement.turned(self.wh_px[index]) * placement.stretch.abs()

    def boxes(self, index: Tensor, placement: Placement) -> Tensor:
        """(n, most, 4) in the crop's pixels."""
        corners = placement.turned(self.xyxy_px[index].unflatten(-1, (2, 2)) - self.wh_px[index, None, None] / 2)
        corners = corners * placement.stretch[:, None, None] + placement.centre_px[:, None, None]
        return torch.cat([corners.amin(2), corners.amax(2)], -1)
