"""Static INT8 quantisation, in the QDQ form that both OpenVINO and ONNX Runtime run."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto

import skycount_core.runtimes  # noqa: F401  (turns ONNX Runtime's telemetry off before it is imported)

QUANTISED_OPERATIONS = ("Conv", "Relu", "Add", "Resize", "MaxPool")


class _Batches:
    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        for batch in self._batches:
            batch[0, 0, :2] = [[0], [255]]  # the input's range is then exactly a byte's
            return {"pixels": batch}
        return None


def quantise(model: ModelProto, batches: Iterable[np.ndarray]) -> ModelProto:
    """`model` has its batch norms folded. `batches` are typical inputs, which set each tensor's range."""
    from onnxruntime import quantization

    logging.disable(logging.WARNING)  # it advises a preprocessing step that tracing has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantization.quantize_static(
                source,
                target,
                _Batches(batches),
                op_types_to_quantize=list(QUANTISED_OPERATIONS),
                nodes_to_exclude=after_the_features(model),
                per_channel=True,
                reduce_range=True,  # 8-bit weights can overflow on x86 processors without VNNI
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
            )
            return onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)


def after_the_features(model: ModelProto) -> list[str]:
    """The last convolutions and all that follows them: logits and box coordinates need more than 256 levels."""
    feeds_a_conv: set[str] = set()
    names = []
    for node in reversed(model.graph.node):
        is_inner = any(output in feeds_a_conv for output in node.output)
        if is_inner or node.op_type == "Conv":
            feeds_a_conv.update(node.input)
        if not is_inner:
            names.append(node.name)
    return names
