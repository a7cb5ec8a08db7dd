"""A memory of things that reviewers rejected. It lowers the score of a box that resembles one, and of no other."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = 2  # of the trunk's maps, finest first; deeper ones tell kinds of thing apart, but not one stone from a gull
SOFTNESS = 0.02  # in cosine: how gradually a score falls about an exemplar's bar


class LookAlikes(nn.Module):
    """A cell is described by its standardised features, as a unit vector. Exemplars are such descriptions."""

    def __init__(self, mean: Tensor, spread: Tensor, exemplars: Tensor, bars: Tensor) -> None:
        """`mean` and `spread` are (channels,), `exemplars` (n, channels), and `bars` (n,) the cosines that count."""
        super().__init__()
        self.mean, self.spread, self.exemplars, self.bars = (
            nn.Parameter(values.float(), requires_grad=False) for values in (mean, spread, exemplars, bars)
        )

    def describe(self, features: Tensor, channels: Sequence[int]) -> Tensor:
        """The last axis holds each level's features in turn, and `channels` are the trunk's. Levels weigh the same."""
        levels = ((features - self.mean) / self.spread).split(list(channels[:LEVELS]), -1)
        return torch.cat([functional.normalize(level, dim=-1) for level in levels], -1) / LEVELS**0.5

    def forward(self, maps: Sequence[Tensor], points_px: Tensor, stride_px: int) -> Tensor:
        """(batch, n): the share of its score that a box at each of `points_px` (batch, n, 2) keeps."""
        described = self.describe(stacked(maps), [int(level.shape[1]) for level in maps])
        past_bar = (described @ self.exemplars.T - self.bars).amax(-1)
        size_px = torch.stack([torch.as_tensor(side) for side in past_bar.shape[:0:-1]]) * stride_px
        grid = 2 * points_px[:, None] / size_px - 1
        at_points = functional.grid_sample(past_bar[:, None], grid, padding_mode="border", align_corners=False)
        return (at_points[:, 0, 0] / -SOFTNESS).sigmoid()


def stacked(maps: Sequence[Tensor]) -> Tensor:
    """(batch, rows, columns, channels), in the finest map's cells."""
    levels = [functional.interpolate(level, scale_factor=2**k) if k else level for k, level in enumerate(maps[:LEVELS])]
    return torch.cat(levels, 1).permute(0, 2, 3, 1)
