"""Trace a network into the ONNX graph that `skycount_core.model_file` describes, and keep its weights trainable."""

import copy
import io
import math
import warnings

import numpy as np
import onnx
import torch
from onnx import ModelProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from skycount_training.losses.gate import MISS_WEIGHT
from skycount_training.models import Network, fold
from skycount_training.models.gate import Gate
from skycount_training.networks import WEIGHT_PREFIX, Model, normalise

OPSET = 17
TRACE_SHAPE = (2, 96, 128, 3)


class _Detecting(nn.Module):
    def __init__(self, network: Network, slope_and_bias: np.ndarray) -> None:
        super().__init__()
        self.network = network
        self.slope, self.bias = (nn.Parameter(torch.tensor(row, dtype=torch.float32)) for row in slope_and_bias)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.network(normalise(pixels.float().permute(0, 3, 1, 2)))[-1]
        scores = prediction.scores().transpose(1, 2).clamp(1e-6, 0.99)
        scores = ((scores / (1 - scores)).log() * self.slope[:, None] + self.bias[:, None]).sigmoid()
        return prediction.boxes, scores.transpose(1, 2)


class _Gating(nn.Module):
    def __init__(self, network: Gate) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        # Training weighted misses up, which raised the odds by that weight.
        return (self.network(normalise(pixels.float().permute(0, 3, 1, 2))) - math.log(MISS_WEIGHT)).sigmoid()


def trace(network: Model, slope_and_bias: np.ndarray | None = None, fuse: bool = False) -> ModelProto:
    """A float32 graph. `slope_and_bias` (2, species) calibrates a detector's scores in logits.

    Unless `fuse` folds the batch norms away, the graph's weights keep their names, and runtimes fold them on loading.
    """
    folded = fold(copy.deepcopy(network).cpu().eval().to(memory_format=torch.contiguous_format))  # type: ignore[call-overload]
    wrapper: nn.Module
    if isinstance(folded, Gate):
        wrapper, outputs = _Gating(folded), {"heat": {0: "batch", 1: "rows", 2: "columns"}}
    else:
        unchanged = np.outer([1.0, 0.0], np.ones(folded.spec.classes))
        wrapper = _Detecting(folded, unchanged if slope_and_bias is None else slope_and_bias)
        outputs = {name: {0: "batch", 1: "n"} for name in ("boxes", "scores")}
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            wrapper.eval(),
            (torch.zeros(TRACE_SHAPE, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=list(outputs),
            dynamic_axes={"pixels": {0: "batch", 1: "height", 2: "width"}, **outputs},
            opset_version=OPSET,
            do_constant_folding=fuse,
            dynamo=False,  # the tracing exporter keeps the weights' names
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        node.doc_string = ""
    return model


def _storable(weights: np.ndarray) -> np.ndarray:
    """Kernels in float16. Biases and batch-norm statistics are few, and need float32's range."""
    return weights.astype(np.float16) if weights.dtype == np.float32 and weights.ndim > 1 else weights


def store_weights(model: ModelProto, network: Model) -> None:
    """Halve the graph's kernels, and add whatever else `train` needs as the file's training information."""
    state = {WEIGHT_PREFIX + name: weights.cpu().numpy() for name, weights in network.state_dict().items()}
    casts, renamed = [], {}
    for tensor in model.graph.initializer:
        if (weights := state.pop(tensor.name, None)) is not None and _storable(weights).dtype != weights.dtype:
            renamed[tensor.name] = f"{tensor.name}:float32"
            casts.append(helper.make_node("Cast", [tensor.name], [renamed[tensor.name]], to=TensorProto.FLOAT))
            tensor.CopyFrom(numpy_helper.from_array(_storable(weights), tensor.name))
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    for cast in casts:
        model.graph.node.insert(0, cast)
    rest = model.training_info.add().initialization
    rest.name = "weights"
    rest.initializer.extend(numpy_helper.from_array(_storable(weights), name) for name, weights in state.items())
