from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from skycount_core.heat import open_heat
from skycount_core.learnt_screener import MAX_WEIGHTS_BYTES, ScreenerWeights, gate_digest, with_weights
from skycount_core.model_file import ModelFileError, read_model
from tests.toy_models import paint, red_head, write_gate


@pytest.fixture
def gate(tmp_path):
    return read_model(write_gate(tmp_path / "gate.onnx", species=("gull",)))


def weights_for(gate, head=None, **changes):
    weights = ScreenerWeights(gate.info, gate_digest(gate.onnx), [head or red_head()], keeps_gate=False)
    return replace(weights, **changes).to_bytes()


@pytest.mark.parametrize("keeps_gate", [False, True])
def test_weights_teach_a_gate_what_it_was_blind_to(gate, keeps_gate):
    picture = np.full((64, 96, 3), 100, np.uint8)
    paint(picture, "seal", (8, 16, 16, 24))
    paint(picture, "gull", (64, 32, 72, 40))
    heat = open_heat(with_weights(gate.onnx, weights_for(gate, keeps_gate=keeps_gate), Path("sent")))(picture, 0)
    assert np.argwhere(heat > 0.5).tolist() == [[2, 1], [4, 8]][: 1 + keeps_gate]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda gate: weights_for(gate)[:-40], "damaged"),
        (lambda gate: weights_for(gate, gate_digest="other"), "another version's gate"),
        (lambda gate: weights_for(gate, replace(red_head(), bias=np.float32([np.nan]))), "not a number"),
        (lambda gate: weights_for(gate, replace(red_head(), weights=np.ones((5, 1)))), "damaged"),
        (lambda gate: weights_for(gate, info=replace(gate.info, floor_score=0.9)), "out of order"),
        (lambda gate: bytes(MAX_WEIGHTS_BYTES + 1), "at most 2 MiB"),
    ],
)
def test_unfit_weights_are_refused(gate, spoil, cause):
    with pytest.raises(ModelFileError, match=cause):
        with_weights(gate.onnx, spoil(gate), Path("sent"))
