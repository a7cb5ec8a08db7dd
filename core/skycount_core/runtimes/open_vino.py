"""OpenVINO on the CPU."""

import hashlib
import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skycount_core.model_file import ModelFile
from skycount_core.runtimes import channel_norm, int8_graph
from skycount_core.runtimes.compiled_cache import cached
from skycount_core.runtimes.session import (
    CPU_BATCH_PIXELS,
    Outputs,
    Shape,
    cpu_count,
    cpu_workers,
    load_failure,
)

_starting = Lock()


def is_present() -> bool:
    return find_spec("openvino") is not None


@cache
def _started_core() -> Any:
    """Call it under `_starting`. OpenVINO's bindings deadlock if two threads make the same first call at once."""
    # Importing OpenVINO sends a usage event through this package. Without it, OpenVINO uses a stub that sends nothing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    core, pixels = openvino.Core(), openvino.opset13.parameter([1], np.uint8)
    trivial = openvino.Model([openvino.opset13.convert(pixels, np.float32)], [pixels])
    core.compile_model(trivial, "CPU", _settings()).create_infer_request().infer(
        [np.zeros(1, np.uint8)], share_inputs=True
    )
    return core


def _settings() -> dict[str, Any]:
    return {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": cpu_count() // cpu_workers(), "ENABLE_CPU_PINNING": False}


class OpenVinoSession:
    """Each worker has a compiled copy with one stream, which runs in the caller's thread.

    One copy with several streams hands every call to a thread of its own, and cores stand idle meanwhile.
    """

    runtime = "openvino"
    batch_pixels = CPU_BATCH_PIXELS

    def __init__(self, model: ModelFile) -> None:
        self.workers = cpu_workers()
        self._onnx = model.onnx
        self._digest = hashlib.sha256(model.onnx.SerializeToString()).hexdigest()
        self._names = [output.name for output in model.onnx.graph.output]
        try:
            with _starting:
                self._core = _started_core()
            self._any_shape = self._requests()
        except (ImportError, KeyError, RuntimeError, ValueError) as error:
            raise load_failure(self.runtime, model, error) from None
        self._prepared: dict[Shape, SimpleQueue[Any]] = {}

    def prepare(self, shape: Shape) -> None:
        """With a fixed shape, the first convolution reads the pixels where they lie."""
        if shape not in self._prepared:
            self._prepared = {shape: self._requests(shape)}

    def run(self, pixels: NDArray[np.uint8]) -> Outputs:
        idle = self._prepared.get(pixels.shape, self._any_shape)
        request = idle.get()
        try:
            outputs = request.infer([pixels], share_inputs=True)
            return {name: outputs[name] for name in self._names}
        finally:
            idle.put(request)

    def _requests(self, shape: Shape | None = None) -> SimpleQueue[Any]:
        """A queue of idle requests, one for each worker."""
        key = repr((self._digest, shape, _settings(), _compiler(self._core)))
        compiled = cached(self.runtime, key, lambda: self._compile(shape))
        idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self.workers):
            idle.put(self._core.import_model(compiled, "CPU", _settings()).create_infer_request())
        return idle

    def _compile(self, shape: Shape | None) -> bytes:
        rewritten = channel_norm.without_norm_transposes(int8_graph.with_8_bit_convolutions(self._onnx))
        with _starting:
            graph = self._core.read_model(rewritten.SerializeToString())
        if shape:
            graph.reshape(list(shape))
        return bytes(self._core.compile_model(graph, "CPU", _settings()).export_model().getvalue())


def _compiler(core: Any) -> tuple[object, ...]:
    """All that a compiled network depends on, beside its graph and settings."""
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    rewriting = [Path(str(module.__file__)).read_bytes() for module in (channel_norm, int8_graph)]
    return core.get_versions("CPU")["CPU"].build_number, processor, os.environ.get("ONEDNN_MAX_CPU_ISA"), rewriting
