"""Hand-built model files that find coloured squares on any dull ground, for fast tests.

A red square is a seal, a green one a gull and a blue one a sheep. At 4 cm a pixel a square should be
12 to 40 px wide, and at least 32 px from the next of its colour. Boxes are true to a pixel or two.
"""

from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper, parser

from skycount_core.heads import Head, Tap
from skycount_core.model_file import METADATA_KEY, ModelInfo, Species

CM_PER_PX = 4.0
SPECIES = (Species("seal", 1.0, 0.3, 3.0), Species("gull", 0.6, 0.2, 2.0), Species("sheep", 1.0, 0.3, 3.0))
COLOURS_BGR = {"seal": (0, 0, 255), "gull": (0, 255, 0), "sheep": (255, 0, 0)}
SCORE = 0.9

# `paint` is 1 where one channel stands well above the other two.
_PAINT = """
    floats = Cast<to=1>(pixels)
    planes = Transpose<perm=[0, 3, 1, 2]>(floats)
    contrast = Conv(planes, colours, colour_bias)
    paint = Clip(contrast, zero, one)
"""
_GATE = f"""
gate (uint8[batch, height, width, 3] pixels) => (float[batch, rows, columns] heat) {{
    {_PAINT}
    any_paint = ReduceMax<axes=[1]>(paint)
    peak = MaxPool<kernel_shape=[8, 8], strides=[8, 8]>(any_paint)
    scaled = Mul(peak, score)
    heat = Squeeze(scaled, second_axis)
}}
"""
# Each 4 px cell that is full of paint gives the bounds of its colour within 28 px, and scores by the paint there.
_DETECTOR = f"""
detector (uint8[batch, height, width, 3] pixels) => (float[batch, n, 4] boxes, float[batch, n, 3] scores) {{
    {_PAINT}
    painted = Round(paint)
    nothing = Mul(painted, zero)
    ones = Add(nothing, one)
    x = CumSum(ones, x_axis)
    y = CumSum(ones, y_axis)
    from_right = Sub(far, x)
    from_bottom = Sub(far, y)
    x1_paint = Mul(painted, from_right)
    y1_paint = Mul(painted, from_bottom)
    x2_paint = Mul(painted, x)
    y2_paint = Mul(painted, y)
    edges = Concat<axis=1>(x1_paint, y1_paint, x2_paint, y2_paint)
    cell_edges = MaxPool<kernel_shape=[4, 4], strides=[4, 4]>(edges)
    near_edges = MaxPool<kernel_shape=[15, 15], pads=[7, 7, 7, 7]>(cell_edges)
    edge_rows = Reshape(near_edges, by_edge)
    edge_columns = Transpose<perm=[0, 2, 1]>(edge_rows)
    signed = Mul(edge_columns, edge_signs)
    boxes = Add(signed, edge_offsets)
    fill = AveragePool<kernel_shape=[4, 4], strides=[4, 4]>(painted)
    full = Floor(fill)
    near_fill = AveragePool<kernel_shape=[15, 15], pads=[7, 7, 7, 7], count_include_pad=1>(fill)
    bonus = Mul(near_fill, bonus_weight)
    cell_score = Add(bonus, score)
    own_score = Mul(full, cell_score)
    score_planes = Unsqueeze(own_score, last_axis)
    species_planes = Mul(score_planes, own_species)
    scores = Reshape(species_planes, by_species)
}}
"""


def write_gate(path, species=("seal", "gull", "sheep"), **changes):
    """A gate at 8 cm a pixel that is blind to the species left out. `changes` replace fields of its ModelInfo."""
    fields = {"kind": "gate", "cm_per_px": 2 * CM_PER_PX, "stride_px": 8} | changes
    return _write(path, _GATE, species, {"second_axis": np.array([1])}, fields)


def write_detector(path, species=("seal", "gull", "sheep"), **changes):
    """A detector at 4 cm a pixel that is blind to the species left out. `changes` replace fields of its ModelInfo."""
    far = 4096
    constants = {
        "x_axis": np.array(3),
        "y_axis": np.array(2),
        "far": np.float32(far),
        "by_edge": np.array([0, 4, -1]),
        "edge_signs": np.float32([-1, -1, 1, 1]),
        "edge_offsets": np.float32([far - 1, far - 1, 0, 0]),
        "bonus_weight": np.float32(0.09),
        "last_axis": np.array([4]),
        "own_species": np.eye(3, dtype=np.float32).reshape(1, 3, 1, 1, 3),
        "by_species": np.array([0, -1, 3]),
    }
    return _write(path, _DETECTOR, species, constants, {"kind": "detector", "cm_per_px": CM_PER_PX} | changes)


def red_head():
    """A learnt head for these gates, which warms to seals."""
    redness = np.tile(np.float32([-0.5, -0.5, 1]), 64)[:, None] / 64
    return Head((Tap("planes", 1, 3),), 8, redness, np.float32([-30]), np.float32([[1]]), np.float32([-8]))


def paint(picture, species, xyxy_px):
    """Draw one animal on a BGR picture, in place."""
    x1, y1, x2, y2 = (max(0, round(edge)) for edge in xyxy_px)
    picture[y1:y2, x1:x2] = COLOURS_BGR[species]


def _write(path, graph_text, species, constants, fields):
    seen = np.float32([np.array(colour) / 255 * (name in species) for name, colour in COLOURS_BGR.items()])
    constants |= {
        "colours": ((1.5 * seen - 0.5) / 16)[..., None, None],
        "colour_bias": np.full(3, -7, np.float32),
        "zero": np.float32(0),
        "one": np.float32(1),
        "score": np.float32(SCORE),
    }
    graph = parser.parse_graph(graph_text)
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items())
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    defaults = {"species": SPECIES, "training_cm_per_px": CM_PER_PX, "confident_score": 0.5, "floor_score": 0.1}
    helper.set_model_props(model, {METADATA_KEY: ModelInfo("toy", **defaults | fields).to_json()})
    Path(path).write_bytes(model.SerializeToString())
    return Path(path)
