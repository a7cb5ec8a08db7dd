"""The dilation-wise residual module (Wei et al. 2022): section 3.2.5 of the UAV paper."""

import torch
from torch import Tensor, nn

from skycount_training.blocks.conv import Conv


class Dwr(nn.Module):
    """A 3x3 makes three groups of channels, which depthwise 3x3s read at dilations of 1, 3 and 5 and a 1x1 narrows."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.sizes = [channels, channels // 2, channels // 2]
        self.regions = Conv(channels, sum(self.sizes), 3, act="relu")
        self.dilated = nn.ModuleList(
            Conv(size, size, 3, groups=size, act=None, dilation=dilation)
            for size, dilation in zip(self.sizes, (1, 3, 5), strict=True)
        )
        self.fuse = Conv(sum(self.sizes), channels, act=None)
        nn.init.zeros_(self.fuse.norm.weight)  # so that it starts as the identity

    def forward(self, x: Tensor) -> Tensor:
        groups = self.regions(x).split(self.sizes, 1)
        return x + self.fuse(torch.cat([conv(group) for conv, group in zip(self.dilated, groups, strict=True)], 1))
