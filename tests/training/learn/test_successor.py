from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from skycount_core.model_file import ModelFile, ModelInfo
from skycount_core.runtimes import open_session
from skycount_training.datasets import Tile
from skycount_training.export.graph import store_weights, trace
from skycount_training.export.specimens import specimens
from skycount_training.learn.compare import Standing
from skycount_training.learn.lessons import gather_lessons
from skycount_training.learn.remember import confirmed_features
from skycount_training.learn.successor import successor
from skycount_training.models import NetworkSpec
from skycount_training.networks import build, describe, load_network, stored_tensors
from skycount_training.train.process_group import join_process_group
from tests.toy_models import SPECIES, paint
from tests.training.learn.test_lessons import GROUND, TRAINED, sighting, window

SPEC = NetworkSpec("ieca-yolov7", 1, width=0.25).baseline()
INFO = ModelInfo("small", "detector", SPECIES[:1], 4.0, 4.0, 0.5, 0.1, network=describe(SPEC))
SPOTS = {"seal": (52, 60), "gull": (260, 100), "sheep": (156, 44)}
FLAWLESS = Standing(confirmed=10, found=10, misnamed=0, rejected=10, false=0)


def squares():
    picture = np.full((160, 320, 3), GROUND, np.uint8)
    for colour, (x, y) in SPOTS.items():
        paint(picture, colour, (x - 10, y - 10, x + 10, y + 10))
    return picture


def untrained(specimen=None):
    """Its trunk tells colours apart, and it gives every box a low score. `specimen` is an animal of its training."""
    torch.manual_seed(0)
    network = build(SPEC)
    for _ in range(40):  # to set its batch norms
        network(torch.tensor(squares())[None].permute(0, 3, 1, 2) / 255)
    x, y = SPOTS[specimen or "seal"]
    boxes = np.array([[x - 10, y - 10, x + 10, y + 10]] * 64, np.float32)
    graph = trace(network.eval())
    store_weights(graph, network, specimens(network, [Tile("", squares(), boxes, np.zeros(64, np.int64), "")], 1.0))
    return ModelFile(Path("old.onnx"), INFO, graph)


def taught(old, rejected, confirmed=("seal",), standings=(FLAWLESS,)):
    shown = [(TRAINED[n], "confirmed", confirmed[n % len(confirmed)]) for n in range(10)]
    shown += [(TRAINED[10 + n], "rejected", colour) for n, colour in enumerate(rejected)]
    windows = [window((sighting(name, 100, 100, verdict), colour)) for name, verdict, colour in shown]
    verdicts = iter(standings)
    with join_process_group() as process_group:
        lessons = gather_lessons(windows, ["seal"])
        return successor(
            old, lessons, Path("new.onnx"), lambda _: next(verdicts), 0.002, process_group, lambda _: None
        ).model


def silenced(old, new, runtime="onnxruntime"):
    """The colours whose boxes lost their scores. The others must keep theirs."""
    before, after = (open_session(model, runtime).run(squares()[None]) for model in (old, new))
    centres = before["boxes"][0].reshape(-1, 2, 2).mean(1)
    nearest = {colour: np.hypot(*(centres - spot).T).argmin() for colour, spot in SPOTS.items()}
    kept = {colour: after["scores"][0, row, 0] / before["scores"][0, row, 0] for colour, row in nearest.items()}
    assert all(share < 0.1 or share > 0.9 for share in kept.values()), kept
    return {colour for colour, share in kept.items() if share < 0.1}


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_what_was_rejected_is_silenced_anywhere_and_an_animal_that_no_review_shows_is_kept(runtime):
    old = untrained(specimen="sheep")
    assert silenced(old, taught(old, ["gull"]), runtime) == {"gull"}


def test_a_real_animal_rejected_by_mistake_is_not_silenced():
    old = untrained(specimen="sheep")
    assert silenced(old, taught(old, ["seal", "sheep", "gull"])) == {"gull"}


def test_learning_again_adds_to_the_memory_and_forgets_what_is_now_confirmed():
    old = untrained()
    both = taught(taught(old, ["gull"]), ["sheep"])
    assert silenced(old, both) == {"gull", "sheep"}
    assert silenced(old, taught(both, [], confirmed=("seal", "gull"))) == {"sheep"}


@pytest.mark.parametrize(("false_after_tuning", "tuned"), [(3, True), (4, False)])
def test_new_weights_are_kept_only_if_they_are_clearly_better(false_after_tuning, tuned):
    old = untrained()
    standings = [replace(FLAWLESS, false=9), replace(FLAWLESS, false=false_after_tuning)]
    before, after = (stored_tensors(model, "network.") for model in (old, taught(old, ["gull"], standings=standings)))
    assert any(not torch.equal(before[name], after[name]) for name in before) == tuned


def test_an_animal_confirmed_in_one_learning_is_safe_in_the_next():
    old = untrained()
    assert silenced(old, taught(taught(old, [], confirmed=("seal", "gull")), ["gull", "sheep"])) == {"sheep"}


def test_a_species_met_late_in_a_long_flight_is_among_the_known_animals(monkeypatch):
    monkeypatch.setattr("skycount_training.learn.remember.MAX_SIGHTINGS", 2)
    names = ["seal"] * 9 + ["gull"]
    windows = [window((sighting(TRAINED[n], 100, 100, "confirmed", name), name)) for n, name in enumerate(names)]
    network = load_network(untrained())
    every, ends = (confirmed_features(network, gather_lessons(some, [])) for some in (windows, windows[::9]))
    assert torch.equal(every, ends)
