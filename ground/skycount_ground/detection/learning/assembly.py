"""Join learnt heads to the frozen verifier, as a graph that gives `boxes` and `scores` like any other."""

from dataclasses import replace

import numpy as np

from skycount_core.graphs import Graph
from skycount_core.heads import Head, add_head
from skycount_core.model_file import SIDE_MULTIPLE_PX
from skycount_core.onnx_messages import ModelProto, TensorProto
from skycount_core.tiling import PADDING_GREY
from skycount_ground.detection.learning.features import Network
from skycount_ground.detection.learning.heat_maps import MIN_PEAK, blur_kernel, peak_side_cells
from skycount_ground.detection.learning.known_species import IGNORED_FALL
from skycount_ground.detection.learning.new_species import SCORE_SLOPE, THRESHOLD, SpeciesHead

TINY = 1e-6
SECOND_ZOOM, MIN_REDUCED_LENGTH_PX = 0.75, 22  # a shorter animal has no detail to spare, and is seen at full size again
SAME_SPOT_LENGTHS = 0.6  # a kept species' box this near a new species' peak gives way to it


def assemble(network: Network, kept_species: int, site: Head | None, new: SpeciesHead | None) -> ModelProto:
    """The kept species come first in `scores`, and then the new. The network's other outputs stay as they are."""
    graph, outputs = Graph(network.model.onnx), {port.name: port.name for port in network.model.onnx.graph.output}
    boxes, scores = graph.take_output("boxes"), graph.take_output("scores")
    grid = _grid(graph, boxes)
    if site:
        clipped = graph("Clip", scores, TINY, 1 - 1e-4)
        logits = graph("Log", graph("Div", clipped, graph("Sub", 1.0, clipped)))
        shift = _sampled(graph, add_head(graph, site), grid, "bilinear")
        shift = graph("Sub", shift, graph("Clip", shift, -IGNORED_FALL, 0.0))
        scores = graph("Sigmoid", graph("Add", logits, shift))
    if new:
        logits = add_head(graph, new.head)
        if not kept_species:
            logits = graph("Mul", graph("Add", logits, _second_view(graph, network, new, logits)), 0.5)
        peaks = _peak_scores(graph, logits, new)
        new_boxes, new_scores = _squares(graph, peaks, new), _rows(graph, peaks)
        if kept_species:
            scores = graph(
                "Mul", scores, graph("Sub", 1.0, _sampled(graph, _taken(graph, peaks, new), grid, "nearest"))
            )
            scores = graph("Pad", scores, [0, 0, 0, 0, 0, len(new.lengths_px)])
            new_scores = graph("Concat", scores, graph("Pad", new_scores, [0, 0, kept_species, 0, 0, 0]), axis=1)
            new_boxes = graph("Concat", boxes, new_boxes, axis=1)
        boxes, scores = new_boxes, new_scores
    return graph.finish(**outputs | {"boxes": boxes, "scores": scores})


def _second_view(graph: Graph, network: Network, new: SpeciesHead, first: str) -> str:
    """The head's logits for the picture upside down and smaller, laid over those of the first view.

    Their mean is steadier than either, above all for animals larger than those that were marked.
    """
    head, zoom = new.head, SECOND_ZOOM if new.lengths_px.min() >= MIN_REDUCED_LENGTH_PX else 1.0
    planes = graph("Transpose", graph("Cast", "pixels", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    small = graph("Resize", _upside_down(graph, planes), "", [1.0, 1.0, zoom, zoom], mode="linear")
    sides = graph("Gather", graph("Shape", small), [2, 3])
    whole = graph("Mul", graph("Div", graph("Add", sides, SIDE_MULTIPLE_PX - 1), SIDE_MULTIPLE_PX), SIDE_MULTIPLE_PX)
    padded = graph("Pad", small, graph("Concat", [0] * 6, graph("Sub", whole, sides), axis=0), float(PADDING_GREY))
    prefix = graph.graft(network.model.onnx, graph("Transpose", padded, perm=[0, 2, 3, 1]))
    logits = add_head(graph, replace(head, taps=tuple(replace(tap, tensor=prefix + tap.tensor) for tap in head.taps)))
    logits = graph("Slice", logits, [0, 0], graph("Div", sides, head.cell_px), [2, 3])
    return _upside_down(graph, graph("Resize", logits, "", "", graph("Shape", first), mode="linear"))


def _upside_down(graph: Graph, planes: str) -> str:
    return graph("Slice", planes, [-1, -1], [-(2**31)] * 2, [2, 3], [-1, -1])


def _taken(graph: Graph, peaks: str, new: SpeciesHead) -> str:
    """1 round each new animal that counts, and 0 elsewhere."""
    reach = round(SAME_SPOT_LENGTHS * new.lengths_px.max() / new.head.cell_px)
    counted = graph("GreaterOrEqual", graph("ReduceMax", peaks, axes=[1]), THRESHOLD)
    ones = graph("Cast", counted, to=TensorProto.FLOAT)
    return graph("MaxPool", ones, kernel_shape=[2 * reach + 1] * 2, pads=[reach] * 4)


def _peak_scores(graph: Graph, logits: str, new: SpeciesHead) -> str:
    """(batch, species, rows, columns): the score at each peak, as `heat_maps.peaks` finds them, and 0 elsewhere."""
    species, length_px, cell_px = len(new.lengths_px), new.lengths_px.min(), new.head.cell_px
    kernel, side = blur_kernel(length_px, cell_px), peak_side_cells(length_px, cell_px)
    heat = graph("Sigmoid", logits)
    heat = graph("Pad", heat, [0, 0, len(kernel) // 2, len(kernel) // 2] * 2, mode="edge")
    heat = graph("Conv", heat, np.tile(kernel, (species, 1, 1, 1)), group=species)
    best = graph("MaxPool", graph("ReduceMax", heat, axes=[1]), kernel_shape=[side, side], pads=[side // 2] * 4)
    is_peak = graph("Cast", graph("GreaterOrEqual", heat, graph("Max", best, MIN_PEAK)), to=TensorProto.FLOAT)
    ratios = graph("Div", graph("Max", heat, TINY), np.reshape(new.counting_heats, (1, -1, 1, 1)))
    logits = graph("Mul", graph("Log", ratios), SCORE_SLOPE)
    return graph("Mul", graph("Sigmoid", logits), is_peak)


def _squares(graph: Graph, peaks: str, new: SpeciesHead) -> str:
    """A box for each cell, as long as the species that scores best there."""
    shape, cell_px = graph("Shape", peaks), float(new.head.cell_px)
    x, y = (
        graph("Mul", graph("Add", graph("Cast", _count_to(graph, shape, axis), to=TensorProto.FLOAT), 0.5), cell_px)
        for axis in (3, 2)
    )
    centres = graph(
        "Add",
        graph("Mul", graph("Reshape", x, [1, 1, -1, 1]), [1.0, 0.0, 1.0, 0.0]),
        graph("Mul", graph("Reshape", y, [1, -1, 1, 1]), [0.0, 1.0, 0.0, 1.0]),
    )
    corners = np.outer(new.lengths_px / 2, [-1, -1, 1, 1])
    boxes = graph("Add", centres, graph("Gather", corners, graph("ArgMax", peaks, axis=1, keepdims=0)))
    return graph("Reshape", boxes, [0, -1, 4])


def _count_to(graph: Graph, shape: str, axis: int) -> str:
    return graph("Range", 0, graph("Gather", shape, axis), 1)


def _rows(graph: Graph, planes: str) -> str:
    """From (batch, channels, rows, columns) to (batch, cells, channels)."""
    return graph("Transpose", graph("Reshape", planes, [0, 0, -1]), perm=[0, 2, 1])


def _grid(graph: Graph, boxes: str) -> str:
    """The boxes' centres as GridSample takes them: (batch, n, 1, 2), from -1 to 1 across the picture."""
    size = graph("Cast", graph("Gather", graph("Shape", "pixels"), [2, 1]), to=TensorProto.FLOAT)
    doubled = graph("Add", graph("Gather", boxes, [0, 1], axis=2), graph("Gather", boxes, [2, 3], axis=2))
    return graph("Unsqueeze", graph("Sub", graph("Div", doubled, size), 1.0), [2])


def _sampled(graph: Graph, plane: str, grid: str, mode: str) -> str:
    return _rows(graph, graph("GridSample", plane, grid, mode=mode, padding_mode="border"))
