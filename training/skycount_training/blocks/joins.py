"""Ways to join the maps that meet at a node of a neck."""

import torch
from torch import Tensor, nn


class Concat(nn.Module):
    def forward(self, *maps: Tensor) -> Tensor:
        return torch.cat(maps, 1)


class WeightedSum(nn.Module):
    """BiFPN's fast normalised fusion (Tan et al. 2020): each input has a learnt share, and the shares add up to one."""

    EPSILON = 1e-4

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(inputs))

    def forward(self, first: Tensor, *others: Tensor) -> Tensor:
        shares = self.shares.relu()
        shares = shares / (shares.sum() + self.EPSILON)
        return sum((x * shares[number] for number, x in enumerate(others, 1)), first * shares[0])


class UpConcat(nn.Module):
    """Doubles the coarse map and sets it beside the fine one."""

    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Upsample(scale_factor=2.0)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return torch.cat([self.up(coarse), fine], 1)
