import io
import zipfile

import pytest
from sqlalchemy import select, update

from skycount_core.geometry import LocalPlane
from skycount_ground.base.store.tables import Animal, FrameRow
from skycount_ground.estimates.programme.tables import SurveyDigest
from skycount_ground.operations.tasks import digesting
from skycount_ground.surveys.service import want_association
from tests.ground.estimates.site import Site, rectangle
from tests.ground.programme.visiting import import_totals, table, visit

OLD = "site,year,count\nNorth,2023,10\nnorth,2024,12\nSouth,2023,20\nSouth,2024,\n"


def test_an_import_is_shown_first_can_be_repeated_and_can_be_undone(client):
    preview = import_totals(client, OLD, confirm=False)
    assert {"Adds 3 counts.", "New sites: North, South."} <= set(preview["summary"]) and not preview["import_id"]
    assert client.get("/sites").json()["items"] == []

    first = import_totals(client, OLD)
    assert table(client) == {"North": [10, 12], "South": [20, pytest.approx(24)]}
    again = import_totals(client, OLD.replace(",", ";").upper())
    assert (again["changes"], again["import_id"], len(client.get("/imports").json())) == (False, None, 1)

    second = import_totals(client, OLD.replace("12", "15"))
    assert "Replaces 1 count that an earlier import gave otherwise." in second["summary"]
    assert table(client)["North"] == [10, 15]
    assert client.delete(f"/imports/{second['import_id']}").is_success and table(client)["North"] == [10, 12]
    assert client.delete(f"/imports/{first['import_id']}").is_success
    assert client.get("/sites").json()["items"] == [] and table(client) == {}


def test_it_opens_on_the_most_numerous_of_the_species_that_were_counted_equally_often(client):
    counts = "site,year,species,count\nNorth,2024,gull,2\nNorth,2024,seal,120\nNorth,2024,sheep,1\n"
    client.post("/imports", content=counts, params={"confirm": True, "method": "boat"}).raise_for_status()
    programme = client.get("/programme").json()
    assert (programme["species"], programme["all_species"]) == ("seal", ["seal", "gull", "sheep"])


def test_pups_have_a_trend_of_their_own_from_past_totals_and_surveys(make, client):
    import_totals(client, "site,age,2024,2025\nNorth,Pup,3,4\nNorth,adult,30,40\nNorth,total,35,46\n")
    survey = visit(make, client, seals=(4, 4), name="North")
    survey.call("PATCH", "", json={"classes": ["adult", "pup"]})
    assert table(client, species="seal (pup)") == {"North": [3, 4]}
    ids = [animal.id for animal in make.rows(Animal)]
    survey.review(ids[:2], "confirm", class_name="pup")
    survey.review(ids[2:], "confirm", class_name="adult")
    assert table(client) == {"North": [35, 46, 8]}
    assert table(client, species="Seal (pup)") == {"North": [3, 4, pytest.approx(2)]}
    assert "programme: seal (pup)" in client.get("/programme/report", params={"species": "seal (pup)"}).text


def test_a_survey_that_found_no_seal_counted_no_pup(make, client):
    import_totals(client, "site,age,2024,2025\nNorth,pup,3,4\n")
    visit(make, client, seals=(0,), name="North").call("PATCH", "", json={"classes": ["adult", "pup"]})
    assert table(client, species="seal (pup)") == {"North": [3, 4, 0]}


def test_a_faulty_file_imports_nothing(client):
    params = {"confirm": True, "species": "seal", "method": "boat"}
    assert "line 6: count is 'many'" in client.post("/imports", content=OLD + "West,2024,many", params=params).text
    assert "not every count has a method" in client.post("/imports", content=OLD, params={"species": "seal"}).text
    assert client.get("/sites").json()["items"] == []


def test_surveys_follow_past_totals_and_the_change_of_method_shows(make, client):
    import_totals(client, "site,2024,2025\nNorth,3,3\n")
    visit(make, client, 0, seals=(3, 2), name="north"), visit(make, client, 3, seals=(3, 4))
    latest = visit(make, client, 365, seals=(3, 3))
    trend = client.get("/programme").json()["trend"]
    assert trend["sites"][0]["visits"] == [1, 1, 2, 1] and "ground from 2024, drone from 2026" in trend["notes"][0]
    assert trend["slope"]["rate"] > 0.25 and trend["slope_within_methods"]["rate"] == pytest.approx(0, abs=1e-6)
    assert table(client, summary="peak") == {"North": [3, 3, 7, 6]}
    latest.review([latest.get("/animals")["items"][0]["sighting_id"]], "reject")
    latest.answer(items := latest.draw(), false={items[0]["sighting_id"]})
    assert table(client)["North"][-1] == latest.seals()["in_sight"]["estimate"] < 6


def test_a_visit_to_part_of_a_site_is_left_out_and_says_why_unless_a_person_rules(make, client):
    visit(make, client, 0, seals=(4, 4, 2))
    part = visit(make, client, 365, seals=(4, 4))
    programme = client.get("/programme").json()
    assert [one["survey_id"] for one in programme["left_out"]] == [part.survey.id]
    assert "held 20% of the animals" in programme["left_out"][0]["reason"]
    assert programme["trend"]["slope"] is None and "one season" in programme["trend"]["refusal"]
    part.call("PATCH", "/record", json={"in_programme": True})
    assert table(client) == {"Site 1": [10, 8]}


def test_the_same_pictures_counted_again_are_no_replicate(make, client):
    wrong, right = (visit(make, client, seals=[seals], content_id="ab" * 16) for seals in (1, 9))
    [left_out] = client.get("/programme").json()["left_out"]
    assert (table(client), left_out["survey_id"]) == ({"Site 1": [9]}, wrong.survey.id)
    right.call("PATCH", "/record", json={"in_programme": False})
    assert table(client) == {"Site 1": [1]}


def test_surveys_are_digested_at_the_start_and_then_once_they_have_come_to_rest(make, client, station, monkeypatch):
    def digested():
        with station.read() as session:
            return sorted(figures["species"]["seal"][0] for figures in session.scalars(select(SurveyDigest.figures)))

    for year in range(2):
        visit(make, client, 365 * year, seals=(year + 1,))
    digest = digesting.Digester(station)
    assert ([digest() for _ in range(3)], digested()) == ([True, True, False], [1, 2])
    latest = visit(make, client, 730, seals=(4,))
    assert not digest() and not digest()
    monkeypatch.setattr(digesting, "REST_S", 0)
    assert not digest()
    latest.review([latest.get("/animals")["items"][0]["sighting_id"]], "reject")
    assert ([digest() for _ in range(3)], digested()) == ([False, True, False], [1, 2, 3])
    assert table(client) == {"Site 1": [1, 2, 3]}


def test_a_survey_whose_area_is_far_from_its_frames_is_left_out(make, client):
    visit(make, client, 0, seals=(2,))
    wrong = Site(make, client)
    wrong.set_area(rectangle(0, 0, 100, 100, plane=LocalPlane(8.1, 53.5)))
    wrong.frame(seals=[(0, 0)])
    assert table(client) == {"Site 1": [2]}
    [left_out] = client.get("/programme").json()["left_out"]
    assert left_out["survey_id"] == wrong.survey.id and "area" in left_out["reason"]
    with zipfile.ZipFile(io.BytesIO(client.get("/programme/export").content)) as archive:
        assert wrong.survey.id in archive.read("left_out.csv").decode()
        assert len(archive.read("animals.csv").splitlines()) == 1 + 2


def test_a_survey_without_a_date_joins_the_programme_once_its_field_record_gives_one(make, client, station):
    survey = visit(make, client, 0, seals=(3, 2))
    with station.write() as session:
        session.execute(update(FrameRow).values(time=None))
        want_association(session, survey.survey.id)
    assert "Give one in its field record" in client.get("/programme").json()["left_out"][0]["reason"]
    assert survey.call("PATCH", "/record", json={"day": "2025-06-01"})["day"] == "2025-06-01"
    assert client.get("/programme").json()["left_out"] == []
    assert list(table(client).values()) == [[5]]
