import json

import numpy as np
import pytest
import torch
from onnx import helper, numpy_helper

from skycount.main import run
from skycount_core.model_file import METADATA_KEY, ModelInfo, read_model
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Animal, Review, Status, Survey, Verdict
from skycount_ground.detection.verification.models import add_model
from skycount_ground.operations.opening import open_station
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from skycount_ground.review.verdicts.windows import reviewed_windows
from skycount_training.export.graph import store_weights, trace
from skycount_training.models import NetworkSpec
from skycount_training.networks import build, describe, stored_tensors
from tests.ground.making import Maker, grey
from tests.toy_models import SPECIES, paint

SPEC = NetworkSpec("ieca-yolov7", 1, width=0.06).baseline()
INFO = ModelInfo("small", "detector", SPECIES[:1], 4.0, 4.0, 0.5, 0.1, network=describe(SPEC))


@pytest.fixture(scope="module")
def old_model(tmp_path_factory):
    torch.manual_seed(0)
    network, path = build(SPEC), tmp_path_factory.mktemp("models") / "old.onnx"
    graph = trace(network, np.array([[1.5], [-0.25]]))
    store_weights(graph, network, torch.zeros(1, sum(network.backbone.trunk_channels[:2])))
    helper.set_model_props(graph, {METADATA_KEY: INFO.to_json()})
    path.write_bytes(graph.SerializeToString())
    return path


@pytest.fixture
def make(tmp_path, old_model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKYCOUNT_MODEL", str(old_model))
    with open_station(Settings(data_dir=tmp_path / "station")) as station:
        yield Maker(station)


def reviewed_survey(make, old_model, verdicts):
    """One 2 cm frame with a row of squares, sent at half size. The first has no review, and the rest these."""
    survey = make.survey(id="5" * 12, model_id=add_model(make.station, old_model), species=["seal", "tern"])
    frame, picture = make.frame(make.flight(survey)), grey(1900, 96)
    boxes = [(100 + 150 * n, 80, 140 + 150 * n, 120) for n in range(len(verdicts) + 1)]
    for box in boxes:
        paint(picture, "seal", np.array(box) / 2)
    make.window(frame, (0, 0, 3800, 192), pixels_bgr=picture)
    animals = [make.animal(frame, box) for box in boxes]
    opinions = [
        Opinion(verdict, one.id, species=name) for one, (verdict, name) in zip(animals[1:], verdicts, strict=True)
    ]
    with make.station.write() as session:
        record_reviews(session, survey.id, "Ana", opinions)
    return survey


def learn(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        run(["learn", *arguments, "--data-dir", "station", "--runtime", "onnxruntime", "--minutes", "0.005"])
    return stop.value.code, capsys.readouterr()


def test_windows_come_at_the_models_scale_with_each_sightings_verdict(make, old_model):
    verdicts = [(Verdict.CHANGE_SPECIES, "tern"), (Verdict.REJECT, None), (Verdict.UNSURE, None)]
    (window,) = reviewed_windows(make.station, reviewed_survey(make, old_model, verdicts).id, INFO)
    assert window.picture.shape == (96, 1900, 3)
    assert sorted((one.xyxy_px, one.species, one.verdict, one.crop_xyxy_px) for one in window.sightings) == [
        ((50, 40, 70, 60), "seal", None, None),
        ((125, 40, 145, 60), "tern", "confirmed", (115, 30, 155, 70)),
        ((200, 40, 220, 60), "seal", "rejected", (190, 30, 230, 70)),
        ((275, 40, 295, 60), "seal", None, None),
    ]


def test_learning_writes_a_model_and_verifies_again_with_every_review_kept(make, old_model, capsys):
    verdicts = [(Verdict.CONFIRM, "seal")] * 14 + [(Verdict.CHANGE_SPECIES, "tern")] * 5 + [(Verdict.REJECT, None)] * 4
    reviewed_survey(make, old_model, verdicts)
    reviews = [(review.id, review.sighting_id) for review in make.rows(Review)]
    status, printed = learn(capsys, "Sandbank", "--apply", "--json")
    assert status == 0, printed.err
    result, old, new = json.loads(printed.out), read_model(old_model), read_model("learnt.onnx")

    assert result["trained_on"]["confirmed"] + result["new"]["confirmed"] == 19
    assert result["trained_on"]["rejected"] + result["new"]["rejected"] == 4
    assert make.rows(Survey)[0].model_id == result["model_id"]
    assert [(review.id, review.sighting_id) for review in make.rows(Review)] == reviews
    assert len(make.rows(Animal, Animal.status == Status.REJECTED)) == 4
    assert (result["counts_before"], result["counts"]) == ({"seal": 15, "tern": 5}, {"seal": 14, "tern": 5})

    assert new.info.species[0] == old.info.species[0]
    assert (new.info.species[1].name, new.info.species[1].length_m) == ("tern", 0.8)
    lines = {one.name: numpy_helper.to_array(one).tolist() for one in new.onnx.graph.initializer if "." not in one.name}
    assert (lines["slope"], lines["bias"]) == ([1.5, 1], [-0.25, 0])
    before, after = stored_tensors(old, "network."), stored_tensors(new, "network.")
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed and not [name for name in changed if "trunk" in name or "running" in name]


def test_a_model_that_does_no_better_is_not_applied(make, old_model, capsys):
    survey = reviewed_survey(make, old_model, [(Verdict.CONFIRM, "seal")] * 20)
    status, printed = learn(capsys, survey.id)
    assert status == 0 and "did no better" in printed.out
    assert make.rows(Survey)[0].model_id == survey.model_id


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Sandbank"], "from rejections alone"),
        (["Reef"], "no survey has the name or id 'Reef'"),
        (["Sandbank", "--out", "station/station.db"], "must name a new .onnx file"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_its_cause(make, old_model, capsys, arguments, cause):
    reviewed_survey(make, old_model, [(Verdict.REJECT, None)] * 5)
    status, printed = learn(capsys, *arguments)
    assert status == 1 and cause in printed.err
