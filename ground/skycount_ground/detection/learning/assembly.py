"""Join learnt heads to the frozen verifier, as a graph that gives `boxes` and `scores` like any other."""

import numpy as np

from skycount_core.graphs import Graph
from skycount_core.heads import Head, add_head
from skycount_core.onnx_messages import ModelProto, TensorProto
from skycount_ground.detection.learning.features import Network
from skycount_ground.detection.learning.heat_maps import MIN_PEAK, blur_kernel, peak_side_cells
from skycount_ground.detection.learning.new_species import SpeciesHead

TINY = 1e-6
SAME_SPOT_LENGTHS = 0.6  # a kept species' box this near a new species' peak gives way to it


def assemble(network: Network, kept_species: int, site: Head | None, new: SpeciesHead | None) -> ModelProto:
    """The kept species come first in `scores`, and then the new."""
    graph = Graph(network.model.onnx)
    if kept_species:
        boxes, scores = graph.take_output("boxes"), graph.take_output("scores")
        grid = _grid(graph, boxes)
        if site:
            clipped = graph("Clip", scores, TINY, 1 - 1e-4)
            logits = graph("Log", graph("Div", clipped, graph("Sub", 1.0, clipped)))
            scores = graph("Sigmoid", graph("Add", logits, _sampled(graph, add_head(graph, site), grid, "bilinear")))
        if new is None:
            return graph.finish(boxes=boxes, scores=scores)
    else:
        graph.take_output("boxes"), graph.take_output("scores")
    assert new is not None
    chances = _peak_chances(graph, new)
    new_boxes, new_scores = _squares(graph, chances, new), _rows(graph, chances)
    if not kept_species:
        return graph.finish(boxes=new_boxes, scores=new_scores)
    reach = round(SAME_SPOT_LENGTHS * new.lengths_px.max() / new.head.cell_px)
    counted = graph("GreaterOrEqual", chances, np.reshape(new.thresholds, (1, -1, 1, 1)))
    taken = graph("ReduceMax", graph("Cast", counted, to=TensorProto.FLOAT), axes=[1])
    taken = graph("MaxPool", taken, kernel_shape=[2 * reach + 1] * 2, pads=[reach] * 4)
    scores = graph("Mul", scores, graph("Sub", 1.0, _sampled(graph, taken, grid, "nearest")))
    scores = graph("Pad", scores, [0, 0, 0, 0, 0, len(new.thresholds)])
    new_scores = graph("Pad", new_scores, [0, 0, kept_species, 0, 0, 0])
    return graph.finish(
        boxes=graph("Concat", boxes, new_boxes, axis=1), scores=graph("Concat", scores, new_scores, axis=1)
    )


def _peak_chances(graph: Graph, new: SpeciesHead) -> str:
    """(batch, species, rows, columns): calibrated at each peak, as `heat_maps.peaks` finds them, and 0 elsewhere."""
    species, length_px, cell_px = len(new.thresholds), new.lengths_px.min(), new.head.cell_px
    kernel, side = blur_kernel(length_px, cell_px), peak_side_cells(length_px, cell_px)
    heat = graph("Sigmoid", add_head(graph, new.head))
    heat = graph("Pad", heat, [0, 0, len(kernel) // 2, len(kernel) // 2] * 2, mode="edge")
    heat = graph("Conv", heat, np.tile(kernel, (species, 1, 1, 1)), group=species)
    best = graph("MaxPool", graph("ReduceMax", heat, axes=[1]), kernel_shape=[side, side], pads=[side // 2] * 4)
    is_peak = graph("Cast", graph("GreaterOrEqual", heat, graph("Max", best, MIN_PEAK)), to=TensorProto.FLOAT)
    slopes, biases = new.lines.T.reshape(2, 1, -1, 1, 1)
    logits = graph("Add", graph("Mul", graph("Log", graph("Max", heat, TINY)), slopes), biases)
    return graph("Mul", graph("Sigmoid", logits), is_peak)


def _squares(graph: Graph, chances: str, new: SpeciesHead) -> str:
    """A box for each cell, as long as the species that scores best there."""
    shape, cell_px = graph("Shape", chances), float(new.head.cell_px)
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
    boxes = graph("Add", centres, graph("Gather", corners, graph("ArgMax", chances, axis=1, keepdims=0)))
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
