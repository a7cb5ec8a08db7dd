"""A float graph whose convolutions multiply in 8 bits, where the file says what range their inputs have.

The file keeps its float weights, for training and for the runtimes that gain nothing by this.
"""

import json
from contextlib import suppress

import numpy as np

from skycount_core.graphs import to_floats, to_tensor
from skycount_core.onnx_messages import AttributeProto, ModelProto, NodeProto, TensorProto

RANGE_KEY = "input_range"
INPUT_STEPS = 255
LARGEST_INPUT = 1e6
LARGEST_WEIGHT = 63  # larger ones can overflow on x86 processors without VNNI


def input_range(node: NodeProto) -> tuple[float, float] | None:
    """None too for a range that is damaged or empty, so that its convolution stays in floats."""
    for entry in node.metadata_props:
        if entry.key == RANGE_KEY and node.op_type == "Conv":
            with suppress(TypeError, ValueError):
                low, high = json.loads(entry.value)
                if -LARGEST_INPUT < low <= 0 <= high < LARGEST_INPUT and high - low > 1 / LARGEST_INPUT:
                    return low, high
    return None


def set_input_range(node: NodeProto, low: float, high: float) -> None:
    del node.metadata_props[:]
    node.metadata_props.add(key=RANGE_KEY, value=json.dumps([min(low, 0.0), high]))


def with_8_bit_convolutions(model: ModelProto) -> ModelProto:
    result = ModelProto()
    result.CopyFrom(model)
    kernels = {tensor.name: tensor for tensor in model.graph.initializer}
    kernels |= {node.output[0]: kernels[node.input[0]] for node in model.graph.node if _casts(node, kernels)}
    result.graph.ClearField("node")
    for node in model.graph.node:
        limits = input_range(node)
        inputs = _quantise(result, node, kernels[node.input[1]], *limits) if limits else []
        result.graph.node.append(node)
        result.graph.node[-1].input[: len(inputs)] = inputs
    return result


def _casts(node: NodeProto, tensors: dict[str, TensorProto]) -> bool:
    return node.op_type == "Cast" and node.input[0] in tensors


def _quantise(model: ModelProto, convolution: NodeProto, kernel: TensorProto, low: float, high: float) -> list[str]:
    """Adds the rounded input and the rounded kernel, and gives their names."""

    def constant(role: str, values: np.ndarray) -> str:
        model.graph.initializer.append(to_tensor(f"{convolution.output[0]}/{role}", values))
        return model.graph.initializer[-1].name

    def add(role: str, operation: str, *inputs: str) -> str:
        name, by_output = f"{convolution.output[0]}/{role}", AttributeProto(name="axis", type=AttributeProto.INT, i=0)
        model.graph.node.add(op_type=operation, input=inputs, output=[name], attribute=[by_output])
        return name

    step = (high - low) / INPUT_STEPS
    grid = constant("step", np.array(step)), constant("zero", np.array(round(-low / step), np.uint8))
    weights = to_floats(kernel)
    steps = np.abs(weights).max((1, 2, 3)).clip(1e-8) / LARGEST_WEIGHT
    levels = constant("levels", (weights / steps[:, None, None, None]).round().astype(np.int8))
    return [
        add("input", "DequantizeLinear", add("bytes", "QuantizeLinear", convolution.input[0], *grid), *grid),
        add("kernel", "DequantizeLinear", levels, constant("steps", steps)),
    ]
