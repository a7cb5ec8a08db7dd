"""Teaching over REST. Learning itself is quick and rough here; the Teach page's test counts with what it learns."""

import shutil
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from skycount.workflows.count_job import CountJob
from skycount.workflows.one_machine import count_source, open_recording
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.detection.teaching import applying
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.lessons import stored_lessons
from skycount_ground.detection.teaching.repeats import Shown
from skycount_ground.detection.teaching.tasks import teach_next
from skycount_ground.operations.backup.backup import back_up
from skycount_ground.operations.backup.restore import restore
from skycount_ground.operations.opening import open_station
from tests import toy_mosaic
from tests.herds import LENGTH_PX, taught
from tests.teaching import write_herds
from tests.toy_models import write_gate


class Course:
    """A counted card of yaks, whose first has been measured."""

    def __init__(self, station, client, folder):
        self.client, self.card = client, folder / "card"
        self.truth = write_herds(self.card, 4)
        job = CountJob(str(self.card), screener=str(write_gate(folder / "gate.onnx")))
        self.survey_id = count_source(station, open_recording(job), job).survey_id
        self.path = f"/surveys/{self.survey_id}/teaching"
        self.frames = {frame["name"]: frame["id"] for frame in client.get(f"{self.path}/frames").json()}
        self.yak = {"name": "yak", "frame_id": self.frames["0.png"], "length_px": LENGTH_PX}
        client.put(self.path, json={"species": [self.yak]}).raise_for_status()

    def open(self, name):
        x, y = self.truth[name][0]
        found = {"frame_id": self.frames[name], "x_px": x, "y_px": y, "species": "yak"}
        return self.client.post(f"{self.path}/windows", json=found)

    def mark(self, window, points=None, state="searched", species="yak"):
        points = self.truth[window["frame_name"]] if points is None else points
        marks = [{"x_px": x, "y_px": y, "species": species} for x, y in points]
        body = {"marks": marks, "state": state, "revision": window["revision"]}
        return self.client.put(f"/teaching-windows/{window['id']}", json=body)

    def read(self):
        return self.client.get(self.path).json()


@pytest.fixture
def course(station, client, tmp_path):
    return Course(station, client, tmp_path)


def test_only_searched_windows_teach_and_their_marks_outlive_the_card_and_a_backup(course, station, tmp_path):
    first, skipped, _ = (course.open(f"{n}.png").json() for n in range(3))
    assert course.open("0.png").json() == first
    assert course.mark(first, [(-5, 5)]).json()["detail"] == "the mark at -5, 5 lies outside the window"
    assert course.mark(first, species="kiang").status_code == 422
    assert course.mark(first).status_code == course.mark(first).status_code == 200  # a repeat
    assert course.mark(first, []).status_code == 409  # made without seeing that
    course.mark(skipped, [], "skipped")
    assert "at least 10 marks of 'yak'" in course.client.post(f"{course.path}/model", json={}).json()["detail"]

    shutil.rmtree(course.card)
    assert "put card back where it was counted" in course.open("3.png").json()["detail"]
    while teach_next(station):
        pass
    assert "is not at hand" in course.read()["fault"]
    back_up(station, tmp_path / "copy.tar")
    with open_station(Settings(data_dir=tmp_path / "other")) as other:
        restore(other, tmp_path / "copy.tar")
        [lesson], lengths_px = stored_lessons(other, course.survey_id)
    assert ([(mark.x_px, mark.y_px) for mark in lesson.marks], lengths_px) == (
        course.truth["0.png"],
        {"yak": LENGTH_PX},
    )


@pytest.mark.parametrize("database_url", [None])
def test_ground_searched_for_one_species_is_not_empty_of_the_next(course, station):
    course.mark(course.open("0.png").json())
    kiang, put = course.yak | {"name": "kiang"}, partial(course.client.put, course.path)

    assert put(json={"species": [kiang, course.yak]}).status_code == 409
    assert put(json={"species": [course.yak, kiang | {"length_px": 1}]}).status_code == 422
    [window] = put(json={"species": [course.yak | {"name": "wild yak"}, kiang]}).json()["windows"]

    assert (window["state"], [mark["species"] for mark in window["marks"]]) == ("open", ["wild yak"] * 5)
    assert stored_lessons(station, course.survey_id) == ([], {})


def test_a_model_is_kept_by_name_and_a_worse_one_is_not_applied(course, station, make, monkeypatch):
    def learn_with(f1):
        accuracy = replace(taught().accuracy, f1=f1, f1_low=f1 - 0.05, f1_high=f1 + 0.05)
        model, provenance = taught().model, {"held_out": vars(accuracy)}
        model = replace(model, info=replace(model.info, provenance=provenance), onnx=deepcopy(model.onnx))
        monkeypatch.setattr(applying, "learn", lambda *_: replace(taught(), accuracy=accuracy, model=model))
        course.client.post(f"{course.path}/model", json={"name": "Plateau"}).raise_for_status()
        assert teach_next(station)
        names = {model["id"]: model["name"] for model in course.client.get("/models").json()["items"]}
        return names[course.read()["model_id"]], names[make.rows(Survey)[0].model_id], course.read()["refusal"]

    for name in "0.png", "1.png":
        course.mark(course.open(name).json())

    assert learn_with(0.9) == ("Plateau", "Plateau", None)
    assert all(frame.to_rescreen for frame in make.rows(FrameRow))
    name, in_use, refusal = learn_with(0.5)
    assert (name, in_use) == ("Plateau (2)", "Plateau")
    assert refusal.endswith("its F1 is 0.50, against 0.90")
    assert learn_with(0.93) == ("Plateau", "Plateau", None)


@pytest.mark.parametrize("database_url", [None])
def test_the_present_model_is_scored_on_the_same_marks(course, station):
    for name in "0.png", "1.png":
        course.mark(course.open(name).json())
    lessons, lengths_px = stored_lessons(station, course.survey_id)
    poor = replace(taught(), accuracy=replace(taught().accuracy, f1=0.3))

    assert "0.30, against" in applying._refusal(station, poor, taught().model, False, lessons, lengths_px)
    assert applying._refusal(station, poor, taught().model, False, lessons, {"wolf": LENGTH_PX}) is None


def test_a_length_follows_each_frames_scale():
    frames = [FrameRow(cm_per_px=cm_per_px) for cm_per_px in (4, 2, None)]
    assert [Ruler({"yak": 20}, 4).longest_px(frame) for frame in frames] == [20, 40, 20]
    assert [Ruler({"yak": 20}, None).longest_px(frame) for frame in frames] == [20, 20, 20]


def test_ground_is_not_shown_again_from_an_overlapping_frame():
    def frame(name, corners):
        return FrameRow(id=name, width_px=1000, height_px=800, footprint=corners and np.add(corners, (53, 8)).tolist())

    north_up = np.array([(8, 0), (8, 10), (0, 10), (0, 0)]) / 1e4
    shown = Shown([(frame("a", north_up.tolist()), (600, 0, 900, 200)), (frame("c", None), (0, 0, 300, 200))])
    turned = frame("b", np.add(np.roll(north_up, 2, 0), (0, 5e-4)).tolist())  # and half a frame east
    rects = np.array([(600, 600, 900, 800), (600, 0, 900, 200), (0, 0, 300, 200)])

    assert shown.lacks(turned, rects).tolist() == [False, True, True]
    assert [shown.lacks(frame(name, None), rects).tolist() for name in "cd"] == [[True, True, False], [True] * 3]


def test_no_window_is_offered_on_a_mosaic_s_no_data(station, client, tmp_path):
    bands = toy_mosaic.planes()
    bands[:, :, :600] = 0
    path = toy_mosaic.write_mosaic(tmp_path / "shore.tif", bands)
    job = CountJob(str(path), screener=str(write_gate(tmp_path / "gate.onnx")))
    teaching = f"/surveys/{count_source(station, open_recording(job), job).survey_id}/teaching"
    [frame] = client.get(f"{teaching}/frames").json()
    client.put(teaching, json={"species": [{"name": "yak", "frame_id": frame["id"], "length_px": 12}]})
    client.post(f"{teaching}/windows", json={"frame_id": frame["id"], "x_px": 860, "y_px": 860, "species": "yak"})
    while teach_next(station):
        pass
    middles_px = [(one["xyxy_px"][0] + one["xyxy_px"][2]) / 2 for one in client.get(teaching).json()["windows"]]
    assert len(middles_px) == 4 and min(middles_px) >= 600
