"""Compare each runtime's output with ONNX Runtime's on the CPU, and time it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np

from skycount_core.model_file import ModelFile
from skycount_core.pictures import Pixels
from skycount_core.runtimes import REFERENCE_RUNTIME, RUNTIMES, RuntimeUnavailableError, is_present, open_session
from skycount_core.runtimes.int8_graph import input_range
from skycount_core.runtimes.session import Outputs, Session
from skycount_core.tiling import padded_batch

# Above what rounding to 8 or 16 bits does to the shipped models, and far below what a broken kernel does.
MAX_SCORE_GAP = {"float16": 0.1, "int8": 0.3}
MAX_BOX_GAP_PX = 3.0
COMPARED_BOX_SCORE = 0.3
TIMED_ROUNDS = 3


@dataclass(frozen=True)
class Check:
    runtime: str
    verdict: Literal["ok", "not installed", "cannot start", "wrong output"]
    ms_per_megapixel: float | None = None  # of the network's input, with every worker busy
    score_gap: float | None = None
    box_gap_px: float | None = None
    cause: str | None = None


def check_runtimes(model: ModelFile, picture: Pixels, runtimes: tuple[str, ...] = RUNTIMES) -> Iterator[Check]:
    """`picture` is at the model's scale, and should hold animals."""
    batch = padded_batch([picture])
    expected = open_session(model, REFERENCE_RUNTIME).run(batch)
    has_ranges = any(map(input_range, model.onnx.graph.node))
    for runtime in runtimes:
        if runtime in RUNTIMES and not is_present(runtime):
            yield Check(runtime, "not installed")
            continue
        try:
            session = open_session(model, runtime)
        except RuntimeUnavailableError as error:
            yield Check(runtime, "cannot start", cause=str(error))
            continue
        score_gap, box_gap_px = output_gaps(expected, session.run(batch))
        precision = "int8" if has_ranges and runtime == "openvino" else model.info.precision
        agrees = score_gap <= MAX_SCORE_GAP[precision] and (box_gap_px or 0) <= MAX_BOX_GAP_PX
        yield Check(runtime, "ok" if agrees else "wrong output", _pace(session, batch), score_gap, box_gap_px)


def output_gaps(expected: Outputs, actual: Outputs) -> tuple[float, float | None]:
    """The largest difference in score, and in the edges of boxes that score well. A NaN counts as far off."""

    def gap(name: str) -> np.ndarray:
        return np.nan_to_num(np.abs(expected[name] - actual[name]), nan=1e6)

    if "heat" in expected:
        return float(gap("heat").max()), None
    compared = expected["scores"].max(-1) >= COMPARED_BOX_SCORE
    return float(gap("scores").max()), float(gap("boxes")[compared].max(initial=0))


def _pace(session: Session, batch: Pixels) -> float:
    rounds_s = []
    with ThreadPoolExecutor(session.workers) as pool:
        for _ in range(1 + TIMED_ROUNDS):
            started = time.perf_counter()
            list(pool.map(session.run, [batch] * session.workers))
            rounds_s.append(time.perf_counter() - started)
    return 1000 * min(rounds_s) / (session.workers * batch[..., 0].size / 1e6)
