"""Note in a float graph what range each convolution's input has, so that a CPU can multiply it in 8 bits."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skycount_core.graphs import Graph
from skycount_core.model_file import ModelFile
from skycount_core.runtimes import REFERENCE_RUNTIME, open_session
from skycount_core.runtimes.int8_graph import set_input_range
from skycount_training.export.quantise import after_the_features

MIN_INPUT_CHANNELS = 16  # fewer, as in a depthwise convolution, run no faster in 8 bits
CLIPPED_SHARE = 0.02  # of the batches may reach beyond the range


def note_input_ranges(model: ModelFile, batches: Iterable[np.ndarray]) -> None:
    """`batches` are typical inputs."""
    graph, last = model.onnx.graph, set(after_the_features(model.onnx))
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    shapes |= {node.output[0]: shapes.get(node.input[0], ()) for node in graph.node if node.op_type == "Cast"}
    inner = [node for node in graph.node if node.op_type == "Conv" and node.name not in last]
    chosen = {f"input{n}": node for n, node in enumerate(inner) if shapes[node.input[1]][1] >= MIN_INPUT_CHANNELS}
    tapped = Graph(model.onnx).finish(**{name: node.input[0] for name, node in chosen.items()})
    session = open_session(replace(model, onnx=tapped), REFERENCE_RUNTIME, check=False)
    reach = [[(-inputs[name].min(), inputs[name].max()) for name in chosen] for inputs in map(session.run, batches)]
    for node, (below, above) in zip(chosen.values(), np.quantile(reach, 1 - CLIPPED_SHARE, 0).tolist(), strict=True):
        set_input_range(node, -round(below, 3), round(above, 3))
