from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, logit

from skycount_core.model_file import ModelFileError, read_model, shipped_models
from skycount_core.runtimes import REFERENCE_RUNTIME, open_session
from skycount_ground.detection.learning.features import VERIFIER_MAPS
from skycount_training.export.calibrate import balanced_threshold, platt, species_sizes
from skycount_training.export.graph import trace
from skycount_training.export.screening import ScreeningPoint, choose_thresholds
from skycount_training.export.write import write_model
from skycount_training.models import NetworkSpec
from skycount_training.networks import build, load_network, normalise
from tests.training.squares import square_dataset

DATASET = square_dataset()
PIXELS = np.random.default_rng(0).integers(256, size=(1, 64, 96, 3), dtype=np.uint8)


def predict(network):
    with torch.no_grad():
        return network(normalise(torch.tensor(PIXELS).permute(0, 3, 1, 2).float()))


def test_a_retrained_verifier_still_has_the_maps_that_teaching_reads():
    graph = trace(load_network(read_model("verifier"))).graph

    assert {name for node in graph.node for name in node.output} >= set(VERIFIER_MAPS)


def test_platt_scaling_recovers_the_true_chances():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.02, 0.9, 5000)
    assert platt(scores, rng.random(5000) < expit(1.8 * logit(scores) + 0.7)) == pytest.approx([1.8, 0.7], abs=0.15)


@pytest.mark.parametrize(("labels", "expected"), [(5, 0.5), (40, 0.6), (90, 0.5), (500, 0.5)])
def test_a_threshold_gives_as_many_boxes_as_labels_but_counts_no_unlikely_box(labels, expected):
    assert balanced_threshold(np.arange(100) / 100, labels) == expected


def test_size_limits_hold_animals_of_half_and_twice_the_size():
    for species in species_sizes(DATASET.train, DATASET.species, cm_per_px=4):
        assert 0.5 < species.length_m < 0.65
        assert species.min_length_m < species.length_m / 2 and species.max_length_m > species.length_m * 2


@pytest.mark.parametrize(("noise", "floor_score"), [(0.001, 0.035), (0.1, 0.3)])
def test_confident_windows_keep_the_animals_and_the_floor_spends_what_ground_is_left(noise, floor_score):
    confident, floor = choose_thresholds(
        lambda *scores: ScreeningPoint(scores[-1], 1 - scores[-1] / 10, noise / scores[-1])
    )
    assert (confident.score, floor.score) == pytest.approx((0.3, floor_score), rel=0.12)


@pytest.mark.parametrize(("architecture", "int8"), [("pp-yolov7", False), ("ff-yolov10", True)])
def test_a_model_file_gives_back_all_the_weights_that_training_needs(tmp_path, architecture, int8):
    network = build(NetworkSpec(architecture, 2, width=0.1)).eval()
    info = write_model(network, DATASET, 4.0, tmp_path / "model.onnx", int8, {"cm_per_px": 4.0})
    assert ("validation_before_int8" in info.provenance) == int8
    loaded = load_network(read_model(tmp_path / "model.onnx")).state_dict()
    for name, weights in network.state_dict().items():
        torch.testing.assert_close(loaded[name], weights, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ["verifier", "ff-yolov10"])
def test_a_shipped_detector_loads_as_the_network_that_it_runs_and_takes_new_species(name):
    model = read_model(name)
    [known] = predict(load_network(model))
    boxes = open_session(model, REFERENCE_RUNTIME).run(PIXELS)["boxes"]
    np.testing.assert_allclose(boxes, known.boxes, atol=0.2)
    [widened] = predict(load_network(model, ["walrus", "sheep", "seal", "tern"]))
    torch.testing.assert_close(widened.class_logits[..., 1:3], known.class_logits[..., [2, 0]], atol=1e-3, rtol=0)
    torch.testing.assert_close(widened.boxes, known.boxes, atol=1e-3, rtol=0)


@pytest.mark.parametrize("species", [None, ["walrus"]])
def test_a_file_whose_network_has_other_layers_now_says_that_it_cannot_be_trained(species):
    model = read_model("ff-yolov10")
    model = replace(model, info=replace(model.info, network=model.info.network | {"architecture": "rcaf-net"}))
    with pytest.raises(ModelFileError, match="can detect but not be trained"):
        load_network(model, species)


def test_the_shipped_files_fit_their_allowance():
    assert sorted(shipped_models()) == ["ff-yolov10", "gate", "verifier", "verifier-base"]
    assert sum(path.stat().st_size for path in shipped_models().values()) < 40e6


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_cut_model_file_is_named(tmp_path, share):
    whole = shipped_models()["gate"].read_bytes()
    (tmp_path / "cut.onnx").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ModelFileError, match=r"cut\.onnx.*cut short"):
        read_model(tmp_path / "cut.onnx")
