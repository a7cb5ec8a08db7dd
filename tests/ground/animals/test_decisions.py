import pytest

from skycount_ground.animals.association.service import associate_survey
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import FrameRow, Survey
from tests.ground.animals.test_service import BOX, animals, seen_thrice


def views(station, survey):
    """Of the counted animals, which must be the same at once and after linking again."""
    at_once = {animal.id: animal.views for animal in animals(station, survey) if animal.counted}
    associate_survey(station, survey.id)
    assert {animal.id: animal.views for animal in animals(station, survey) if animal.counted} == at_once
    return sorted(at_once.values())


@pytest.fixture
def survey(make):
    return make.survey()


@pytest.fixture
def sightings(station, make, survey):
    made = seen_thrice(make, survey)
    with station.read() as session:
        frames = [session.get(FrameRow, sighting.frame_id) for sighting in made]
    for frame in frames:
        make.window(frame, (0, 0, 4000, 3000))
    associate_survey(station, survey.id)
    return made


def split(client, sightings, *indices):
    return client.post(f"/animals/{sightings[0].id}/split", json={"sighting_ids": [sightings[i].id for i in indices]})


@pytest.mark.parametrize("leaving", [[0], [1], [1, 2]])
def test_a_split_counts_both_animals_and_survives_linking(station, client, survey, sightings, leaving):
    answer = split(client, sightings, *leaving)
    assert (answer.status_code, len(answer.json()["animal_ids"])) == (201, 2)
    assert views(station, survey) == [1, 2]


def test_a_merge_joins_what_linking_cannot_and_survives_linking(station, make, client, survey, sightings):
    far = make.sighting(make.frame(make.flight(survey), 900), BOX)
    associate_survey(station, survey.id)
    answer = client.post("/animals/merge", json={"animal_ids": [far.id, sightings[0].id]})
    assert answer.json()["animal_ids"] == [far.id]
    assert views(station, survey) == [4]


def test_the_latest_decision_holds_until_it_is_undone(station, client, survey, sightings):
    first = split(client, sightings, 2).json()
    second = client.post("/animals/merge", json={"animal_ids": first["animal_ids"]}).json()
    assert views(station, survey) == [3]
    for decision, expected in ((second, [1, 2]), (first, [3])):
        assert client.post(f"/decisions/{decision['id']}/undo").json()["undone_by"] == "admin"
        associate_survey(station, survey.id)
        assert views(station, survey) == expected
    assert [item["kind"] for item in client.get(f"/surveys/{survey.id}/decisions").json()["items"]] == [
        "split",
        "merge",
    ]


def test_two_boxes_of_one_frame_cannot_be_merged(station, make, client, survey):
    frame = make.frame(make.flight(survey))
    answer = client.post("/animals/merge", json={"animal_ids": [make.animal(frame).id, make.animal(frame, BOX).id]})
    assert (answer.status_code, frame.name in answer.text) == (409, True)
    assert views(station, survey) == [1, 1]


def test_senseless_or_forbidden_decisions_change_nothing(station, make, client, client_as, survey, sightings):
    own, stranger = sightings[0].id, make.animal(make.frame(make.flight(make.survey()))).id
    refusals = [
        split(client, sightings, 0, 1, 2),
        client.post(f"/animals/{own}/split", json={"sighting_ids": [stranger]}),
        client.post("/animals/merge", json={"animal_ids": [own, own]}),
        client.post("/animals/merge", json={"animal_ids": [own, stranger]}),
        client.post("/animals/merge", json={"animal_ids": ["abc", own]}),
        split(client_as("viewer"), sightings, 1),
    ]
    assert [answer.status_code for answer in refusals] == [422, 404, 422, 422, 404, 403]
    assert views(station, survey) == [3]
    with station.write() as session:
        session.get(Survey, survey.id).finalised_at = now()
    assert split(client, sightings, 1).status_code == 409
