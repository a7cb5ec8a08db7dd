"""Focal modulation (Yang et al. 2022), as equations 1 to 6 of the seal paper give it.

Equation 6 omits Yang's output projection, `mix`, but the paper's Table 4 counts its parameters.
"""

from torch import Tensor, nn


class FocalModulation(nn.Module):
    def __init__(self, channels: int, kernels: tuple[int, ...] = (3, 5)) -> None:
        super().__init__()
        self.sizes = [channels, channels] + [1] * (len(kernels) + 1)
        self.project = nn.Conv2d(channels, sum(self.sizes), 1)
        self.levels = nn.ModuleList(
            nn.Sequential(nn.Conv2d(channels, channels, k, padding=k // 2, groups=channels, bias=False), nn.GELU())
            for k in kernels
        )
        self.modulator = nn.Conv2d(channels, channels, 1)
        assert self.modulator.bias is not None
        nn.init.ones_(self.modulator.bias)  # the query passes at the start, where a product of small terms would not
        self.mix = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        query, context, *gates = self.project(x).split(self.sizes, 1)
        gated = []
        for level, gate in zip(self.levels, gates, strict=False):
            context = level(context)
            gated.append(context * gate)
        return self.mix(query * self.modulator(sum(gated, context.mean((2, 3), keepdim=True) * gates[-1])))
