import json
import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest

from skycount.main import run
from skycount.workflows import learning
from skycount_core.model_file import read_model
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Animal, Review, Status, Survey, Verdict, WindowSearch
from skycount_ground.detection.learning import learner
from skycount_ground.detection.teaching import lessons as teaching
from skycount_ground.detection.verification.models import add_model
from skycount_ground.operations.opening import open_station
from skycount_ground.review.verdicts.lessons import review_lessons
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from tests.ground.making import Maker, grey
from tests.herds import herd, taught
from tests.toy_models import paint, write_detector

TUTORIAL = Path(__file__).parents[2] / "docs" / "new-species.md"
CONFIRM, REJECT, UNREVIEWED = (Verdict.CONFIRM, "seal"), (Verdict.REJECT, None), None


def skycount(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        run(list(arguments))
    return stop.value.code, capsys.readouterr()


@pytest.fixture
def marked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["file,x,y,species"]
    Path("marked").mkdir()
    for seed, animals in enumerate([5, 5, 5, 5, 0]):
        picture, marks = herd(seed, animals, (200, 200), length_px=20)
        cv2.imwrite(f"marked/{seed}.png", picture)
        rows += [f"{seed}.png,{mark.x_px},{mark.y_px},yak" for mark in marks] or [f"{seed}.png,,,"]
    Path("marks.csv").write_text("\n".join(rows))


def test_the_tutorial_goes_from_an_unknown_species_to_its_count(marked, capsys, monkeypatch):
    monkeypatch.setattr(learner, "MAX_EFFORT", 0.1)
    monkeypatch.setenv("SKYCOUNT_DATA_DIR", "station")
    Path("flight").mkdir()
    cv2.imwrite("flight/still.png", herd(50, 17, (800, 600), length_px=20)[0])
    commands = re.findall(r"^skycount (?!serve)(.*)", TUTORIAL.read_text(), re.MULTILINE)
    said = {}
    for arguments in (shlex.split(command, comments=True) for command in commands):
        status, printed = skycount(capsys, *arguments)
        assert status == 0, printed.err
        said[arguments[0]] = printed.out
    assert "20 of yak" in said["learn"] and "expect it to find" in said["learn"]
    assert re.search(r"yak +[0-9.]+ +17\b", said["detect"]) and re.search(r"yak +17\b", said["count"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--points marks.csv", "--points needs --length-px"),
        ("--length-px 20", "go with --points"),
        ("--points marks.csv --length-px long", "must be a number"),
        ("--points marks.csv --length-px 20 --out marks.csv", "already exists"),
        ("--points marks.csv --length-px 20 --out marked", "must name a file"),
        ("--points marks.csv --length-px 20 --keep gate", "a gate only screens"),
        ("--points marks.csv --length-px 20 --cm-per-px 0", "--cm-per-px must lie between"),
        ("--points none.csv --length-px 20", "none.csv"),
    ],
)
def test_bad_options_are_refused_before_any_work(marked, capsys, options, cause):
    status, printed = skycount(capsys, "learn", "marked", *options.split())
    assert status == 1 and cause in printed.err and not Path("learnt.onnx").exists()


def test_a_damaged_picture_is_named(marked, capsys):
    Path("marked/2.png").write_bytes(b"not a picture")
    status, printed = skycount(capsys, "learn", "marked", "--points", "marks.csv", "--length-px", "20")
    assert status == 1 and "2.png: not a readable picture" in printed.err


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKYCOUNT_DATA_DIR", "station")
    monkeypatch.setenv("SKYCOUNT_MODEL", str(write_detector(tmp_path / "old.onnx")))
    with open_station(Settings(data_dir=tmp_path / "station")) as station:
        yield Maker(station)


def reviewed_survey(make, verdicts, buoys=()):
    """One 2 cm frame with a row of squares, sent at half size. A buoy is a square in a white ring."""
    survey = make.survey(model_id=add_model(make.station, "old.onnx"), species=["seal", "tern"])
    frame, picture = make.frame(make.flight(survey)), grey(1984, 96)
    boxes = [(100 + 150 * n, 80, 140 + 150 * n, 120) for n in range(len(verdicts))]
    for n, box in enumerate(boxes):
        if n in buoys:
            cv2.circle(picture, (box[0] // 2 + 10, 50), 19, (255, 255, 255), -1)
        paint(picture, "seal", np.array(box) / 2)
    window = make.window(frame, (0, 0, 3968, 192), pixels_bgr=picture)
    animals = [make.animal(frame, box) for box in boxes]
    opinions = [
        Opinion(one[0], animal.id, species=one[1]) for animal, one in zip(animals, verdicts, strict=True) if one
    ]
    with make.station.write() as session:
        record_reviews(session, survey.id, "Ana", opinions)
    return survey, window


def lessons_of(make, survey):
    return list(review_lessons(make.station, survey.id, read_model("old.onnx").info))


def test_a_verdict_speaks_of_its_own_spot_and_no_other_ground(make):
    survey, _ = reviewed_survey(make, [UNREVIEWED, (Verdict.CHANGE_SPECIES, "tern"), REJECT, (Verdict.UNSURE, None)])
    lessons = sorted(lessons_of(make, survey), key=lambda lesson: len(lesson.rejected))
    assert [(one.pixels.shape, one.searched, one.rejected) for one in lessons] == [
        ((96, 128, 3), [], []),
        ((96, 128, 3), [], [(64, 50)]),
    ]
    assert [(mark.x_px, mark.y_px, mark.species) for mark in lessons[0].marks] == [(64, 50, "seal")]


@pytest.mark.parametrize(("last", "searched"), [(REJECT, [[(0, 0, 1984, 96)]]), (UNREVIEWED, [[], []])])
def test_a_searched_window_is_empty_ground_unless_an_animal_in_it_is_in_doubt(make, last, searched):
    survey, window = reviewed_survey(make, [CONFIRM, CONFIRM, last])
    make.add(WindowSearch(id=random_id(), survey_id=survey.id, window_id=window.id, operator="Ana"))
    lessons = lessons_of(make, survey)
    assert [lesson.searched for lesson in lessons] == searched
    assert sum(len(lesson.marks) for lesson in lessons) == 2


def test_rejected_look_alikes_teach_it_to_leave_the_unreviewed_ones(make, capsys):
    reviewed_survey(make, [CONFIRM] * 12 + [REJECT] * 8 + [UNREVIEWED] * 5, buoys=range(12, 23))
    reviews = [(review.id, review.sighting_id) for review in make.rows(Review)]
    status, printed = skycount(capsys, "learn", "Sandbank", "--minutes", "0.1", "--json")
    assert status == 0, printed.err
    result = json.loads(printed.out)
    assert (result["marks"], result["rejected"], result["applied"]) == ({"seal": 12}, 8, True)
    assert (result["counts_before"]["seal"], result["counts"]["seal"]) == (17, 14)
    assert make.rows(Survey)[0].model_id == result["model_id"]
    assert [(review.id, review.sighting_id) for review in make.rows(Review)] == reviews
    assert len(make.rows(Animal, Animal.status == Status.REJECTED)) == 8
    assert read_model("learnt.onnx").info.species == read_model("old.onnx").info.species


def test_a_surveys_marks_teach_it_a_new_species(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKYCOUNT_DATA_DIR", "station")
    monkeypatch.setenv("SKYCOUNT_MODEL", str(write_detector(tmp_path / "old.onnx")))
    Path("card").mkdir()
    cv2.imwrite("card/still.png", herd(60, 7, (400, 300), ("kiang",))[0])
    skycount(capsys, "count", "card", "--species", "seal", "--survey", "Steppe")
    monkeypatch.setattr(teaching, "stored_lessons", lambda *_: ([], {"yak": 16, "kiang": 16}))
    monkeypatch.setattr(learning, "learn", lambda *_: taught())
    status, printed = skycount(capsys, "learn", "Steppe", "--json")
    assert status == 0, printed.err
    assert json.loads(printed.out)["counts"]["kiang"] == 7


def test_a_model_that_does_no_better_is_not_applied(make, capsys):
    survey, _ = reviewed_survey(make, [CONFIRM] * 12)
    status, printed = skycount(capsys, "learn", survey.id, "--minutes", "0.1")
    assert status == 0 and "did no better" in printed.out
    assert make.rows(Survey)[0].model_id == survey.model_id


@pytest.mark.parametrize(
    ("survey", "cause"),
    [
        ("Sandbank", "at least 10 marked or confirmed animals, and has 0"),
        ("Reef", "no survey has the name or id 'Reef'"),
    ],
)
def test_a_survey_that_cannot_teach_is_refused(make, capsys, survey, cause):
    reviewed_survey(make, [REJECT] * 5)
    status, printed = skycount(capsys, "learn", survey)
    assert status == 1 and cause in printed.err
