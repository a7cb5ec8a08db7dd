"""Training crops: one tile or a mosaic of four, with animals and distractors pasted on, under other light."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skycount_core.tiling import PADDING_GREY, round_up
from skycount_training.augment.bank import Bank, random_turn
from skycount_training.augment.clutter import cut_clutter
from skycount_training.augment.colour import blur_and_noise, jitter_colour
from skycount_training.augment.cutouts import cut_animals
from skycount_training.augment.distractors import make_distractors
from skycount_training.augment.rng import TensorRng
from skycount_training.datasets import TILE_PX, Tile
from skycount_training.losses.boxes import areas, centres, intersection, sizes
from skycount_training.losses.labels import Labels

ZOOM_RANGE, PASTE_ZOOM_RANGE = 1.55, 1.6
MIN_VISIBLE_SHARE, MIN_BOX_PX = 0.35, 3.0
PASTES_PER_TILE, DISTRACTOR_SHARE = 16, 0.6
VEILED_SHARE, LEAST_OPACITY = 0.15, 0.4  # of the cutouts, which are seen as if under water or through grass
ROOM_SHARE = 0.8  # of a cutout's sides must lie on free ground; the rest is margin and shadow
SHADOWS_PX = ((2, 1), (-1, 2), (-3, -2), (1, -1), (0, 3), (-2, 0))
CUTOUTS_PER_SPECIES, DISTRACTORS = 2500, 5000  # as many generated distractors as real ones
CLEAR_PX = 50  # an animal of this length shows all of its form
TRIAL_PX = 96


class Scene(NamedTuple):
    pictures: Tensor  # (n, 3, side, side) from 0 to 255, BGR
    xyxy_px: Tensor  # (n, most, 4); unused rows are empty
    species: Tensor  # (n, most)


def balanced_weights(tiles: Sequence[Tile]) -> np.ndarray:
    """Draw each species, and empty ground, by the square root of its number of tiles."""
    kinds = np.array([tile.species[0] + 1 if len(tile.species) else 0 for tile in tiles])
    return np.bincount(kinds)[kinds] ** -0.5


def cutout_weights(animals: Sequence[Tile]) -> np.ndarray:
    """Within a species the larger are drawn more often. A small one, without its surroundings, looks like a stone."""
    species = np.concatenate([animal.species for animal in animals])
    clarity = np.minimum([np.ptp(one.xyxy_px.reshape(2, 2), axis=0).max() for one in animals], CLEAR_PX) ** 2
    usual = np.bincount(species, clarity) / np.bincount(species).clip(1)
    return balanced_weights(animals) * clarity / usual[species]


class Crops:
    """Makes batches of square crops in which the tiles appear at about `zoom` times their own size."""

    def __init__(
        self, tiles: Sequence[Tile], zoom: float, paste_share: float, rng: TensorRng, vary_looks: bool = False
    ) -> None:
        self.rng, self.paste_share = rng, paste_share
        # Bilinear sampling aliases when it shrinks a lot, so a small zoom is drawn large and averaged down.
        self.oversample = max(1, round(1 / zoom))
        self.zoom = zoom * self.oversample
        self.ground = Bank(tiles, balanced_weights(tiles), rng.device)
        if paste_share:
            numpy_rng = np.random.default_rng(0)
            animals = cut_animals(tiles, CUTOUTS_PER_SPECIES, numpy_rng, vary_looks)
            each = min(DISTRACTORS, 2 * len(tiles))
            distractors = make_distractors(tiles, each, numpy_rng, vary_looks) + cut_clutter(tiles, each, numpy_rng)
            weights = cutout_weights(animals) if animals else np.zeros(0)
            shares = [
                *(weights / weights.sum() * (1 - DISTRACTOR_SHARE)),
                *[DISTRACTOR_SHARE / len(distractors)] * len(distractors),
            ]
            self.cutouts = Bank(animals + distractors, np.array(shares), rng.device)

    def batches(self, batches: int, crops: int, side_px: int) -> list[tuple[Tensor, Labels]]:
        count = batches * crops
        scene = self._mosaic(count, side_px * self.oversample)
        if pasted := round(count * self.paste_share):
            scene = self._paste(scene, pasted)
        pictures = blur_and_noise(
            functional.avg_pool2d(jitter_colour(scene.pictures, self.rng), self.oversample), self.rng
        )
        made = []
        for dealt in (slice(first, None, batches) for first in range(batches)):
            xyxy, species = scene.xyxy_px[dealt], scene.species[dealt]
            crop, row = torch.nonzero(sizes(xyxy).amin(-1) >= MIN_BOX_PX, as_tuple=True)
            made.append((pictures[dealt], Labels(crop, xyxy[crop, row] / self.oversample, species[crop, row])))
        return made

    def distractor_trials(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """Each of these cutouts alone on some ground, and whether that ground has no animals."""
        side = round_up(TRIAL_PX * self.zoom / self.oversample) * self.oversample
        scene = self._mosaic(2 * len(index), side)
        empty, order = (areas(scene.xyxy_px).amax(1) == 0).int().topk(len(index))
        placement = random_turn(self.rng, self.zoom * self.rng.log_uniform(PASTE_ZOOM_RANGE, len(index), 1))
        placement = placement._replace(centre_px=placement.centre_px + side / 2)
        colour, alpha = self.cutouts.draw(index, placement, side).split([3, 1], 1)
        return functional.avg_pool2d(torch.lerp(scene.pictures[order], colour, alpha / 255), self.oversample), empty > 0

    def _mosaic(self, count: int, side: int) -> Scene:
        """Four tiles meet at their own corners, so a seam cuts only the animals that the labellers saw cut.

        Data sets differ on whether half an animal gets a label, and a seam of our own making would contradict some.
        """
        rng, bank = self.rng, self.ground
        tiles_covered = (side / self.zoom / TILE_PX) ** 2
        mosaic = rng.bernoulli(tiles_covered, count, 1)
        split = torch.where(mosaic, rng.uniform(0.25, 0.75, count, 2) * side, side).round()
        x, y = (torch.stack([split * 0, split, split * 0 + side], -1)).unbind(1)
        pictures = torch.full((count, 3, side, side), float(PADDING_GREY), device=rng.device)
        boxes, species = [], []
        for column, row in np.ndindex(2, 2):
            quarter = torch.stack([x[:, column], y[:, row], x[:, column + 1], y[:, row + 1]], -1)
            index = rng.choice(bank.weights, count)
            placement = random_turn(
                rng, self.zoom * rng.log_uniform(ZOOM_RANGE, count, 1) ** rng.uniform(0.3, 1, count, 1)
            )
            size = bank.sizes_px(index, placement)
            play = (size - sizes(quarter)).abs() / 2 + 6
            anywhere = centres(quarter) + play * rng.uniform(-1, 1, count, 2)
            centre = torch.where(mosaic, split + size * size.new_tensor([column - 0.5, row - 0.5]), anywhere)
            placement = placement._replace(centre_px=centre)
            shown = intersection(quarter, torch.cat([centre - size / 2, centre + size / 2], -1))
            pictures = torch.where(_inside(shown, side), bank.draw(index, placement, side), pictures)
            boxes.append(_visible(bank.boxes(index, placement), shown[:, None]))
            species.append(bank.species[index])
        return Scene(pictures, torch.cat(boxes, 1), torch.cat(species, 1))

    def _paste(self, scene: Scene, count: int) -> Scene:
        """Lay cutouts, with their shadows, on the free ground of the first `count` crops."""
        rng, side, bank = self.rng, scene.pictures.shape[-1], self.cutouts
        pictures, xyxy, species = (part[:count] for part in scene)
        taken, light = xyxy, pictures.mean((2, 3), keepdim=True)
        shadow_depth = rng.uniform(0, 0.7, count, 1, 1, 1)
        pastes = math.ceil(PASTES_PER_TILE * min(1, (side / self.zoom / TILE_PX) ** 2))
        for shadow_px in islice(cycle(SHADOWS_PX), pastes):
            index = rng.choice(bank.weights, count)
            centre = rng.uniform(0.06 * side, 0.94 * side, count, 2)
            placement = random_turn(rng, self.zoom * rng.log_uniform(PASTE_ZOOM_RANGE, count, 1))._replace(
                centre_px=centre
            )
            box = bank.boxes(index, placement)
            reach = ROOM_SHARE * bank.sizes_px(index, placement)[:, None] / 2
            room = torch.cat([centre[:, None] - reach, centre[:, None] + reach], -1)
            free = (areas(intersection(room, taken)).amax(1) == 0) & rng.bernoulli(0.9, count)
            colour, alpha = bank.draw(index, placement, side).split([3, 1], 1)
            shadow = alpha.roll(shadow_px, (2, 3))
            veil = torch.where(rng.bernoulli(VEILED_SHARE, count), rng.uniform(LEAST_OPACITY, 0.8, count), 1)
            opacity = (free * veil).view(-1, 1, 1, 1) / 255
            # Part of the ground's own light falls on the cutout, and a pelt may be darker or paler than the original.
            gain = (light / 128).clamp(0.3, 2) ** rng.uniform(0, 0.5, count, 1, 1, 1) * rng.log_uniform(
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
