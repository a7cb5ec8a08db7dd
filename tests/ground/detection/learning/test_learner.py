from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from skycount_core.detector import Detector
from skycount_core.frames import Band, Camera, Frame, Pose
from skycount_core.learnt_screener import carried, weights_id
from skycount_core.model_file import read_model, write_model
from skycount_core.scale import frame_scale
from skycount_edge.screening import Screener
from skycount_edge.sources import Shot
from skycount_ground.detection.learning import LearningError, Lesson, Mark, draft, learn, varied
from tests import toy_models
from tests.herds import LENGTH_PX, herd, lessons, taught


def counted(detector, picture, factor=1.0):
    """Each animal that reaches its threshold, as (x, y, species)."""
    kinds = detector.info.species
    [found] = detector.detect_in_frames([picture], [(0, 0, *picture.shape[1::-1])], [factor], 0.05)
    found = found[found.scores >= np.array([kind.threshold for kind in kinds])[found.species]]
    return [(*centre, kinds[kind].name) for centre, kind in zip(found.centres_px.tolist(), found.species, strict=True)]


def assert_same_animals(found, marks):
    assert len(found) == len(marks)
    for mark in marks:
        assert any(np.hypot(x - mark.x_px, y - mark.y_px) < 5 and name == mark.species for x, y, name in found)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return read_model(write_model(taught().model, tmp_path_factory.mktemp("taught") / "herd.onnx").path)


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_the_file_finds_and_names_the_animals_of_an_unseen_picture(model, runtime):
    picture, marks = herd(99, 8, (760, 120), ("yak", "kiang"))
    factor = model.info.training_cm_per_px / model.info.cm_per_px
    assert_same_animals(counted(Detector(model, runtime), picture, factor), marks)


def test_the_same_file_screens(model):
    picture, marks = herd(98, 4, (640, 480))
    shot = Shot(Frame("0" * 32, "still", camera=Camera(640, 480)), pixels=picture)
    windows = Screener(model, audit_share=0).screen(shot).windows
    sent = np.zeros(picture.shape[:2], bool)
    for x1, y1, x2, y2 in (window.xyxy_px for window in windows):
        sent[y1:y2, x1:x2] = True
    assert all(sent[int(mark.y_px), int(mark.x_px)] for mark in marks) and sent.mean() < 0.25
    assert model.info.screener_id == weights_id(carried(model)[1]).hex()


def test_it_says_what_to_expect():
    accuracy = taught().accuracy
    assert accuracy.marks == 24 and 0.8 < accuracy.f1_low <= accuracy.f1 <= accuracy.f1_high
    assert f"F1 {accuracy.f1:.2f}" in accuracy.advice
    assert replace(accuracy, f1=0.9, f1_with_a_third=0.8).more_marks_help
    assert not replace(accuracy, f1=0.9, f1_with_a_third=0.89).more_marks_help


@pytest.mark.parametrize(
    ("scale_known", "height_m", "scale"), [(False, 20, 1), (False, None, 1), (True, 20, 0.5), (True, None, 1)]
)
def test_tags_set_the_scale_only_if_the_taught_pictures_had_one(model, scale_known, height_m, scale):
    frame = Frame("0" * 32, "still", pose=Pose(height_m=height_m, pitch_deg=-90), camera=Camera(8000, 6000, 1000))
    chosen = frame_scale(frame, replace(model.info, scale_known=scale_known))
    assert chosen.to_training == scale
    assert (chosen.caveat is None) == (scale_known == bool(height_m))


def test_a_kept_model_of_any_architecture_goes_on_finding_its_species(tmp_path):
    old = read_model(toy_models.write_detector(tmp_path / "old.onnx"))
    learnt = learn(lessons(species=("kiang",)), LENGTH_PX, old, effort=0.1)
    picture, marks = herd(97, 3, (240, 120), ("kiang",))
    picture = np.hstack([picture, np.full((120, 60, 3), 100, np.uint8)])
    toy_models.paint(picture, "gull", (260, 50, 280, 70))
    assert learnt.model.info.species[:3] == old.info.species
    assert_same_animals(counted(Detector(learnt.model), picture), [*marks, Mark(270, 60, "gull")])


def test_ground_that_nobody_searched_is_not_taken_as_empty():
    """Most of the animals are unmarked, and all of those lie outside the searched strip."""
    strips = []
    for lesson in lessons(6, animals=12, size_px=(240, 160)):
        strips.append(replace(lesson, marks=[one for one in lesson.marks if one.x_px < 40], searched=[(0, 0, 40, 160)]))
    rough, (picture, marks) = draft(strips, LENGTH_PX), herd(96)
    assert_same_animals([(one.x_px, one.y_px, one.species) for one in rough.propose(picture)], marks)
    assert rough.accuracy.precision > 0.8
    with_animals, plain = rough.informativeness([picture, np.full_like(picture, 120)])
    assert with_animals > plain


def test_the_first_windows_differ_from_each_other():
    grass, snow = [herd(seed, 0)[0] for seed in range(3)], np.full((160, 160, 3), 240, np.uint8)
    assert 3 in varied([*grass, snow], LENGTH_PX, 2)
    assert sorted(varied(grass, LENGTH_PX, 5)) == [0, 1, 2] and varied([], LENGTH_PX, 5) == []


BLANK = np.zeros((64, 96, 3), np.uint8)


@pytest.mark.parametrize(
    ("given", "length_px", "cause"),
    [
        ([], 16, "nothing to learn from"),
        (lessons(1), 16, "at least 10 marks of 'yak', and has 5"),
        ([Lesson(BLANK)], 16, "at least 10 marked or confirmed animals, and has 0"),
        ([Lesson(BLANK, [Mark(97, 5, "yak")], source="a.jpg")], 16, "97, 5 lies outside a.jpg, which is 96 x 64 px"),
        ([Lesson(BLANK, [Mark(9, 9, "yak")] * 10)], 16, "all lie on one spot"),
        ([replace(one, searched=()) for one in lessons()], 16, "every animal must be marked in at least one window"),
        ([*lessons(), Lesson(BLANK, band=Band.THERMAL)], 16, "mix visible and thermal"),
        (lessons(), 2, "between 4 and 400 px"),
        (lessons(), float("nan"), "between 4 and 400 px"),
        (lessons(), {"yak": 16, "mouse": 200}, "teach them apart"),
        (lessons(), {"ox": 16}, "no length is given for 'yak'"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_its_cause(given, length_px, cause):
    with pytest.raises(LearningError, match=cause):
        learn(given, length_px)


def test_an_animal_too_small_for_a_kept_model_is_refused(tmp_path: Path):
    with pytest.raises(LearningError, match="these are 5 px; teach them a model of their own"):
        learn(lessons(), 5, read_model(toy_models.write_detector(tmp_path / "old.onnx")))
