"""Context and spatial feature calibration (Li et al. 2023): section 2.2.3 of the RCAF-Net paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skycount_training.blocks.conv import Conv
from skycount_training.blocks.resample import OffsetConv, adaptive_mean, sample_shifted


class Cfc(nn.Module):
    """Each pixel attends to a pyramid of pooled contexts, and a recalibration block sharpens what it takes."""

    def __init__(self, channels: int, grids: tuple[int, ...] = (6, 3, 2, 1)) -> None:
        super().__init__()
        self.grids, self.key_width = grids, channels // 8
        self.query = nn.Conv2d(channels, self.key_width, 1)
        self.key = nn.Linear(channels, self.key_width, bias=False)
        self.value = nn.Linear(channels, channels)
        self.recalibrate = nn.Sequential(
            Conv(channels, channels // 16), nn.Conv2d(channels // 16, channels, 3, padding=1), nn.Tanh()
        )

    def forward(self, x: Tensor) -> Tensor:
        finest = adaptive_mean(x, self.grids[0], self.grids[0])
        pyramid = [finest, *(F.avg_pool2d(finest, self.grids[0] // grid) for grid in self.grids[1:])]
        contexts = torch.cat([level.flatten(2) for level in pyramid], 2).transpose(1, 2)  # (batch, 50, channels)
        weights = (self.key(contexts) @ self.query(x).flatten(2) * self.key_width**-0.5).softmax(1)
        context = (self.value(contexts).transpose(1, 2) @ weights).reshape(x.shape)
        return x + context * (1 + self.recalibrate(context))


class Sfc(nn.Module):
    """Warps a coarse and a fine map onto each other, group by group, and adds them through gates (equation 7)."""

    def __init__(self, coarse: int, fine: int, outputs: int, groups: int = 2) -> None:
        super().__init__()
        self.groups, self.group_width = groups, outputs // groups
        self.coarse = Conv(coarse, outputs, 3)
        self.fine = Conv(fine, outputs, 3)
        self.joint = Conv(2 * outputs, outputs)
        self.offsets = OffsetConv(outputs, 4 * groups)
        self.gates = nn.Conv2d(outputs, 2, 3, padding=1, bias=False)
        nn.init.zeros_(self.gates.weight)  # so that it starts as a plain sum

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        coarse = F.interpolate(self.coarse(coarse), scale_factor=2.0, mode="bilinear")
        fine = self.fine(fine)
        joint = self.joint(torch.cat([coarse, fine], 1))
        (coarse_px, fine_px), (coarse_gate, fine_gate) = self.offsets(joint).chunk(2, 1), self.gates(joint).chunk(2, 1)
        coarse, fine = self._warp(coarse, coarse_px), self._warp(fine, fine_px)
        return (1 + coarse_gate.tanh()) * coarse + (1 + fine_gate.tanh()) * fine

    def _warp(self, x: Tensor, shifts_px: Tensor) -> Tensor:
        height, width = x.shape[2:]
        dx_px, dy_px = shifts_px.reshape(-1, 2, height, width).chunk(2, 1)
        return sample_shifted(x.reshape(-1, self.group_width, height, width), dx_px, dy_px).reshape(x.shape)
