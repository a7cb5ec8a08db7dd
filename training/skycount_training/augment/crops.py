"""Training crops: one tile or a mosaic of four, with animals and decoys pasted on, under other light."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skycount_core.tiling import PADDING_GREY, round_up
from skycount_training.augment.bank import Bank, Dice, random_turn
from skycount_training.augment.colour import relight, rephotograph
from skycount_training.augment.cutouts import cut_animals
from skycount_training.augment.decoys import make_decoys
from skycount_training.augment.lumps import cut_lumps
from skycount_training.datasets import TILE_PX, Tile
from skycount_training.losses.boxes import areas, centres, intersection, sizes
from skycount_training.losses.labels import Labels

ZOOM_RANGE, PASTE_ZOOM_RANGE = 1.55, 1.35
MIN_VISIBLE_SHARE, MIN_BOX_PX = 0.35, 3.0
PASTES_PER_TILE, DECOY_SHARE = 9, 0.6
SHADOWS_PX = ((2, 1), (-1, 2), (-3, -2), (1, -1), (0, 3), (-2, 0))
CUTOUTS_PER_SPECIES, DECOYS = 2500, 5000  # as many generated decoys as real ones
TRIAL_PX = 96


class Scene(NamedTuple):
    pictures: Tensor  # (n, 3, side, side) from 0 to 255, BGR
    xyxy_px: Tensor  # (n, most, 4); unused rows are empty
    species: Tensor  # (n, most)


def balanced_weights(tiles: Sequence[Tile]) -> np.ndarray:
    """Draw each species, and empty ground, by the square root of its number of tiles."""
    kinds = np.array([tile.species[0] + 1 if len(tile.species) else 0 for tile in tiles])
    return np.bincount(kinds)[kinds] ** -0.5


class Crops:
    """Makes batches of square crops in which the tiles appear at about `zoom` times their own size."""

    def __init__(self, tiles: Sequence[Tile], zoom: float, paste_share: float, dice: Dice) -> None:
        self.dice, self.paste_share = dice, paste_share
        # Bilinear sampling aliases when it shrinks a lot, so a small zoom is drawn large and averaged down.
        self.oversample = max(1, round(1 / zoom))
        self.zoom = zoom * self.oversample
        self.ground = Bank(tiles, balanced_weights(tiles), dice.device)
        if paste_share:
            rng = np.random.default_rng(0)
            animals = cut_animals(tiles, CUTOUTS_PER_SPECIES, rng)
            each = min(DECOYS, 2 * len(tiles))
            decoys = make_decoys(tiles, each, rng) + cut_lumps(tiles, each, rng)
            weights = balanced_weights(animals) if animals else np.zeros(0)
            shares = [*(weights / weights.sum() * (1 - DECOY_SHARE)), *[DECOY_SHARE / len(decoys)] * len(decoys)]
            self.cutouts = Bank(animals + decoys, np.array(shares), dice.device)

    def batches(self, batches: int, crops: int, side_px: int) -> list[tuple[Tensor, Labels]]:
        count = batches * crops
        scene = self._mosaic(count, side_px * self.oversample)
        if pasted := round(count * self.paste_share):
            scene = self._paste(scene, pasted)
        pictures = rephotograph(functional.avg_pool2d(relight(scene.pictures, self.dice), self.oversample), self.dice)
        made = []
        for dealt in (slice(first, None, batches) for first in range(batches)):
            xyxy, species = scene.xyxy_px[dealt], scene.species[dealt]
            crop, row = torch.nonzero(sizes(xyxy).amin(-1) >= MIN_BOX_PX, as_tuple=True)
            made.append((pictures[dealt], Labels(crop, xyxy[crop, row] / self.oversample, species[crop, row])))
        return made

    def decoy_trials(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """Each of these cutouts alone on some ground, and whether that ground has no animals."""
        side = round_up(TRIAL_PX * self.zoom / self.oversample) * self.oversample
        scene = self._mosaic(2 * len(index), side)
        empty, order = (areas(scene.xyxy_px).amax(1) == 0).int().topk(len(index))
        placement = random_turn(self.dice, self.zoom * self.dice.factor(PASTE_ZOOM_RANGE, len(index), 1))
        placement = placement._replace(centre_px=placement.centre_px + side / 2)
        colour, alpha = self.cutouts.draw(index, placement, side).split([3, 1], 1)
        return functional.avg_pool2d(torch.lerp(scene.pictures[order], colour, alpha / 255), self.oversample), empty > 0

    def _mosaic(self, count: int, side: int) -> Scene:
        """Four tiles meet at their own corners, so a seam cuts only the animals that the labellers saw cut.

        Data sets differ on whether half an animal gets a label, and a seam of our own making would contradict some.
        """
        dice, bank = self.dice, self.ground
        tiles_covered = (side / self.zoom / TILE_PX) ** 2
        mosaic = dice.chance(tiles_covered, count, 1)
        split = torch.where(mosaic, dice.uniform(0.25, 0.75, count, 2) * side, side).round()
        x, y = (torch.stack([split * 0, split, split * 0 + side], -1)).unbind(1)
        pictures = torch.full((count, 3, side, side), float(PADDING_GREY), device=dice.device)
        boxes, species = [], []
        for column, row in np.ndindex(2, 2):
            quarter = torch.stack([x[:, column], y[:, row], x[:, column + 1], y[:, row + 1]], -1)
            index = dice.pick(bank.weights, count)
            placement = random_turn(
                dice, self.zoom * dice.factor(ZOOM_RANGE, count, 1) ** dice.uniform(0.3, 1, count, 1)
            )
            size = placement.turned(bank.wh_px[index]) * placement.stretch.abs()
            play = (size - sizes(quarter)).abs() / 2 + 6
            anywhere = centres(quarter) + play * dice.uniform(-1, 1, count, 2)
            centre = torch.where(mosaic, split + size * size.new_tensor([column - 0.5, row - 0.5]), anywhere)
            placement = placement._replace(centre_px=centre)
            shown = intersection(quarter, torch.cat([centre - size / 2, centre + size / 2], -1))
            pictures = torch.where(_inside(shown, side), bank.draw(index, placement, side), pictures)
            boxes.append(_visible(bank.boxes(index, placement), shown[:, None]))
            species.append(bank.species[index])
        return Scene(pictures, torch.cat(boxes, 1), torch.cat(species, 1))

    def _paste(self, scene: Scene, count: int) -> Scene:
        """Lay cutouts, with their shadows, on the free ground of the first `count` crops."""
        dice, side, bank = self.dice, scene.pictures.shape[-1], self.cutouts
        pictures, xyxy, species = (part[:count] for part in scene)
        taken, light = xyxy, pictures.mean((2, 3), keepdim=True)
        shadow_depth = dice.uniform(0, 0.7, count, 1, 1, 1)
        pastes = math.ceil(PASTES_PER_TILE * min(1, (side / self.zoom / TILE_PX) ** 2))
        for shadow_px in islice(cycle(SHADOWS_PX), pastes):
            index = dice.pick(bank.weights, count)
            centre = dice.uniform(0.06 * side, 0.94 * side, count, 2)
            placement = random_turn(dice, self.zoom * dice.factor(PASTE_ZOOM_RANGE, count, 1))._replace(
                centre_px=centre
            )
            box = bank.boxes(index, placement)
            reach = sizes(box).clamp(min=36 * self.zoom) / 2
            room = torch.cat([centre[:, None] - reach, centre[:, None] + reach], -1)
            free = (areas(intersection(room, taken)).amax(1) == 0) & dice.chance(0.9, count)
            colour, alpha = bank.draw(index, placement, side).split([3, 1], 1)
            shadow = alpha.roll(shadow_px, (2, 3))
            opacity = free.view(-1, 1, 1, 1) / 255
            # Part of the ground's own light falls on the cutout, and a pelt may be darker or paler than the original.
            gain = (light / 128).clamp(0.3, 2) ** dice.uniform(0, 0.5, count, 1, 1, 1) * dice.factor(
                1.6, count, 1, 1, 1
            )
            pictures = pictures * (1 - shadow * (opacity * shadow_depth))
            pictures = torch.lerp(pictures, (colour * gain).clamp(max=255), alpha * opacity)
            taken = torch.cat([taken, room * free[:, None, None]], 1)
            xyxy = torch.cat([xyxy, box.clamp(0, side) * free[:, None, None]], 1)
            species = torch.cat([species, bank.species[index]], 1)
        return Scene(
            torch.cat([pictures, scene.pictures[count:]]),
            torch.cat([xyxy, functional.pad(scene.xyxy_px[count:], (0, 0, 0, pastes))]),
            torch.cat([species, functional.pad(scene.species[count:], (0, pastes))]),
        )


def _inside(xyxy_px: Tensor, side_px: int) -> Tensor:
    """(n, 1, side, side): the pixels that each rectangle covers whole."""
    starts = torch.arange(side_px, device=xyxy_px.device)
    x, y = ((starts >= xyxy_px[:, :2, None] - 1e-3) & (starts + 1 <= xyxy_px[:, 2:, None] + 1e-3)).unbind(1)
    return (y[:, :, None] & x[:, None, :])[:, None]


def _visible(xyxy_px: Tensor, shown_px: Tensor) -> Tensor:
    """Clip boxes to what is shown, and empty those of which too little is left."""
    clipped = intersection(xyxy_px, shown_px)
    return clipped * (areas(clipped) > MIN_VISIBLE_SHARE * areas(xyxy_px))[..., None]
