"""Backbones: a trunk, which is a paper's own or a timm model, and then the paper's context block."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import timm
from timm.models.efficientnet import EfficientNetFeatures
from timm.models.mobilenetv3 import MobileNetV3Features
from torch import Tensor, nn

from skycount_training.blocks.akconv import AkConv
from skycount_training.blocks.conv import Conv
from skycount_training.blocks.elan import PoolingBlock, TwoPathDown, full_elan, tiny_elan
from skycount_training.blocks.focal import FocalModulation
from skycount_training.blocks.ieca import Ieca
from skycount_training.blocks.pmgha import Pmgha
from skycount_training.blocks.rfaconv import RfaConv
from skycount_training.blocks.split import (
    NestedUnit,
    PartialAttention,
    SerialPooling,
    SplitBlock,
    conv3x3,
    faster_unit,
    light_down,
    residual_unit,
    slim_unit,
)
from skycount_training.models.spec import NetworkSpec, SpecError


class Stages(nn.Module):
    """A paper's trunk: stages that end at strides 4, 8, 16 and 32. Gives the maps that `spec` predicts from."""

    def __init__(self, spec: NetworkSpec, stages: Sequence[Sequence[nn.Module]], channels: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(nn.Sequential(*layers) for layers in stages)
        self.channels = list(channels[-len(spec.strides) :])

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return maps[-len(self.channels) :]


class Backbone(nn.Module):
    """Gives one map for each stride, finest first. Only `trunk` can be pretrained."""

    def __init__(self, spec: NetworkSpec, pretrained: bool) -> None:
        super().__init__()
        if spec.backbone is None:
            stages = TRUNKS[spec.paper.baseline](spec)
            self.trunk: nn.Module = stages
            channels = stages.channels
            attention: list[nn.Module] = [nn.Identity() for _ in channels]  # it lies inside the stages
        else:
            self.trunk, channels = timm_trunk(spec.backbone, spec.strides, pretrained)
            if spec.last_hidden_units:
                _narrow_last_stage(self.trunk, spec.last_hidden_units)
            attention = [_attention(spec, width, shallow=level == 0) for level, width in enumerate(channels)]
        self.attention = nn.ModuleList(attention)
        self.context, context_channels = _context(spec, channels[-1])
        self.channels = [*channels[:-1], context_channels]

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [attend(level) for attend, level in zip(self.attention, self.trunk(x), strict=True)]
        return [*maps[:-1], self.context(maps[-1])]


def timm_trunk(name: str, strides: Sequence[int], pretrained: bool) -> tuple[nn.Module, list[int]]:
    # With a prefix such as hf-hub:, a name out of a model file would make timm fetch and read another file.
    if ":" in name or not timm.is_model(name):
        raise SpecError(f"timm has no backbone called {name!r}")
    try:
        reductions = timm.create_model(name, features_only=True).feature_info.reduction()  # type: ignore[union-attr, operator]
    except RuntimeError as error:
        raise SpecError(f"{name} cannot be a backbone: {error}") from None
    last_at_stride = {stride: index for index, stride in enumerate(reductions)}
    if not set(strides) <= set(last_at_stride):
        raise SpecError(f"{name} gives maps at strides {reductions}, but this network needs {list(strides)}")
    indices = [last_at_stride[stride] for stride in strides]
    trunk: Any = timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=indices)
    if isinstance(trunk, (EfficientNetFeatures, MobileNetV3Features)):  # timm cuts the others short itself
        trunk.blocks = trunk.blocks[: trunk.feature_info.get("stage", indices[-1])]
    return trunk, trunk.feature_info.channels()


def _narrow_last_stage(trunk: Any, units: int) -> None:
    """Keeps the first units of each block."""
    for block in trunk.stages_3.blocks:
        first, second = block.mlp.fc1, block.mlp.fc2
        first.weight, first.bias = nn.Parameter(first.weight[:units].clone()), nn.Parameter(first.bias[:units].clone())
        second.weight = nn.Parameter(second.weight[:, :units].clone())
        first.out_channels = second.in_channels = units


def _attention(spec: NetworkSpec, channels: int, shallow: bool) -> nn.Module:
    if spec.has("ieca"):
        return Ieca(channels)
    return Pmgha(channels) if shallow and spec.has("pmgha") else nn.Identity()


def _context(spec: NetworkSpec, inputs: int) -> tuple[nn.Module, int]:
    if spec.paper.anchor_based:
        tiny = spec.paper.baseline == "YOLOv7-tiny"
        outputs = spec.channels(256 if tiny else 512)
        return PoolingBlock(inputs, outputs, tiny), outputs
    outputs = spec.channels(256)
    return nn.Sequential(
        nn.Identity() if inputs == outputs else Conv(inputs, outputs),
        FocalModulation(outputs) if spec.has("focal-modulation") else SerialPooling(outputs),
        PartialAttention(outputs),
    ), outputs


def _yolov7_tiny(spec: NetworkSpec) -> Stages:
    c32, c64, c128, c256, c512 = map(spec.channels, (32, 64, 128, 256, 512))
    link = (lambda channels: AkConv(channels, channels)) if spec.has("akconv") else None

    def elan(inputs: int, outputs: int) -> list[nn.Module]:
        return [tiny_elan(inputs, outputs, link), _attention(spec, outputs, shallow=False)]

    stages = [
        [Conv(3, c32, 3, 2, act="leaky"), Conv(c32, c64, 3, 2, act="leaky"), *elan(c64, c64)],
        [nn.MaxPool2d(2), *elan(c64, c128)],
        [nn.MaxPool2d(2), *elan(c128, c256)],
        [nn.MaxPool2d(2), *elan(c256, c512)],
    ]
    return Stages(spec, stages, [c64, c128, c256, c512])


def _yolov7(spec: NetworkSpec) -> Stages:
    c32, c64, c128, c256, c512, c1024 = map(spec.channels, (32, 64, 128, 256, 512, 1024))
    elan = partial(full_elan, partial=spec.has("partial-conv"))
    stages = [
        [Conv(3, c32, 3), Conv(c32, c64, 3, 2), Conv(c64, c64, 3), Conv(c64, c128, 3, 2), elan(c128, c64, c256)],
        [TwoPathDown(c256, c256), elan(c256, c128, c512)],
        [TwoPathDown(c512, c512), elan(c512, c256, c1024)],
        [TwoPathDown(c1024, c1024), elan(c1024, c256, c1024)],
    ]
    return Stages(spec, stages, [c256, c512, c1024, c1024])


def _yolov10n(spec: NetworkSpec) -> Stages:
    c16, c32, c64, c128, c256 = map(spec.channels, (16, 32, 64, 128, 256))
    unit = faster_unit if spec.has("c2f-faster") else residual_unit
    stages = [
        [Conv(3, c16, 3, 2), Conv(c16, c32, 3, 2), SplitBlock(c32, c32, unit)],
        [Conv(c32, c64, 3, 2), SplitBlock(c64, c64, unit, units=2)],
        [light_down(c64, c128), SplitBlock(c128, c128, unit, units=2)],
        [light_down(c128, c256), SplitBlock(c256, c256, unit)],
    ]
    return Stages(spec, stages, [c32, c64, c128, c256])


def _yolo11n(spec: NetworkSpec) -> Stages:
    c16, c32, c64, c128, c256 = map(spec.channels, (16, 32, 64, 128, 256))
    second = RfaConv if spec.has("rfaconv") else conv3x3
    slim, nested = partial(slim_unit, second=second), partial(NestedUnit, second=second)
    stem = [Conv(3, c16, 3, 2), Conv(c16, c32, 3, 2)]
    stages = [
        [*stem, SplitBlock(c32, c64, slim, inner=c16), _attention(spec, c64, shallow=True)],
        [Conv(c64, c64, 3, 2), SplitBlock(c64, c128, slim, inner=c32)],
        [Conv(c128, c128, 3, 2), SplitBlock(c128, c128, nested)],
        [Conv(c128, c256, 3, 2), SplitBlock(c256, c256, nested)],
    ]
    return Stages(spec, stages, [c64, c128, c128, c256])


TRUNKS: dict[str, Callable[[NetworkSpec], Stages]] = {
    "YOLOv7-tiny": _yolov7_tiny,
    "YOLOv7": _yolov7,
    "YOLOv10n": _yolov10n,
    "YOLO11n": _yolo11n,
}
