import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from skycount_core import runtimes
from skycount_core.model_file import ModelFileError, read_model
from skycount_core.runtimes import RuntimeUnavailableError, onnx_runtime, open_session
from skycount_core.runtimes.checks import check_runtimes, output_gaps
from skycount_core.runtimes.int8_graph import RANGE_KEY, with_8_bit_convolutions
from tests import toy_models

pytestmark = pytest.mark.filterwarnings("ignore:Specified provider")


@pytest.fixture
def gate(tmp_path):
    return read_model(toy_models.write_gate(tmp_path / "gate.onnx"))


@pytest.fixture
def listed_but_broken_gpu(monkeypatch, tmp_path):
    """As with ONNX Runtime's GPU build on a machine that lacks the driver."""
    if runtimes.is_present("cuda"):
        pytest.skip("this machine has a GPU build")
    monkeypatch.setenv("SKYCOUNT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(onnx_runtime, "is_present", lambda runtime: True)


@pytest.mark.parametrize("write", [toy_models.write_gate, toy_models.write_detector])
def test_every_runtime_that_is_installed_agrees_with_the_cpu(tmp_path, write):
    picture = np.full((64, 96, 3), 120, np.uint8)
    toy_models.paint(picture, "sheep", (20, 20, 44, 44))
    checks = list(check_runtimes(read_model(write(tmp_path / "model.onnx")), picture))
    assert [check.verdict for check in checks] == [
        "ok" if runtimes.is_present(name) else "not installed" for name in runtimes.RUNTIMES
    ]


@pytest.mark.parametrize(
    "limits", ["[0, 0]", "[0, -5]", "[1, 9]", "[0, Infinity]", "[NaN, 1]", "[0]", "5", "[0, 2", '"ab"']
)
def test_a_damaged_input_range_leaves_its_convolution_in_floats(gate, limits):
    convolutions = [node for node in gate.onnx.graph.node if node.op_type == "Conv"]
    for node in convolutions:
        node.metadata_props.add(key=RANGE_KEY, value=limits)
    assert convolutions and with_8_bit_convolutions(gate.onnx) == gate.onnx


def test_wrong_or_missing_numbers_count_as_disagreement():
    expected = {"scores": np.float32([[[0.9], [0.0]]]), "boxes": np.zeros((1, 2, 4), np.float32)}
    actual = {"scores": np.float32([[[np.nan], [0.0]]]), "boxes": np.float32([[[0, 0, 0, 5], [99, 0, 0, 0]]])}
    score_gap, box_gap_px = output_gaps(expected, actual)
    assert (score_gap > 1, box_gap_px) == (True, 5)


@pytest.mark.parametrize("runtime", ["cuda", "tensorrt"])
def test_a_runtime_that_was_asked_for_never_falls_back(gate, listed_but_broken_gpu, runtime):
    with pytest.raises(RuntimeUnavailableError, match=f"the {runtime} runtime could not load"):
        open_session(gate, runtime)


def test_left_to_choose_it_passes_over_a_broken_runtime_and_says_so(gate, listed_but_broken_gpu, caplog):
    assert open_session(gate).runtime in ("openvino", "onnxruntime")
    assert "the cuda runtime could not load" in caplog.text


def test_an_unknown_runtime_is_refused_with_the_choices(gate):
    with pytest.raises(RuntimeUnavailableError, match="choose from tensorrt, cuda, openvino, onnxruntime"):
        open_session(gate, "vulkan")


def test_tensorrt_runs_in_fp16_and_caches_each_models_engines_apart(monkeypatch, tmp_path):
    monkeypatch.setenv("SKYCOUNT_CACHE_DIR", str(tmp_path))
    first, second = (onnx_runtime.provider_chain("tensorrt", graph)[0][1] for graph in (b"one", b"two"))
    assert first["trt_fp16_enable"] and first["trt_engine_cache_enable"]
    assert first["trt_engine_cache_path"] != second["trt_engine_cache_path"]


@pytest.mark.parametrize("changes", [{"kind": "detector"}, {"stride_px": 0}, {"cm_per_px": 0}, {"species": ()}])
def test_a_description_that_does_not_fit_its_graph_is_refused(gate, changes):
    with pytest.raises(ModelFileError, match=r"gate\.onnx"):
        open_session(replace(gate, info=replace(gate.info, **changes)))


def test_the_runtimes_print_nothing_and_leave_no_telemetry_files(gate, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    script = f"""
import sys
from skycount_core import model_file, runtimes
for name in filter(runtimes.is_present, ["openvino", "onnxruntime"]):
    runtimes.open_session(model_file.read_model({str(gate.path)!r}), name)
assert sys.modules.get("openvino_telemetry") is None
"""
    done = subprocess.run([sys.executable, "-c", script], env={"HOME": str(home)}, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [path for path in home.rglob("*") if path.is_file() and "skycount" not in path.parts] == []


@pytest.mark.skipif(not runtimes.is_present("openvino"), reason="OpenVINO is installed on x86 only")
@pytest.mark.linux
def test_two_threads_can_make_the_first_call_at_once(gate):
    script = f"""
import os, signal, sys, threading
import numpy as np
sys.modules["openvino_telemetry"] = None
import openvino
from skycount_core import model_file
from skycount_core.runtimes.open_vino import OpenVinoSession
for attempt in range(12):
    if not (child := os.fork()):
        signal.alarm(60)
        sys.setswitchinterval(1e-6)
        session, ready = OpenVinoSession(model_file.read_model({str(gate.path)!r})), threading.Barrier(2)
        run = lambda: (ready.wait(), session.run(np.zeros((1, 32, 32, 3), np.uint8)))
        (other := threading.Thread(target=run)).start()
        run(), other.join(), os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_loading_models_in_several_threads_leaves_standard_output_alone(gate):
    before = sys.stdout
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            list(pool.map(lambda _: open_session(gate, "onnxruntime"), range(4)))
            assert sys.stdout is before
