"""Pooling and sampling in forms that export with a free picture size."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def bin_means(cells: int, bins: int, like: Tensor) -> Tensor:
    """(bins, cells): the matrix of adaptive average pooling along one axis."""
    cell = torch.arange(cells, device=like.device)[None]
    number = torch.arange(bins, device=like.device)[:, None]
    inside = (((cell + 1) * bins > number * cells) & (cell * bins < (number + 1) * cells)).to(like.dtype)
    return inside / inside.sum(1, keepdim=True)


def adaptive_mean(x: Tensor, height: int, width: int) -> Tensor:
    """`adaptive_avg_pool2d`, which ONNX has only for sizes that are known in advance."""
    return bin_means(x.shape[2], height, x) @ (x @ bin_means(x.shape[3], width, x).T)


class OffsetConv(nn.Conv2d):
    """A 3x3 that predicts shifts in pixels, and starts by predicting none.

    Adam moves each of its many weights by about the learning rate, which together would throw samples off the map
    in tens of steps. There they read zeros, and no gradient brings them back. So it learns at a share of the rate.
    """

    RATE_SHARE = 0.01

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)


def sample_shifted(x: Tensor, dx_px: Tensor, dy_px: Tensor) -> Tensor:
    """Sample `x` bilinearly at n shifts (batch, n, height, width) from each pixel, with zeros outside.

    Gives (batch, channels x n, height, width). Positions are float32, since bfloat16 cannot hold them.
    """
    batch, _, height, width = x.shape
    columns = torch.arange(width, device=x.device) + 0.5
    rows = torch.arange(height, device=x.device)[:, None] + 0.5
    grid = torch.stack([((columns + dx_px) / width).flatten(1, 2), ((rows + dy_px) / height).flatten(1, 2)], -1)
    sampled = F.grid_sample(x.float(), 2 * grid.float() - 1, align_corners=False)
    return sampled.to(x.dtype).reshape(batch, -1, height, width)
