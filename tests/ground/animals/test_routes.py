import numpy as np
import pytest

from skycount_core.frames import Pose
from skycount_core.pictures import decode
from skycount_ground.base.store.tables import Animal
from tests.ground.flying import Still


def listed(client, survey, **query):
    items, cursor = [], {}
    while True:
        page = client.get(f"/surveys/{survey.id}/animals", params={**query, **cursor}).json()
        items += page["items"]
        if not page["next_cursor"]:
            return items
        cursor = {"cursor": page["next_cursor"]}


def test_pages_give_each_animal_once_in_each_order(client, make):
    survey = make.survey()
    frame = make.frame(make.flight(survey))
    animals = [make.animal(frame, score=score) for score in (0.9, 0.6, 0.9, 0.7, 0.9, 0.2)]
    by_score = [animal.id for animal in sorted(animals[:5], key=lambda animal: (animal.score, animal.id))]

    for order, expected in {"id": sorted(by_score), "score": by_score, "-score": by_score[::-1]}.items():
        assert [item["id"] for item in listed(client, survey, order=order, limit=2)] == expected
    assert [item["id"] for item in listed(client, survey, counted=False)] == [animals[5].id]


def test_lists_and_counts_filter_alike(client, make):
    survey = make.survey()
    morning, evening = make.flight(survey), make.flight(survey)
    make.animal(make.frame(morning))
    gull = make.animal(make.frame(morning, east_m=1000), species="gull")
    make.animal(make.frame(evening, pose=Pose(-17, 179.9999, 50, 180, -90, 0)))
    filters = [
        ({}, 3),
        ({"species": "Gull"}, 1),
        ({"flight_id": morning.id}, 2),
        ({"since": gull.time.isoformat()}, 2),
        ({"until": "2026-06-01T12:00:05+02:00"}, 1),
        ({"bbox": "8.11,53,9,54"}, 1),
        ({"bbox": "179,-18,-179,-16"}, 1),
    ]
    for query, expected in filters:
        total = client.get(f"/surveys/{survey.id}/counts", params=query).json()["total"]
        assert total == len(listed(client, survey, **query)) == expected, query


def test_viewers_cannot_learn_exact_positions(client_as, make):
    survey, viewer = make.survey(), client_as("viewer")
    frame = make.frame(make.flight(survey), 500, 500)
    animal = make.animal(frame)

    for path in (f"/animals/{animal.id}", f"/frames/{frame.id}"):
        shown = viewer.get(path).json()
        assert (shown["lat"], shown["lon"], shown.get("footprint")) == (53.55, 8.15, None)
    assert (
        listed(viewer, survey)[0]["lat"]
        == viewer.get(f"/surveys/{survey.id}/frames").json()["items"][0]["lat"]
        == 53.55
    )
    assert viewer.get(f"/surveys/{survey.id}/counts?bbox=8,53,9,54").status_code == 403
    assert viewer.get(f"/frames/{frame.id}/overview").status_code == 403


@pytest.mark.parametrize("centre_px", [(100, 100), (256, 130), (14, 14)])
@pytest.mark.parametrize("database_url", [None])
def test_a_crop_has_its_animal_in_the_middle(aircraft, survey, work, client, make, centre_px):
    aircraft.fly(survey, [Still(1, [centre_px])])
    work(survey)

    answer = client.get(f"/animals/{make.rows(Animal)[0].id}/crop?size_px=96&context=4")

    crop = decode(answer.content).astype(int)
    rows, columns = np.nonzero(crop[..., 2] - crop[..., 0] > 128)
    assert (answer.headers["content-type"], crop.shape) == ("image/jpeg", (96, 96, 3))
    assert [rows.min(), columns.min(), rows.max(), columns.max()] == pytest.approx([36, 36, 59, 59], abs=2)
