from dataclasses import replace

import numpy as np
import pytest

from skycount.simulator.scene import paint_scene
from skycount_core.model_file import read_model
from skycount_core.runtimes import is_present, open_session
from skycount_core.runtimes.int8_graph import input_range, with_8_bit_convolutions


@pytest.fixture(scope="module")
def verifier():
    return read_model("verifier")


def test_a_graph_without_ranges_is_left_as_it_is():
    graph = read_model("ff-yolov10").onnx

    assert with_8_bit_convolutions(graph) == graph


def test_each_convolution_with_a_range_gets_a_kernel_that_cannot_overflow(verifier):
    rounded = with_8_bit_convolutions(verifier.onnx).graph.initializer
    kernels = [np.frombuffer(tensor.raw_data, np.int8) for tensor in rounded if tensor.name.endswith("/levels")]

    assert len(kernels) == sum(input_range(node) is not None for node in verifier.onnx.graph.node) > 50
    assert {np.abs(kernel).max() for kernel in kernels} == {63}


@pytest.mark.parametrize("runtime", [name for name in ("onnxruntime", "openvino") if is_present(name)])
def test_the_verifier_scores_seals_in_8_bits_much_as_in_floats(verifier, runtime):
    pixels = paint_scene(3, 256, 256, 4.0, seals=6, clutter=4).pixels_bgr[None]
    rounded = verifier if runtime == "openvino" else replace(verifier, onnx=with_8_bit_convolutions(verifier.onnx))
    expected, actual = open_session(verifier, "onnxruntime").run(pixels), open_session(rounded, runtime).run(pixels)
    sure = expected["scores"].max(-1) > 0.5

    assert sure.sum() >= 6
    assert 0 < np.abs(actual["scores"] - expected["scores"])[sure].max(-1).mean() < 0.05
    assert np.abs(actual["boxes"] - expected["boxes"])[sure].mean() < 0.5
