from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Animal
from skycount_ground.review.verdicts.tables import Lease
from tests.ground.flying import LEFT, RIGHT, Still, window


@pytest.fixture
def frame(make, survey):
    return make.frame(make.flight(survey))


@pytest.fixture
def desk(client_as, survey):
    """`desk("ann")(take=2)` gives the handout."""

    def desk(name, desk_id="1"):
        client = client_as("operator", name)

        def hold(queue="counted", **body):
            return (
                client.put(f"/surveys/{survey.id}/desks/{desk_id}", json={"queue": queue, **body})
                .raise_for_status()
                .json()
            )

        return hold

    return desk


def ids(handout):
    return [task["id"] for task in handout["tasks"]]


def test_of_two_animals_that_may_be_one_the_weaker_is_outranked(desk, make, survey, frame):
    beside = make.frame(make.flight(survey), east_m=20)  # its pixels lie 1,000 to the left
    seal = make.animal(frame, (2000, 900, 2075, 940), score=0.9)
    plainly_another = make.animal(frame, (2000, 1030, 2075, 1070), score=0.8)
    unlinked = make.animal(beside, (1030, 900, 1105, 940), score=0.7)
    boxed_twice = make.animal(frame, (2010, 1035, 2045, 1065), score=0.2)

    tasks = desk("ann")(take=9)["tasks"] + desk("bo")("faint", take=9)["tasks"]

    assert {task["id"]: [(mark["animal_id"], mark["outranks"]) for mark in task["marks"]] for task in tasks} == {
        seal.id: [(unlinked.id, False)],
        plainly_another.id: [],
        unlinked.id: [(seal.id, True)],
        boxed_twice.id: [(plainly_another.id, True)],
    }
    assert tasks[0]["marks"][0]["xyxy_px"] == pytest.approx([1000, 900, 1075, 940], abs=1)


def test_desks_asking_at_once_never_get_the_same_animal(desk, make, frame):
    animals = [make.animal(frame).id for _ in range(20)]
    desks = [desk("ann"), desk("ann", "2"), desk("bo"), desk("cy")]
    with ThreadPoolExecutor(4) as threads:
        handed = [one for handout in threads.map(lambda hold: hold(take=6), desks) for one in ids(handout)]
    assert sorted(handed) == sorted(animals)


def test_what_is_given_back_or_lapses_goes_to_another_desk(desk, make, frame, station):
    first, second = (make.animal(frame, score=score).id for score in (0.6, 0.7))
    ann, bo = desk("ann"), desk("bo")
    assert ids(ann(take=2)) == [first, second]
    assert bo(take=2) == {"tasks": [], "again": [], "lost": [], "elsewhere": 2}

    ann(keep=[second])
    assert ids(bo(take=2)) == [first]
    with station.write() as session:
        session.execute(update(Lease).values(until=now()))
    assert ids(bo(keep=[first], take=2)) == [second]
    assert ann(keep=[second])["lost"] == [second]


def test_a_lease_follows_the_animal_when_its_best_view_changes(desk, make, frame, station):
    animal = make.animal(frame)
    desk("ann")(take=1)
    better = make.sighting(frame, animal_id=animal.id)
    with station.write() as session:
        session.execute(update(Animal).values(sighting_id=better.id))
    assert ids(desk("bo")(take=1)) == []


def test_the_blind_queue_holds_others_verdicts_and_tells_no_opinion(desk, make, frame, client_as, survey):
    animal, _ = make.animal(frame), make.animal(frame)
    client_as("operator", "ann").post(f"/animals/{animal.id}/reviews", json={"verdict": "reject"})

    assert ids(desk("ann")("blind", take=5)) == []
    [task] = desk("bo")("blind", take=5)["tasks"]
    assert (task["id"], task["animal_id"], task["species"], task["score"]) == (animal.id, None, None, None)


def test_drawn_items_come_in_the_order_of_the_draw_and_to_one_desk(desk, aircraft, survey, work, client):
    windows = [window(LEFT), window(RIGHT, "audit")]
    aircraft.fly(survey, [Still(n, [(60, 60), (118, 60)], windows) for n in (1, 2)])
    work(survey)
    client.post(f"/surveys/{survey.id}/draws", json={"size": 100})
    drawn = client.get(f"/surveys/{survey.id}/draws/queue").json()["items"]
    animals, searched = ([item[key] for item in drawn if item[key]] for key in ("sighting_id", "window_id"))

    first = desk("ann")("drawn_animals", take=3)
    assert ids(first) + ids(desk("bo")("drawn_animals", take=3)) == animals
    assert all(task["marks"] for task in first["tasks"])
    assert ids(desk("cy")("drawn_windows", take=9)) == searched
    assert [ids(desk("di")(queue, take=9)) for queue in ("counted", "audits")] == [[], []]
    sizes = {
        "counted": 4,
        "faint": 0,
        "unsure": 0,
        "unclassed": 0,
        "blind": 0,
        "drawn_animals": 4,
        "drawn_windows": 4,
        "audits": 2,
    }
    assert client.get(f"/surveys/{survey.id}/queues").json() == sizes


def test_a_desk_is_told_what_another_operator_has_judged(desk, make, frame, client_as):
    animals = [make.animal(frame, (x, 100, x + 75, 140)).id for x in (100, 900)]
    ann = desk("ann")
    ann(take=2)
    for name, animal_id in zip(("ann", "bo"), animals, strict=True):
        client_as("operator", name).post(f"/animals/{animal_id}/reviews", json={"verdict": "reject"})
    assert ann(keep=animals)["lost"] == animals[1:]


@pytest.mark.parametrize("queue", ["unsure", "blind"])
def test_ones_own_verdict_after_anothers_can_still_be_changed(desk, make, frame, client_as, queue):
    url, ann = f"/animals/{make.animal(frame).id}/reviews", desk("ann")
    client_as("operator", "bo").post(url, json={"verdict": "unsure"})
    [kept] = ids(ann(queue, take=1))
    client_as("operator", "ann").post(url, json={"verdict": "reject", "blind": queue == "blind"})
    assert ann(queue, keep=[kept])["lost"] == []
