"""The libraries that run a model file, behind one interface."""

import logging
import os

from skycount_core.model_file import SIDE_MULTIPLE_PX, ModelFile, ModelFileError
from skycount_core.runtimes.session import RuntimeUnavailableError, Session

__all__ = ["REFERENCE_RUNTIME", "RUNTIMES", "RuntimeUnavailableError", "Session", "is_present", "open_session"]

RUNTIMES = ("tensorrt", "cuda", "openvino", "onnxruntime")  # fastest first
REFERENCE_RUNTIME = "onnxruntime"

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported

logger = logging.getLogger(__name__)


def is_present(runtime: str) -> bool:
    from skycount_core.runtimes import onnx_runtime, open_vino

    return open_vino.is_present() if runtime == "openvino" else onnx_runtime.is_present(runtime)


def open_session(model: ModelFile, runtime: str | None = None, *, check: bool = True) -> Session:
    """Load a model on the runtime asked for, or fail. With none asked for, take the fastest that works here.

    Without `check`, the graph may give other outputs than a model file's.
    """
    if check:
        _check_graph(model)
    if runtime is not None:
        return _open(model, runtime)
    for name in RUNTIMES[:-1]:
        if is_present(name):
            try:
                return _open(model, name)
            except RuntimeUnavailableError as error:
                logger.warning("%s; trying the next runtime", error)
    return _open(model, RUNTIMES[-1])


def _check_graph(model: ModelFile) -> None:
    graph, info = model.onnx.graph, model.info
    outputs = {"heat"} if info.kind == "gate" else {"boxes", "scores"}
    whole_cells = info.kind != "gate" or (info.stride_px > 0 and SIDE_MULTIPLE_PX % info.stride_px == 0)
    if [port.name for port in graph.input] != ["pixels"] or not outputs <= {port.name for port in graph.output}:
        raise ModelFileError(f"{model.path}: a {info.kind} must take pixels and give {' and '.join(sorted(outputs))}")
    if not (whole_cells and info.species and info.cm_per_px > 0 and info.training_cm_per_px > 0):
        raise ModelFileError(f"{model.path}: its description lacks a species, a scale or a usable stride")


def _open(model: ModelFile, runtime: str) -> Session:
    from skycount_core.runtimes import onnx_runtime, open_vino

    if runtime not in RUNTIMES:
        raise RuntimeUnavailableError(f"no runtime is called {runtime!r}; choose from {', '.join(RUNTIMES)}")
    if not is_present(runtime):
        raise RuntimeUnavailableError(f"the {runtime} runtime is not installed; `skycount doctor` lists those that are")
    if runtime == "openvino":
        return open_vino.OpenVinoSession(model)
    return onnx_runtime.OnnxRuntimeSession(model, runtime)
