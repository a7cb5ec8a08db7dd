"""Hard-negative mining: the empty tiles and distractors that raise alarms are drawn more often, and the others less."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from skycount_core.tiling import round_up
from skycount_training.augment.bank import Bank
from skycount_training.augment.crops import TRIAL_PX, Crops
from skycount_training.datasets import TILE_PX

EASY_SCORE = 0.03  # what fools the network is drawn up to about 30 times as often as what does not


def mine_negatives(crops: Crops, alarms: Callable[[Tensor], Tensor], batch: int) -> None:
    """`alarms` gives the highest score in each picture."""
    side_px = round_up(crops.ground.pixels.shape[1] * crops.zoom / crops.oversample)

    def of_tiles(index: Tensor) -> Tensor:
        pictures = crops.ground.pixels[index].permute(0, 3, 1, 2).float()
        return alarms(functional.interpolate(pictures, side_px, mode="area"))

    def of_distractors(index: Tensor) -> Tensor:
        pictures, alone = crops.distractor_trials(index)
        return alarms(pictures) * alone

    _reweigh(crops.ground, of_tiles, batch)
    if crops.paste_share:
        _reweigh(crops.cutouts, of_distractors, batch * (TILE_PX // TRIAL_PX) ** 2 // 2)


def _reweigh(bank: Bank, alarms: Callable[[Tensor], Tensor], batch: int) -> None:
    """The total share of the pictures without animals stays."""
    empty = torch.nonzero(bank.xyxy_px.flatten(1).amax(1) == 0)[:, 0]
    if len(empty):
        weights = torch.cat([alarms(index) for index in empty.split(batch)]) + EASY_SCORE
        bank.weights[empty] = weights * (bank.weights[empty].sum() / weights.sum())
