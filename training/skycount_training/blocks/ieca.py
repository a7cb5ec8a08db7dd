"""Improved efficient channel attention: equations 1 to 3 of the IECA-YOLOv7 paper, after ECA (Wang et al. 2020)."""

import math

from torch import Tensor, nn


class AcrossChannels(nn.Module):
    """A 1-D convolution along the channels at each position. Its length is the odd number nearest (log2 C + 1) / 2."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.conv = nn.Conv2d(1, 1, (kernel, 1), padding=(kernel // 2, 0), bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x.flatten(2).unsqueeze(1)).reshape(x.shape)


class Ieca(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.across = AcrossChannels(channels)
        nn.init.zeros_(self.across.conv.weight)  # every gate starts at a half; random taps would shut some channels

    def forward(self, x: Tensor) -> Tensor:
        # The convolution is linear and shared, so the two pooled vectors can be added before it.
        pooled = x.mean((2, 3), keepdim=True) + x.amax((2, 3), keepdim=True)
        return x * self.across(pooled).sigmoid()
