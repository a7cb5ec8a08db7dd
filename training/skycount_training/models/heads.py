"""Heads: from the neck's maps to boxes in input pixels. Rows go by stride, then cell in reading order, then anchor."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from skycount_training.blocks.conv import Conv, PartialConv, RepConv
from skycount_training.models.spec import ANCHORS_PER_LEVEL, NetworkSpec

BINS = 16
ELGH_GROUP_WIDTH = 16
PRIOR_LOGIT = math.log(0.005 / 0.995)


class Prediction(NamedTuple):
    boxes: Tensor  # (batch, n, 4), xyxy in input pixels, float32
    class_logits: Tensor  # (batch, n, classes)
    object_logits: Tensor | None  # (batch, n), of anchor heads
    points_px: Tensor  # (n, 2), the cells' centres
    strides_px: Tensor  # (n,)
    anchors_px: Tensor | None  # (n, 2)
    bin_logits: Tensor | None  # (batch, n, 4, BINS): left, top, right and bottom distances, in strides

    def scores(self) -> Tensor:
        """(batch, n, classes)."""
        scores = self.class_logits.transpose(1, 2).sigmoid()
        if self.object_logits is not None:
            scores = scores * self.object_logits.sigmoid().unsqueeze(1)
        return scores.transpose(1, 2)


def _cells(maps: Sequence[Tensor], strides: Sequence[int], per_cell: int) -> tuple[Tensor, Tensor]:
    """The centre (n, 2) and the stride (n, 1) of every row."""
    points, steps = [], []
    for x, stride in zip(maps, strides, strict=True):
        columns = (torch.arange(x.shape[3], device=x.device) + 0.5) * stride
        rows = (torch.arange(x.shape[2], device=x.device) + 0.5) * stride
        y_px, x_px = torch.meshgrid(rows, columns, indexing="ij")
        points.append(torch.stack([x_px, y_px] * per_cell, -1).reshape(-1, 2))
        steps.append(torch.full_like(points[-1][:, :1], stride))
    return torch.cat(points), torch.cat(steps)


def _rows(layers: nn.ModuleList, maps: Sequence[Tensor], row_width: int) -> list[Tensor]:
    """Each level's output as (batch, n, row_width)."""
    outputs = (layer(x).permute(0, 2, 3, 1) for layer, x in zip(layers, maps, strict=True))
    return [output.reshape(output.shape[0], -1, row_width) for output in outputs]


def _predictor(inputs: int, bias: Tensor) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, len(bias), 1)
    nn.init.normal_(conv.weight, std=0.01)
    conv.bias = nn.Parameter(bias)
    return conv


class AnchorHead(nn.Module):
    """YOLOv7's head. For each anchor its last 1x1 gives x, y, width, height, objectness and the classes."""

    anchors_px: Tensor

    def __init__(self, spec: NetworkSpec, inputs: Sequence[int]) -> None:
        super().__init__()
        self.strides, self.classes = spec.strides, spec.classes
        anchors_px = torch.tensor(spec.anchors_or_default_px(), dtype=torch.float32).reshape(-1, ANCHORS_PER_LEVEL, 2)
        self.register_buffer("anchors_px", anchors_px, persistent=False)
        bias = torch.tensor([0.0] * 4 + [PRIOR_LOGIT] + [-math.log(spec.classes)] * spec.classes)
        self.levels = nn.ModuleList(
            nn.Sequential(_anchor_stem(spec, width), _predictor(2 * width, bias.repeat(ANCHORS_PER_LEVEL)))
            for width in inputs
        )

    def forward(self, maps: Sequence[Tensor]) -> list[Prediction]:
        # The rows lie along the last axis here. A runtime is many times as slow on an axis of two or three values.
        outputs = (level(x) for level, x in zip(self.levels, maps, strict=True))
        by_anchor = (output.reshape(output.shape[0], ANCHORS_PER_LEVEL, 5 + self.classes, -1) for output in outputs)
        columns = torch.cat([level.permute(0, 2, 3, 1).flatten(2) for level in by_anchor], 2).float()
        points_px, strides_px = _cells(maps, self.strides, ANCHORS_PER_LEVEL)
        anchors_px = torch.cat(
            [self.anchors_px[level].repeat(x.shape[2] * x.shape[3], 1) for level, x in enumerate(maps)]
        )
        shift, growth = (2 * columns[:, :4].sigmoid()).chunk(2, 1)
        centres, halves = points_px.T + (shift - 1) * strides_px.T, growth * growth * (anchors_px.T / 2)
        boxes, class_logits = torch.cat([centres - halves, centres + halves], 1), columns[:, 5:].transpose(1, 2)
        return [
            Prediction(
                boxes.transpose(1, 2), class_logits, columns[:, 4], points_px, strides_px[:, 0], anchors_px, None
            )
        ]


def _anchor_stem(spec: NetworkSpec, inputs: int) -> nn.Module:
    outputs = 2 * inputs
    if spec.paper.baseline == "YOLOv7":
        return RepConv(inputs, outputs)
    stem = nn.Sequential(Conv(inputs, outputs, 3, act="leaky"))
    if spec.has("partial-head"):  # Partial_C_Detect
        stem.extend([PartialConv(outputs), Conv(outputs, outputs, act="leaky")])
    return stem


class AnchorFreeHead(nn.Module):
    """Separate box and class branches. A side's distance is the mean of a distribution over bins (Li et al. 2020).

    As ELGH, each level has one stem of two group convolutions, and each branch is only its last 1x1.
    """

    def __init__(self, spec: NetworkSpec, inputs: Sequence[int]) -> None:
        super().__init__()
        self.strides, self.classes = spec.strides, spec.classes
        self.stems = nn.ModuleList(_group_stem(width) if spec.has("elgh") else nn.Identity() for width in inputs)
        self.box_levels = nn.ModuleList(_box_branch(spec, width) for width in inputs)
        self.class_levels = nn.ModuleList(_class_branch(spec, width) for width in inputs)

    def forward(self, maps: Sequence[Tensor]) -> list[Prediction]:
        maps = [stem(x) for stem, x in zip(self.stems, maps, strict=True)]
        class_logits = torch.cat(_rows(self.class_levels, maps, self.classes), 1).float()
        bin_logits = torch.cat(_rows(self.box_levels, maps, 4 * BINS), 1).float()
        bin_logits = bin_logits.reshape(bin_logits.shape[0], -1, 4, BINS)
        points_px, strides_px = _cells(maps, self.strides, 1)
        bins = torch.arange(BINS, device=bin_logits.device, dtype=torch.float32)
        before, after = ((bin_logits.softmax(-1) * bins).sum(-1) * strides_px).chunk(2, -1)
        boxes = torch.cat([points_px - before, points_px + after], -1)
        return [Prediction(boxes, class_logits, None, points_px, strides_px[:, 0], None, bin_logits)]


def _group_stem(channels: int) -> nn.Module:
    return nn.Sequential(*(Conv(channels, channels, 3, groups=channels // ELGH_GROUP_WIDTH) for _ in range(2)))


def _box_branch(spec: NetworkSpec, inputs: int) -> nn.Module:
    # Falling biases start each side about two strides out, near a small animal's size, instead of 7.5.
    bias = (torch.arange(BINS) * -0.4).repeat(4)
    if spec.has("elgh"):
        return _predictor(inputs, bias)
    inner = spec.channels(64)
    return nn.Sequential(Conv(inputs, inner, 3), Conv(inner, inner, 3), _predictor(inner, bias))


def _class_branch(spec: NetworkSpec, inputs: int) -> nn.Module:
    bias = torch.full((spec.classes,), PRIOR_LOGIT)
    if spec.has("elgh"):
        return _predictor(inputs, bias)
    inner = max(spec.channels(64), min(spec.classes, 100))
    return nn.Sequential(
        Conv(inputs, inputs, 3, groups=inputs),
        Conv(inputs, inner),
        Conv(inner, inner, 3, groups=inner),
        Conv(inner, inner),
        _predictor(inner, bias),
    )


class DualHead(nn.Module):
    """YOLOv10's two heads. The one-to-many head teaches the features; only the one-to-one head is used to detect."""

    def __init__(self, spec: NetworkSpec, inputs: Sequence[int]) -> None:
        super().__init__()
        self.one_to_many = AnchorFreeHead(spec, inputs)
        self.one_to_one = AnchorFreeHead(spec, inputs)

    def forward(self, maps: Sequence[Tensor]) -> list[Prediction]:
        if not self.training:
            return self.one_to_one(maps)
        return self.one_to_many(maps) + self.one_to_one([x.detach() for x in maps])
