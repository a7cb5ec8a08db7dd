"""Adults and pups, through REST."""

import csv
import io
import zipfile
from datetime import datetime, timezone

import pytest
from sqlalchemy import update

from skycount_core.frames import Frame, Pose
from skycount_ground.animals.association.service import associate_survey
from skycount_ground.base.store.tables import Animal, Sighting
from skycount_ground.surveys.splitting import survey_for
from tests.ground.estimates.site import box_at
from tests.ground.estimates.test_reviews import SPOTS


@pytest.fixture
def shore(site):
    """The ids of 20 adults, and of 10 pups that are half as long."""
    site.call("PATCH", "", json={"classes": ["Adult", " pup", "PUP"]})
    frame, _ = site.frame()
    ids = [
        site.make.animal(frame, box_at(*spot), length_m=(1.6 if n < 20 else 0.8) + n % 5 / 20).id
        for n, spot in enumerate(SPOTS)
    ]
    return ids[:20], ids[20:]


def counts(site):
    return site.get("/counts/classes")["seal"]


def seals(site):
    return next(one for one in site.get("/estimate")["species"] if one["species"] == "seal")


def give(site, adults=(), pups=()):
    for name, ids in (("adult", adults), ("Pup", pups)):
        if ids:
            site.review(ids, "confirm", class_name=name)


def test_a_survey_without_classes_has_none_and_refuses_one(site):
    _, (seal,) = site.frame(seals=SPOTS[:1])
    refused = site.client.post(f"/animals/{seal.id}/reviews", json={"verdict": "confirm", "class_name": "pup"})
    assert refused.status_code == 422 and "not one of the survey's classes" in refused.text
    assert "not 'pup' too" in site.client.patch(site.url, json={"classes": ["pup"]}).text
    site.review([seal.id], "confirm")
    assert (site.get("/counts/classes"), seals(site)["classes"], site.get("/queues")["unclassed"]) == ({}, [], 0)


def test_a_class_is_part_of_a_review(site, shore):
    (adult, other, *_), _ = shore
    give(site, adults=[adult], pups=[adult])
    site.review([adult, other], "confirm")
    site.review([adult], "confirm", class_name="adult", blind=True)
    one_pup = {"adult": 0, "pup": 1}
    assert counts(site) == {"counts": one_pup, "given": one_pup, "unclassed": 29, "waiting": 1}
    assert site.get("/queues")["unclassed"] == 1
    assert seals(site)["classes"] == [] and "Too few" in site.get("/estimate")["notes"][-1]
    for _ in range(3):
        site.review([adult], "undo")
    assert counts(site)["counts"] == {"adult": 1, "pup": 0}


def test_a_class_from_a_stale_page_does_not_overrule_another(site, shore):
    pup = shore[1][0]
    give(site, pups=[pup])
    stale = {"sighting_id": pup, "verdict": "confirm", "class_name": "adult", "shown": {}}
    assert site.call("POST", "/reviews", json={"reviews": [stale]})["stale"] == [pup]


def test_a_class_follows_its_animal_through_association_and_to_the_next_day(site, station):
    site.call("PATCH", "", json={"classes": ["adult", "pup"]})
    views = [site.frame(east_m, seals=[(-east_m, 0)])[1][0].id for east_m in (0, 10)]
    give(site, pups=views[1:])
    with station.write() as session:
        session.execute(update(Sighting).where(Sighting.id.in_(views)).values(animal_id=None))
    associate_survey(station, site.survey.id)
    (animal,) = site.make.rows(Animal, Animal.survey_id == site.survey.id)
    assert animal.views == 2 and site.client.get(f"/animals/{animal.id}/class").json()["class_name"] == "pup"
    later = Frame("0" * 32, "later.jpg", datetime(2031, 1, 1, tzinfo=timezone.utc), Pose(-40.0, 10.0), None)
    sibling = survey_for(station, site.survey.id, later)
    assert sibling != site.survey.id and site.client.get(f"/surveys/{sibling}").json()["classes"] == ["adult", "pup"]


def test_a_few_examples_propose_a_class_for_the_rest(site, shore):
    adults, pups = shore
    give(site, adults[:4], pups[:3])
    assert counts(site)["counts"] == {"adult": 20, "pup": 10}
    tasks = site.call("PUT", "/desks/0", json={"queue": "counted", "take": 50})["tasks"]
    assert {task["id"] for task in tasks if task["class_name"] == "pup"} == set(pups[3:])


def test_classes_add_up_and_a_changed_one_is_no_false_animal(site, shore):
    adults, pups = shore
    give(site, adults[:4], pups[:3])
    items = site.draw(12)
    site.answer(items)
    site.call("PUT", "/availability/seal", json={"share": 0.5, "se": 0.0, "source": "tags"})
    vague = seals(site)["classes"][1]["in_sight"]
    drawn = [item["sighting_id"] for item in items if item["sighting_id"]]
    surprise = next(one for one in drawn if one in adults)
    give(site, [one for one in drawn if one in adults], [surprise, *(one for one in drawn if one in pups)])

    figures = seals(site)
    adult, pup = figures["classes"]
    assert site.steps()["false"] == 0 and figures["in_sight"]["estimate"] == pytest.approx(30)
    assert adult["population"]["estimate"] + pup["population"]["estimate"] == pytest.approx(60)
    assert pup["count"] == 11 and pup["in_sight"]["estimate"] > 11
    assert pup["in_sight"]["low"] <= 11 <= pup["in_sight"]["high"] and pup["in_sight"]["se"] < vague["se"]


def test_a_full_review_is_exact_in_the_report_and_the_exports(site, shore):
    give(site, *shore)
    site.answer(site.draw())
    assert [(one["population"]["low"], one["population"]["high"]) for one in seals(site)["classes"]] == [
        (20, 20),
        (10, 10),
    ]
    assert "of which pup" in site.client.get(f"{site.url}/report").text
    archive = zipfile.ZipFile(io.BytesIO(site.client.get(f"{site.url}/export/csv").content))
    by_class, animals = (
        list(csv.DictReader(io.StringIO(archive.read(f"{name}.csv").decode("utf-8-sig"))))
        for name in ("estimates_by_class", "animals")
    )
    assert [(row["class_name"], float(row["estimate"])) for row in by_class] == [("adult", 20), ("pup", 10)]
    assert {row["animal_id"] for row in animals if row["class_name"] == "pup"} == set(shore[1])
