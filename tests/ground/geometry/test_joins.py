from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from skycount_core.frames import Pose
from skycount_ground.animals.association.service import associate_survey
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.surveys.service import want_association
from tests.ground.geometry.steppe import Steppe
from tests.ground.geometry.surveys import store
from tests.ground.making import grey

PLACES_PX, SHIFT_PX = np.array([[600, 500], [3200, 900], [1800, 1300]]), np.array([150, 1200])
POINTS_PX = np.hstack([PLACES_PX, PLACES_PX + SHIFT_PX]).tolist()


def two_frames(make):
    """Without tags or times, and with too few animals in their overlap to be joined by those."""
    survey = make.survey()
    flight = make.flight(survey)
    frames = [make.frame(flight, pose=Pose(), overview_bgr=grey(512, 384), time=None, name=f"{n}.jpg") for n in "ab"]
    for frame, places_px in zip(frames, (PLACES_PX, PLACES_PX + SHIFT_PX), strict=True):
        make.window(frame, (0, 0, 4000, 3000))
        for x, y in places_px.tolist():
            make.sighting(frame, (x - 40, y - 20, x + 40, y + 20))
    with make.station.write() as session:
        want_association(session, survey.id)
    return survey, frames


@pytest.fixture
def count(station, client):
    def count(survey):
        associate_survey(station, survey.id)
        return client.get(f"/surveys/{survey.id}/counts").json()

    return count


def test_a_break_is_stated_until_an_operator_joins_the_frames(make, client, count):
    survey, (first, second) = two_frames(make)
    before = count(survey)
    assert (before["total"], before["breaks"], before["animals_at_stake"]) == (6, 1, 3)
    assert any(line.startswith("up to 3 of the animals may be counted twice") for line in before["caveats"])
    backwards = np.roll(POINTS_PX[:2], 2, 1).tolist()
    assert client.put(f"/frames/{second.id}/joins/{first.id}", json={"points_px": backwards}).status_code == 204
    assert [count(survey)[name] for name in ("total", "breaks")] == [3, 0]
    join = f"/frames/{first.id}/joins/{second.id}"
    assert client.put(join, json={"points_px": []}).status_code == 409
    assert client.delete(join).status_code == 204
    assert [count(survey)[name] for name in ("total", "breaks")] == [6, 1]
    assert client.put(join, json={"points_px": []}).status_code == 204
    assert [count(survey)[name] for name in ("total", "breaks")] == [6, 0]
    assert [one["overlap"] for one in client.get(f"/surveys/{survey.id}/breaks").json()["joins"]] == [False]


def test_points_that_join_nothing_are_refused_with_the_cause(make, client):
    _, (first, second) = two_frames(make)
    swapped = np.hstack([PLACES_PX, PLACES_PX[[1, 0, 2]]]).tolist()
    for points_px, cause in [(POINTS_PX[:1], "two spots"), ([[-5, 0, 0, 0]] * 2, "within"), (swapped, "alike")]:
        answer = client.put(f"/frames/{first.id}/joins/{second.id}", json={"points_px": points_px})
        assert (answer.status_code, cause in answer.text) == (422, True)


def test_three_clicked_animals_join_a_whole_herd_under_perspective(make, client, count):
    known = Steppe(frames=2, pictured=False, overlap=0.7, seed=1).fly()
    later = replace(known.frames[1], time=known.frames[0].time + timedelta(seconds=50))
    known = replace(known, frames=[known.frames[0], later])
    survey = store(make, known)
    first, second = (known.boxes[known.boxes[:, 0] == frame] for frame in (0, 1))
    shared, ours, theirs = np.intersect1d(first[:, 1], second[:, 1], return_indices=True)
    assert count(survey)["total"] == known.animals + len(shared) > known.animals + 15
    points_px = np.hstack([(boxes[:, 2:4] + boxes[:, 4:]) / 2 for boxes in (first[ours], second[theirs])])
    clicked = points_px[[points_px[:, 0].argmin(), points_px[:, 0].argmax(), points_px[:, 1].argmax()]]
    one, other = sorted(make.rows(FrameRow), key=lambda frame: frame.name)
    client.put(f"/frames/{one.id}/joins/{other.id}", json={"points_px": clicked.tolist()})
    assert count(survey)["total"] == pytest.approx(known.animals, abs=1)
