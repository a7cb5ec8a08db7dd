"""Necks: a top-down pass and then a bottom-up one. Maps come and go finest first."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skycount_training.blocks.carafe import Carafe
from skycount_training.blocks.conv import Activation, Conv
from skycount_training.blocks.csfcn import Cfc, Sfc
from skycount_training.blocks.dwr import Dwr
from skycount_training.blocks.elan import TwoPathDown, tiny_elan, wide_elan
from skycount_training.blocks.joins import Concat, UpConcat, WeightedSum
from skycount_training.blocks.split import (
    NestedUnit,
    SplitBlock,
    faster_unit,
    inverted_unit,
    light_down,
    plain_unit,
    slim_unit,
)
from skycount_training.models.spec import NetworkSpec


class ElanNeck(nn.Module):
    """The neck of YOLOv7 and YOLOv7-tiny. As a BiFPN, its joins are weighted sums and middle levels get a skip."""

    def __init__(self, spec: NetworkSpec, inputs: Sequence[int]) -> None:
        super().__init__()
        tiny = spec.paper.baseline == "YOLOv7-tiny"
        act: Activation = "leaky" if tiny else "silu"
        self.channels = [spec.channels(stride * (8 if tiny else 16)) for stride in spec.strides]
        self.bifpn = spec.has("bifpn")

        def node(maps: int, width: int) -> _Node:
            block = tiny_elan(2 * width, width) if tiny else wide_elan(2 * width, width, spec.has("partial-conv"))
            if self.bifpn:  # the convolution after the sum gives the ELAN the width that concatenating did
                return _Node(WeightedSum(maps), nn.Sequential(Conv(width, 2 * width, act=act), block))
            return _Node(Concat(), block)

        self.laterals, self.ups, self.top_down = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        self.downs, self.bottom_up = nn.ModuleList(), nn.ModuleList()
        for level, (fine, coarse) in enumerate(zip(self.channels, self.channels[1:], strict=False)):
            self.laterals.append(Conv(inputs[level], fine, act=act))
            up = Carafe(fine) if spec.has("carafe") else nn.Upsample(scale_factor=2.0)
            self.ups.append(nn.Sequential(Conv(coarse, fine, act=act), up))
            self.top_down.append(node(2, fine))
            self.downs.append(Conv(fine, coarse, 3, 2, act=act) if tiny else TwoPathDown(fine, coarse))
            skips = self.bifpn and level + 2 < len(inputs)
            self.bottom_up.append(node(3 if skips else 2, coarse))
        self.after_fusion = nn.ModuleList(Dwr(width) if spec.has("dwr") else nn.Identity() for width in self.channels)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        laterals = [lateral(x) for lateral, x in zip(self.laterals, maps, strict=False)]
        fused = [*laterals, maps[-1]]
        for level in reversed(range(len(laterals))):
            fused[level] = self.top_down[level](laterals[level], self.ups[level](fused[level + 1]))
        for level, (down, node) in enumerate(zip(self.downs, self.bottom_up, strict=True), 1):
            skip = laterals[level : level + 1] if self.bifpn else []
            fused[level] = node(down(fused[level - 1]), fused[level], *skip)
        return [refine(x) for refine, x in zip(self.after_fusion, fused, strict=True)]


class _Node(nn.Module):
    def __init__(self, join: nn.Module, block: nn.Module) -> None:
        super().__init__()
        self.join, self.block = join, block

    def forward(self, *maps: Tensor) -> Tensor:
        return self.block(self.join(*maps))


class SplitNeck(nn.Module):
    """The neck of YOLOv10n and YOLO11n. CSFCN calibrates its coarsest input, and aligns the top-down joins."""

    def __init__(self, spec: NetworkSpec, inputs: Sequence[int]) -> None:
        super().__init__()
        self.channels = c64, c128, c256 = [spec.channels(width) for width in (64, 128, 256)]
        v10, calibrated = spec.paper.baseline == "YOLOv10n", spec.has("csfcn")
        unit = (faster_unit if spec.has("c2f-faster") else plain_unit) if v10 else slim_unit

        def top_down(coarse: int, fine: int, outputs: int) -> _Node:
            if calibrated:
                return _Node(Sfc(coarse, fine, c64), SplitBlock(c64, outputs, unit))
            return _Node(UpConcat(), SplitBlock(coarse + fine, outputs, unit))

        self.context = Cfc(c256) if calibrated else nn.Identity()
        self.top_down_16 = top_down(c256, inputs[1], c128)
        self.top_down_8 = top_down(c128, inputs[0], c64)
        self.down_16 = Conv(c64, c64, 3, 2)
        self.bottom_up_16 = SplitBlock(c64 + c128, c128, unit)
        self.down_32 = light_down(c128, c128) if v10 else Conv(c128, c128, 3, 2)
        self.bottom_up_32 = SplitBlock(c128 + c256, c256, inverted_unit if v10 else NestedUnit)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        at_32 = self.context(maps[2])
        at_16 = self.top_down_16(at_32, maps[1])
        at_8 = self.top_down_8(at_16, maps[0])
        at_16 = self.bottom_up_16(torch.cat([self.down_16(at_8), at_16], 1))
        return [at_8, at_16, self.bottom_up_32(torch.cat([self.down_32(at_16), at_32], 1))]
