"""A learnt head: one hidden layer over a frozen network's feature maps, applied to every cell of a picture."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skycount_core.graphs import Graph

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Tap:
    """A feature map. A cell reads a coarser one by bilinear interpolation, and all of a finer one that it covers."""

    tensor: str
    stride_px: int
    channels: int

    def per_side(self, cell_px: int) -> int:
        return max(1, cell_px // self.stride_px)

    def features(self, cell_px: int) -> int:
        return self.channels * self.per_side(cell_px) ** 2


@dataclass(frozen=True, eq=False)
class Head:
    taps: tuple[Tap, ...]
    cell_px: int
    hidden_weights: Floats  # (features, hidden): tap by tap, and within a finer tap by row, column and channel
    hidden_bias: Floats  # (hidden,)
    weights: Floats  # (hidden, outputs)
    bias: Floats  # (outputs,)

    def __call__(self, features: Floats) -> Floats:
        """Logits (n, outputs) from features (n, features)."""
        return self.after_sum(features @ self.hidden_weights)

    def after_sum(self, summed: Floats) -> Floats:
        return np.maximum(summed + self.hidden_bias, 0) @ self.weights + self.bias

    def by_tap(self) -> Iterator[tuple[Tap, Floats]]:
        ends = np.cumsum([tap.features(self.cell_px) for tap in self.taps])
        return zip(self.taps, np.split(self.hidden_weights, ends[:-1]), strict=True)

    def rescaled(self, slope: float, shift: float = 0.0) -> "Head":
        return replace(
            self, weights=self.weights * np.float32(slope), bias=self.bias * np.float32(slope) + np.float32(shift)
        )


def add_head(graph: Graph, head: Head) -> str:
    """Gives the logits, (batch, outputs, rows, columns). Maps are weighed before they are enlarged, to save work."""
    by_zoom: dict[int, str] = {}
    for tap, weights in head.by_tap():
        side, zoom = tap.per_side(head.cell_px), max(1, tap.stride_px // head.cell_px)
        kernel = weights.reshape(side, side, tap.channels, -1).transpose(3, 2, 0, 1)
        part = graph("Conv", tap.tensor, kernel, *([] if by_zoom else [head.hidden_bias]), strides=[side, side])
        by_zoom[zoom] = graph("Add", by_zoom[zoom], part) if zoom in by_zoom else part
    total = ""
    for zoom, part in by_zoom.items():
        part = graph("Resize", part, "", [1.0, 1.0, zoom, zoom], mode="linear") if zoom > 1 else part
        total = graph("Add", total, part) if total else part
    return graph("Conv", graph("Relu", total), head.weights.T[..., None, None], head.bias)
