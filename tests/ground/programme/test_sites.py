from datetime import timedelta

import pytest

from skycount_core.frames import Frame
from skycount_ground.base.settings import Settings
from skycount_ground.estimates.programme.service import Choice, read_programme
from skycount_ground.operations.backup.backup import back_up
from skycount_ground.operations.backup.restore import restore
from skycount_ground.operations.opening import open_station
from skycount_ground.surveys.sites.finding import sites_near
from skycount_ground.surveys.sites.service import create_site, locate_site
from skycount_ground.surveys.splitting import survey_for
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.making import CAMERA, TAKE_OFF, pose_at
from tests.ground.programme.visiting import import_totals, site_name, table, visit


def test_a_survey_finds_its_site_and_a_name_in_any_case_is_one_site(make, client):
    first, again, far = visit(make, client), visit(make, client, 365, 40), visit(make, client, 0, 9000)
    assert [site_name(one) for one in (first, again, far)] == ["Site 1", "Site 1", "Site 2"]
    again.call("PATCH", "/record", json={"site": "Große  Plate"})
    assert site_name(first) == site_name(visit(make, client, 3, name="GROSSE PLATE")) == "Große Plate"
    assert site_name(visit(make, client, 0, 1000, name="Islet")) == "Islet" and site_name(first) == "Große Plate"
    abroad = visit(make, client, 0, 300_000)
    assert "more than 100 km" in client.patch(f"{abroad.url}/record", json={"site": "islet"}).json()["detail"]
    far.call("DELETE", ""), abroad.call("DELETE", "")
    assert [one["name"] for one in client.get("/sites").json()["items"]] == ["Große Plate", "Islet"]


def test_visits_take_their_sites_area_and_the_islet_beside_it_does_not(make, client):
    first = visit(make, client, seals=(2, 3))
    site_id = first.get("/record")["site"]["id"]
    assert client.put(f"/sites/{site_id}/area", content=geojson(rectangle(-40, -30, 40, 30, "Top"))).is_success
    later, islet = visit(make, client, 365, seals=(4, 1)), visit(make, client, 365, 1000, seals=(5,))
    assert [(one["name"], one["machine_count"]) for one in later.seals()["strata"]] == [("Top", 4)]
    assert (first.seals()["count"], islet.seals()["count"], site_name(islet)) == (2, 5, "Site 2")


def test_flights_over_two_outlined_sites_are_two_surveys_however_near(make, client, station):
    for name, east_m in (("West", 0), ("East", 600)):
        site_id = client.post("/sites", json={"name": name}).json()["id"]
        client.put(f"/sites/{site_id}/area", content=geojson(rectangle(east_m - 99, -99, east_m + 199, 99)))
    first = visit(make, client)
    frames = [Frame("a" * 32, "a.jpg", TAKE_OFF + timedelta(minutes=20), pose_at(x), CAMERA) for x in (50, 300, 600)]
    same = [survey_for(station, first.survey.id, frame) == first.survey.id for frame in frames]
    assert (site_name(first), same) == ("West", [True, True, False])


def test_the_field_record_keeps_what_is_not_sent(make, client):
    survey = visit(make, client)
    noted = {"observers": ["Ann", "Bo"], "tide": "Low +1 h", "notes": "Two\nlines", "fields": {"Permit": "7"}}
    survey.call("PATCH", "/record", json=noted)
    survey.call("PUT", "/final")
    record = survey.call("PATCH", "/record", json={"weather": "Calm"})
    assert record == survey.get("/record") and record.items() >= (noted | {"weather": "Calm"}).items()
    survey.call("PATCH", "/record", json={"tide": "<Low>"})
    assert (
        "Observers: Ann; Bo · Tide: &lt;Low&gt; · Weather: Calm · Permit: 7" in client.get(f"{survey.url}/report").text
    )


def test_a_site_and_all_its_surveys_blur_to_one_cell(make, client, client_as):
    visits = [visit(make, client, 0, 100, north_m=50), visit(make, client, 1, -300, north_m=-50)]
    viewer, flying = client_as("viewer"), make.survey()
    make.frame(make.flight(flying, closed_at=None), -300, 50)
    places = [one for url in (*(one.url for one in visits), f"/surveys/{flying.id}") for one in frames(viewer, url)]
    places += viewer.get("/sites").json()["items"] + viewer.get("/programme").json()["sites"]
    places.append(viewer.get(f"{visits[1].url}/record").json()["site"])
    assert {(one["lat"], one["lon"]) for one in places} == {(53.55, 8.15)}
    assert client.get("/sites").json()["items"][0]["lat"] == pytest.approx(53.5004, abs=1e-4)


def frames(client, url):
    return client.get(f"{url}/frames").json()["items"]


def test_merging_joins_two_series_and_a_site_in_use_is_not_deleted(make, client):
    visit(make, client, name="Norderney")
    made = import_totals(client, "site,year,count\nNordeney,2025,9\n")
    assert "spelt much like 'Norderney'" in made["warnings"][0]
    wrong, right = (one["id"] for one in client.get("/sites").json()["items"])
    assert client.delete(f"/sites/{wrong}").status_code == 409
    assert client.post(f"/sites/{wrong}/merge", json={"into_id": right}).is_success
    assert table(client) == {"Norderney": [9, 4]}


def test_sites_and_past_totals_travel_into_a_station_that_is_in_use(make, client, station, tmp_path):
    visit(make, client, name="Sandbank"), visit(make, client, 0, 9000, seals=(3,))
    import_totals(client, "site,year,count\nsandbank,2025,9\nSkerry,2025,1\n")
    back_up(station, tmp_path / "laptop.backup")
    with open_station(Settings(data_dir=tmp_path / "park")) as park:
        with park.write() as session:
            create_site(session, "SANDBANK")
            locate_site(session, create_site(session), 10.0, 10.0)
        for _ in "twice", "over":
            restore(park, tmp_path / "laptop.backup")
        programme = read_programme(park, Choice(), blurred=False)
    names = {site.id: site.name for site in programme.sites}
    assert list(names.values()) == ["SANDBANK", "Site 1", "Site 2", "Skerry"]
    counted = {
        names[one.site]: [c for c, v in zip(one.counts, one.visits, strict=True) if v] for one in programme.trend.sites
    }
    assert counted == {"SANDBANK": [9, 4], "Site 2": [3], "Skerry": [1]}


@pytest.mark.parametrize(
    ("lat", "lon", "near"),
    [(70, 179.99, ["West", "East"]), (70, -179.99, ["East", "West"]), (70, 179.93, ["West"]), (90, 0, ["Pole"])],
)
def test_sites_are_near_across_the_antimeridian_and_the_pole(station, lat, lon, near):
    places = {"West": (70, 179.98), "East": (70, -179.98), "Far": (70, 179.5), "Pole": (89.99, 120)}
    with station.write() as session:
        for name, place in places.items():
            locate_site(session, create_site(session, name), *place)
        assert [site.name for site in sites_near(session, lat, lon)] == near
