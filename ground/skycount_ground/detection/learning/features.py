"""The frozen networks' feature maps, and what a head makes of them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from skycount_core.graphs import Graph
from skycount_core.heads import Floats, Head, Tap
from skycount_core.model_file import BASE_VERIFIER, DEFAULT_SCREENER, SIDE_MULTIPLE_PX, ModelFile, read_model
from skycount_core.pictures import Pixels
from skycount_core.runtimes import REFERENCE_RUNTIME, is_present, open_session
from skycount_core.tiling import padded_batch

# The trunk's early maps tell colour and texture apart. The neck's know what animals in general look like from above.
VERIFIER_MAPS = {  # by their stride
    "/network/backbone/trunk/stem_1/Transpose_1_output_0": 4,
    "/network/backbone/trunk/stages_0/blocks/blocks.1/Add_output_0": 4,
    "/network/backbone/trunk/stages_1/blocks/blocks.1/Add_output_0": 8,
    "/network/neck/top_down.0/block/fuse/act/LeakyRelu_output_0": 8,
    "/network/backbone/trunk/stages_2/blocks/blocks.2/Add_output_0": 16,
    "/network/backbone/trunk/stages_2/blocks/blocks.5/Add_output_0": 16,
    "/network/neck/top_down.1/block/fuse/act/LeakyRelu_output_0": 16,
}
GATE_MAPS = {
    "/network/trunk/blocks.0/blocks.0.1/bn1/act/Relu_output_0_DequantizeLinear_Output": 4,
    "/network/trunk/blocks.1/blocks.1.1/bn1/act/Relu_output_0_DequantizeLinear_Output": 8,
    "/network/trunk/blocks.2/blocks.2.5/Add_output_0_DequantizeLinear_Output": 16,
    "/network/head/head.0/act/Relu_output_0_DequantizeLinear_Output": 16,
}
VERIFIER_CELL_PX, GATE_CELL_PX = 4, 8
MAX_RESIZED_CHANNELS = 128  # OpenCV takes no more at once


@dataclass(frozen=True, eq=False)
class Maps:
    """What a network made of one picture."""

    cell_px: int
    shape: tuple[int, int]  # the rows and columns of cells that the picture reaches into
    by_stride: dict[int, Floats]  # (rows, columns, features), in the order of the taps; none is finer than the cells
    outputs: dict[str, Floats]  # the network's own, if they were asked for

    @property
    def centres_px(self) -> NDArray[np.float64]:
        """Of each cell, row by row."""
        return (np.indices(self.shape)[::-1].reshape(2, -1).T + 0.5) * self.cell_px

    def at(self, points_px: NDArray[np.floating]) -> Floats:
        """The features, (n, features), at these positions."""
        parts = []
        for stride_px, values in self.by_stride.items():
            place = (points_px / stride_px - 0.5).clip(0, np.array(values.shape[1::-1]) - 1)
            (x1, y1), (x2, y2) = np.floor(place).astype(int).T, np.ceil(place).astype(int).T
            right, down = (place % 1).astype(np.float32).T[..., None]
            above, below = (values[y, x1] * (1 - right) + values[y, x2] * right for y in (y1, y2))
            parts.append(above * (1 - down) + below * down)
        return np.hstack(parts)

    def logits(self, head: Head) -> Floats:
        """For every cell: (rows, columns, outputs)."""
        summed, start = np.zeros((*self.shape, len(head.hidden_bias)), np.float32), 0
        for stride_px, values in self.by_stride.items():
            weights, zoom = head.hidden_weights[start : (start := start + values.shape[2])], stride_px // self.cell_px
            for first in range(0, weights.shape[1], MAX_RESIZED_CHANNELS):
                some = slice(first, first + MAX_RESIZED_CHANNELS)
                part = (values.reshape(-1, len(weights)) @ weights[:, some]).reshape(*values.shape[:2], -1)
                summed[..., some] += cv2.resize(part, None, fx=zoom, fy=zoom)[: self.shape[0], : self.shape[1]]
        return head.after_sum(summed.reshape(-1, summed.shape[2])).reshape(*self.shape, -1)


class Network:
    """A frozen network, open for reading its feature maps. Safe to call from several threads."""

    def __init__(self, model: ModelFile, maps: dict[str, int], cell_px: int, outputs: Sequence[str] = ()) -> None:
        """`maps` are the tensors to read, finest first, with their strides."""
        self.model, self.cell_px, self._outputs = model, cell_px, outputs
        tapped = {f"tap{n}": tensor for n, tensor in enumerate(maps)}
        onnx = Graph(model.onnx).finish(**{name: name for name in outputs}, **tapped)
        runtime = "openvino" if is_present("openvino") else REFERENCE_RUNTIME  # a GPU takes longer to start than this
        self._session = open_session(replace(model, onnx=onnx), runtime, check=False)
        self.workers = self._session.workers
        blank = self._session.run(np.zeros((1, SIDE_MULTIPLE_PX, SIDE_MULTIPLE_PX, 3), np.uint8))
        self.taps = tuple(Tap(tensor, maps[tensor], blank[name].shape[1]) for name, tensor in tapped.items())

    def __call__(self, pictures: Sequence[Pixels]) -> list[Maps]:
        """The pictures have one size."""
        results, groups = self._session.run(padded_batch(pictures)), defaultdict(list)
        for n, tap in enumerate(self.taps):
            groups[max(tap.stride_px, self.cell_px)].append(_by_cell(results[f"tap{n}"], tap.per_side(self.cell_px)))
        maps = {stride_px: np.concatenate(group, 3) for stride_px, group in groups.items()}
        rows, columns = (math.ceil(side / self.cell_px) for side in pictures[0].shape[:2])
        return [
            Maps(
                self.cell_px,
                (rows, columns),
                {stride_px: np.ascontiguousarray(values[k]) for stride_px, values in maps.items()},
                {name: results[name][k] for name in self._outputs},
            )
            for k in range(len(pictures))
        ]


@lru_cache(1)
def base_verifier() -> Network:
    return Network(read_model(BASE_VERIFIER), VERIFIER_MAPS, VERIFIER_CELL_PX)


@lru_cache(1)
def shipped_gate() -> Network:
    return Network(read_model(DEFAULT_SCREENER), GATE_MAPS, GATE_CELL_PX, ("heat",))


def kept_verifier(model: ModelFile) -> Network:
    """It gives its boxes too. One of another architecture has the base verifier's layers added beside its own."""
    tensors, first = {name for node in model.onnx.graph.node for name in node.output}, next(iter(VERIFIER_MAPS))
    prefixes = sorted(name.removesuffix(first) for name in tensors if name.endswith(first))
    prefix = next((one for one in prefixes if tensors >= {one + name for name in VERIFIER_MAPS}), None)
    if prefix is None:
        graph = Graph(model.onnx)
        prefix, model = graph.graft(read_model(BASE_VERIFIER).onnx), replace(model, onnx=graph.model)
    maps = {prefix + name: stride_px for name, stride_px in VERIFIER_MAPS.items()}
    return Network(model, maps, VERIFIER_CELL_PX, ("boxes", "scores"))


def _by_cell(planes: Floats, side: int) -> Floats:
    """From (batch, channels, height, width) to (batch, height / side, width / side, side * side * channels)."""
    batch, channels, height, width = planes.shape
    split = planes.reshape(batch, channels, height // side, side, width // side, side)
    return split.transpose(0, 2, 4, 3, 5, 1).reshape(batch, height // side, width // side, -1)
