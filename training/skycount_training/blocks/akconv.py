"""Alterable-kernel convolution (Zhang et al. 2023): section 3.2.4 of the UAV paper."""

import math

import torch
from torch import Tensor, nn

from skycount_training.blocks.conv import Conv
from skycount_training.blocks.resample import OffsetConv, sample_shifted


class AkConv(nn.Module):
    """A kernel of any number of points, each moved by an offset that is predicted at every pixel."""

    start_px: Tensor

    def __init__(self, inputs: int, outputs: int, points: int = 5) -> None:
        super().__init__()
        self.offsets = OffsetConv(inputs, 2 * points)
        # The points start by filling the rows of a near-square, which is centred on the pixel.
        side, number = round(math.sqrt(points)), torch.arange(points)
        start = torch.stack([number % side, number // side]).float()
        self.register_buffer("start_px", (start - start.mean(1, keepdim=True)).reshape(-1, 1, 1), persistent=False)
        self.mix = Conv(inputs * points, outputs)

    def forward(self, x: Tensor) -> Tensor:
        dx_px, dy_px = (self.offsets(x) + self.start_px).chunk(2, 1)
        return self.mix(sample_shifted(x, dx_px, dy_px))
