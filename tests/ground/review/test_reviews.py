from concurrent.futures import ThreadPoolExecutor

import pytest

from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Review, Survey


@pytest.fixture
def frame(make):
    return make.frame(make.flight(make.survey()))


def review(client, animal, verdict, **fields):
    answer = client.post(f"/animals/{animal.id}/reviews", json={"verdict": verdict, **fields})
    assert answer.status_code == 201, answer.text
    return answer.json()


def counts(client, frame):
    return {name: n for name, n in client.get(f"/surveys/{frame.survey_id}/counts").json()["counts"].items() if n}


def test_each_verdict_changes_the_count_at_once_and_undo_walks_back(client, make, frame):
    seal = make.animal(frame)
    steps = [
        ("reject", {}, {}),
        ("change_species", {"species": "Gull"}, {"gull": 1}),
        ("confirm", {}, {"gull": 1}),
        ("unsure", {}, {"seal": 1}),
        ("undo", {}, {"gull": 1}),
        ("undo", {}, {"gull": 1}),
        ("undo", {}, {}),
        ("undo", {}, {"seal": 1}),
    ]
    for verdict, fields, expected in steps:
        review(client, seal, verdict, **fields)
        assert counts(client, frame) == expected, verdict

    assert client.post(f"/animals/{seal.id}/reviews", json={"verdict": "undo"}).status_code == 409
    history = client.get(f"/animals/{seal.id}").json()
    assert [item["verdict"] for item in history["reviews"]] == [verdict for verdict, _, _ in steps]
    assert (history["status"], history["reviews"][0]["operator"]) == ("unreviewed", "admin")


def test_a_count_is_provisional_until_each_animal_is_confirmed_and_misses_are_sampled(client, make, frame):
    first, second, weak = (make.animal(frame, score=score) for score in (0.9, 0.8, 0.2))

    assert review(client, first, "confirm")["count"]["provisional"]
    assert review(client, second, "unsure")["count"]["provisional"]
    assert review(client, second, "reject")["count"]["provisional"]
    for kind in ("candidate", "audit"):
        assert "what the machine missed" in client.get(f"/surveys/{frame.survey_id}/counts").text
        window = make.window(frame, kind=kind)
        client.post(f"/surveys/{frame.survey_id}/looks", json={"looks": [{"window_id": window.id}]})
    count = review(client, weak, "confirm")["count"]
    assert count["species"]["seal"] == {"count": 2, "confirmed": 2, "unreviewed": 0, "unsure": 0, "rejected": 1}
    assert not count["provisional"] and "missed" not in str(count["caveats"])


def test_a_blind_review_is_kept_and_changes_nothing(client, make, frame):
    answer = review(client, make.animal(frame), "reject", blind=True)

    assert (answer["reviews"][0]["blind"], answer["animals"][0]["status"], answer["count"]["total"]) == (
        True,
        "unreviewed",
        1,
    )


def test_a_species_that_the_survey_does_not_ask_about_is_not_counted(client, make):
    frame = make.frame(make.flight(make.survey(species=["seal"])))

    assert review(client, make.animal(frame), "change_species", species="gull")["count"]["counts"] == {"seal": 0}


def test_a_species_that_no_model_knows_must_be_the_surveys(client, make):
    animal = make.animal(make.frame(make.flight(make.survey(species=["seal", "Walrus"]))))

    slip = client.post(f"/animals/{animal.id}/reviews", json={"verdict": "change_species", "species": "warlus"})
    count = review(client, animal, "change_species", species="walrus")["count"]

    assert "'warlus' is not one of Walrus, gull, seal" in slip.json()["detail"]
    assert count["counts"] == {"Walrus": 1, "seal": 0}
    assert "not searched for, since the verifier does not know it: Walrus" in count["caveats"]


def test_a_bulk_review_is_recorded_once_per_key_even_when_repeats_race(client, make, frame):
    body = {"reviews": [{"animal_id": make.animal(frame).id, "verdict": verdict} for verdict in ("confirm", "reject")]}

    def post(body):
        return client.post(f"/surveys/{frame.survey_id}/reviews", json=body, headers={"Idempotency-Key": "page-1"})

    with ThreadPoolExecutor(3) as threads:
        answers = [answer.json() for answer in threads.map(post, [body] * 3)]

    assert answers[0] == answers[1] == answers[2]
    assert (len(make.rows(Review)), answers[0]["count"]["total"]) == (2, 1)
    assert "different request" in post({"reviews": body["reviews"][:1]}).json()["detail"]


def test_a_bulk_review_with_a_fault_records_nothing(client, make, frame):
    ours, theirs = make.animal(frame), make.animal(make.frame(make.flight(make.survey())))
    faults = [
        ({"animal_id": theirs.id, "verdict": "reject"}, 404),
        ({"animal_id": ours.id, "verdict": "change_species"}, 422),
        ({"verdict": "reject"}, 422),
        ({"undoes_id": "abc", "verdict": "undo"}, 409),
    ]
    for fault, status in faults:
        body = {"reviews": [{"animal_id": ours.id, "verdict": "reject"}, fault]}
        assert client.post(f"/surveys/{frame.survey_id}/reviews", json=body).status_code == status

    assert (make.rows(Review), counts(client, frame)) == ([], {"seal": 1})


def test_undo_without_an_id_takes_back_only_ones_own(client_as, make, frame):
    seal, ann, bo = make.animal(frame), client_as("operator", "Ann"), client_as("operator", "Bo")
    confirmation = review(ann, seal, "confirm")["reviews"][0]
    rejection = review(bo, seal, "reject", shown={"review_ids": [confirmation["id"]]})["reviews"][0]

    assert review(ann, seal, "undo")["animals"][0]["status"] == "rejected"
    assert review(ann, seal, "undo", undoes_id=rejection["id"])["animals"][0]["status"] == "unreviewed"


def test_no_route_overrules_another_person_unless_it_names_their_review(client_as, make, frame):
    ann, bo, survey = client_as("operator", "Ann"), client_as("operator", "Bo"), f"/surveys/{frame.survey_id}"
    seal, other = make.animal(frame), make.animal(make.frame(make.flight(make.rows(Survey)[0]), 900))
    window, mark = make.window(frame), {"xyxy_px": [100, 100, 175, 140], "species": "seal"}
    review(bo, other, "confirm")
    rejection = review(ann, seal, "reject")["reviews"][0]["id"]
    for path, body in [
        (f"/animals/{seal.id}/reviews", {"verdict": "confirm"}),
        (f"/animals/{seal.id}/reviews", {"verdict": "unsure", "shown": {}}),
        (f"{survey}/reviews", {"reviews": [{"sighting_id": one.id, "verdict": "unsure"} for one in (other, seal)]}),
        (f"/frames/{frame.id}/sightings", mark),
        (f"{survey}/looks", {"looks": [{"window_id": window.id, "missed": [mark]}]}),
        ("/animals/merge", {"animal_ids": [other.id, seal.id]}),
    ]:
        answer = bo.post(path, json=body)
        assert (answer.status_code, "Ann" in answer.text, len(make.rows(Review))) == (409, True, 2), path

    review(bo, seal, "confirm", blind=True)
    review(bo, seal, "reject")
    assert review(bo, seal, "confirm", shown={"review_ids": [rejection], "amends": True})["count"]["total"] == 2
    assert review(bo, seal, "unsure")["animals"][0]["status"] == "unsure"
    assert ann.post(f"/animals/{seal.id}/reviews", json={"verdict": "reject"}).status_code == 409


def test_a_missed_animal_counts_at_once_and_is_not_doubled(client, make, frame):
    def add(*xyxy_px):
        return client.post(f"/frames/{frame.id}/sightings", json={"xyxy_px": xyxy_px, "species": "SEAL"})

    added = add(500, 500, 570, 540).json()
    assert added["count"]["counts"]["seal"] == 1 and added["animals"][0]["lat"] == pytest.approx(53.5, abs=1e-3)
    assert add(503, 498, 572, 541).json()["count"]["total"] == 1
    weak = make.animal(frame, (100, 100, 175, 140), score=0.2)
    assert add(102, 101, 170, 142).json()["animals"][0]["id"] == weak.id
    assert review(client, weak, "undo")["count"]["total"] == 1
    assert add(3990, 0, 4010, 20).status_code == add(10, 10, 10, 20).status_code == 422


def test_viewers_and_finalised_surveys_take_no_reviews(client_as, make, frame):
    frozen = make.animal(make.frame(make.flight(make.survey(finalised_at=now()))))

    for role, animal, status in [(None, frozen, 401), ("viewer", make.animal(frame), 403), ("operator", frozen, 409)]:
        assert client_as(role).post(f"/animals/{animal.id}/reviews", json={"verdict": "reject"}).status_code == status
    assert make.rows(Review) == []


def test_joining_an_animal_to_its_rejected_double_keeps_it_until_the_whole_is_rejected(client, make):
    flight = make.flight(make.survey())
    frame = make.frame(flight)
    seal, double = make.animal(frame), make.animal(make.frame(flight, 900))
    review(client, seal, "confirm")
    review(client, double, "reject")
    assert client.post("/animals/merge", json={"animal_ids": [double.id, seal.id]}).is_success
    assert counts(client, frame) == {"seal": 1}
    review(client, double, "reject")
    assert counts(client, frame) == {}
    review(client, double, "undo")
    assert counts(client, frame) == {"seal": 1}
