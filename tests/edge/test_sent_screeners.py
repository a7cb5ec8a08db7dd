"""A station whose model carries a screener that sees seals, and an aircraft whose own gate sees only gulls."""

from dataclasses import replace

import pytest

from skycount_core.learnt_screener import ScreenerWeights, carry, gate_digest, weights_id
from skycount_core.model_file import ModelFileError, described, read_model, write_model
from skycount_edge.screening import Screener, sent
from skycount_ground.base.store.tables import Flight, FrameRow, Survey
from skycount_ground.detection.verification.models import add_model
from skycount_ground.detection.verification.recounting import use_model
from tests import toy_models
from tests.edge.test_agent import in_the_air, shots
from tests.servers import wait_until
from tests.toy_shots import LiveCamera, Recording


@pytest.fixture
def gate(tmp_path, monkeypatch):
    path = toy_models.write_gate(tmp_path / "gulls.onnx", species=["gull"])
    monkeypatch.setattr(sent, "DEFAULT_SCREENER", path)
    return read_model(path)


@pytest.fixture
def own(gate):
    return Screener(gate, "onnxruntime", scale=1, audit_share=0)


def weights_on(gate, digest=None):
    return ScreenerWeights(gate.info, digest or gate_digest(gate.onnx), [toy_models.red_head()], True).to_bytes()


def teach(ground, gate, weights):
    verifier = read_model(toy_models.write_detector(gate.path.with_name("taught.onnx")))
    carry(verifier.onnx, gate.onnx, weights)
    info = replace(verifier.info, screener_id=weights_id(weights).hex())
    taught = write_model(described(verifier.onnx, info, verifier.path), verifier.path)
    use_model(ground.run.station, ground.rows(Survey)[0].id, add_model(ground.run.station, taught))


def test_the_aircraft_switches_in_flight_and_screens_its_kept_frames_again(ground, gate, own):
    camera, events = LiveCamera(shots(3)), []
    with in_the_air(ground, camera, screener=own, on_event=events.append):
        wait_until(lambda: len(ground.rows(FrameRow)) == 3)
        teach(ground, gate, weights_on(gate))
        wait_until(lambda: all(frame.screener_id for frame in ground.rows(FrameRow)))
    assert ground.found() == {"seal": 3, "gull": 3}
    assert not ground.rows(FrameRow, FrameRow.to_rescreen)
    assert events == ["now screening for seal, gull, sheep"]
    assert ground.rows(Flight)[0].screener == "Learnt head on the gate"


def test_a_later_flight_is_sent_the_screener_before_it_may_close(ground, gate, own):
    ground.fly(Recording(shots(1)), own)
    assert ground.found() == {"gull": 1}
    teach(ground, gate, weights_on(gate))
    ground.fly(Recording(shots(3)[1:]), own)
    assert ground.found() == {"seal": 2, "gull": 3}
    assert [frame.name for frame in ground.rows(FrameRow, FrameRow.to_rescreen)] == ["frame 0"]


def test_an_aircraft_with_another_gate_flies_on_and_the_count_says_so(ground, gate, own):
    ground.fly(Recording(shots(1)), own)
    teach(ground, gate, weights_on(gate, "another gate"))
    events = []
    assert ground.fly(Recording(shots(3)[1:]), own, on_event=events.append).finished
    assert "another version's gate; the flight keeps its screener" in events[0]
    assert ground.found() == {"gull": 3}
    assert len(ground.rows(FrameRow, FrameRow.to_rescreen)) == 3


def test_weights_that_changed_on_the_way_are_refused(gate, own):
    weights = weights_on(gate)
    with pytest.raises(ModelFileError, match="do not match their digest"):
        sent.sent_screener(own, weights_id(weights), weights[:-1] + b"?")
