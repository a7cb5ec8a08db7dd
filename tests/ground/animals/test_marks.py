"""A mark on a known animal is that animal, whatever the mark's size, unless the person saw that one drawn."""

import pytest

from skycount_ground.base.store.tables import FrameRow, Sighting, WindowRow
from tests.ground.flying import Still, window

# The second still lies 256 px to the east. Its window with the seals was never sent.
STILLS = [Still(1, [(330, 60), (400, 180)], east_m=0), Still(2, east_m=10.24, windows=[window((256, 0, 512, 256))])]


@pytest.mark.parametrize(
    ("still", "x", "y", "side_px", "total"),
    [
        (1, 330, 60, 6, 2),
        (1, 339, 69, 2, 2),
        (1, 332, 62, 100, 2),
        (2, 78, 62, 6, 2),
        (1, 352, 60, 24, 3),
        (1, 60, 60, 6, 3),
    ],
    ids=[
        "a dot",
        "a dot at its end",
        "a large box",
        "a dot in another frame",
        "its neighbour",
        "a dot on a missed one",
    ],
)
def test_a_mark_doubles_no_animal(aircraft, survey, work, make, client, still, x, y, side_px, total):
    aircraft.fly(survey, STILLS)
    assert work(survey).total == 2
    [frame] = make.rows(FrameRow, FrameRow.name == f"{still:04}.jpg")
    for _ in range(2):
        mark = {"xyxy_px": box(x, y, side_px), "species": "seal"}
        assert client.post(f"/frames/{frame.id}/sightings", json=mark).is_success
        assert work(survey).total == total


def box(x, y, side_px=24):
    return [x - side_px / 2, y - side_px / 2, x + side_px / 2, y + side_px / 2]


@pytest.fixture
def stills(aircraft, survey, work, make):
    """The two frames. The second shows the seals of the first 256 px further left, and has no box on them."""
    aircraft.fly(survey, STILLS)
    assert work(survey).total == 2
    return [make.rows(FrameRow, FrameRow.name == f"{still:04}.jpg")[0] for still in (1, 2)]


def drawn_in(client, frame):
    return [one["animal_id"] for one in client.get(f"/frames/{frame.id}/marks").json() if one["known"]]


def look(client, make, frame, boxes, **shown):
    window_id = make.rows(WindowRow, WindowRow.frame_id == frame.id)[0].id
    missed = [{"xyxy_px": one, "species": "seal"} for one in boxes]
    answer = client.post(
        f"/surveys/{frame.survey_id}/looks", json={"looks": [{"window_id": window_id, "missed": missed, **shown}]}
    )
    assert answer.is_success, answer.text


@pytest.mark.parametrize(
    ("boxes", "says_drawn", "total"),
    [
        ([box(341, 60)], False, 3),
        ([box(332, 61)], False, 2),
        ([box(336, 60)], True, 3),
        ([box(330, 60, 4)], True, 3),
        ([box(330, 60)], True, 2),
        ([box(60, 60), box(66, 60), box(63, 66)], False, 5),
        ([box(60, 60), box(60, 60)], False, 3),
    ],
    ids=["overlapping", "nearly its box", "lying on it", "a dot in its box", "its box", "a huddle", "listed twice"],
)
def test_a_search_adds_the_neighbours_of_a_known_animal_once(
    stills, survey, work, make, client, boxes, says_drawn, total
):
    shown = {"apart_from": drawn_in(client, stills[0])} if says_drawn else {}
    for _ in range(2):
        look(client, make, stills[0], boxes, **shown)
        assert work(survey).total == total


def test_a_neighbour_that_is_marked_in_two_overlapping_frames_is_one_animal(stills, survey, work, make, client):
    drawn = [drawn_in(client, frame) for frame in stills]
    look(client, make, stills[1], [box(338 - 256, 60)], apart_from=drawn[1])
    assert work(survey).total == 3  # although nothing else in that frame could be the known seal
    look(client, make, stills[0], [box(339, 61)], apart_from=drawn[0])
    assert work(survey).total == 3
    marks = make.rows(Sighting, Sighting.by_operator)
    assert len(marks) == 2 and marks[0].animal_id == marks[1].animal_id


def test_marks_sent_one_by_one_are_apart_from_those_drawn_and_from_ones_own(stills, survey, work, client, client_as):
    def mark(operator, x, shown):
        body = {"xyxy_px": box(x, 60), "species": "seal", "shown": shown}
        return operator.post(f"/frames/{stills[0].id}/sightings", json=body).json()["count"]["total"]

    shown = {"apart_from": drawn_in(client, stills[0]), "amends": True}
    assert [mark(client, x, shown) for x in (336, 342, 342)] == [3, 4, 4]
    assert mark(client_as("operator", "Bo"), 343, shown) == 4  # whose page did not show those marks yet
    assert work(survey).total == 4


def test_a_mark_stays_apart_from_an_animal_that_the_frames_before_and_after_show(aircraft, survey, work, make, client):
    unsent = Still(2, east_m=2.56, windows=[window((0, 0, 128, 256))])
    aircraft.fly(survey, [Still(1, [(330, 60)], east_m=0), unsent, Still(3, [(330 - 128, 60)], east_m=5.12)])
    assert work(survey).total == 1
    [frame] = make.rows(FrameRow, FrameRow.name == "0002.jpg")
    look(client, make, frame, [box(333 - 64, 60)], apart_from=drawn_in(client, frame))
    assert work(survey).total == 2
