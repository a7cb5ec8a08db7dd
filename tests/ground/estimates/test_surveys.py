"""Estimates of whole surveys, on both databases."""

import math
from datetime import timedelta

import numpy as np
import pytest

from skycount_core.geometry import LocalPlane
from skycount_ground.base.store.tables import Survey, WindowRow
from skycount_ground.estimates.population.service import compute_estimate
from skycount_ground.estimates.statistics.jolly import jolly
from tests.ground.estimates.site import Site, box_at, rectangle
from tests.ground.making import ORIGIN, TAKE_OFF

AVAILABILITY = {"share": 0.5, "se": 0.05, "source": "Tagged seals"}


def strips(make, client, seals_by_line, **columns):
    """Lines 80 m wide, 400 m apart, across a 200 m wide area."""
    site = Site(make, client, kind="sample")
    site.set_area(rectangle(-200, 0, 400 * len(seals_by_line) - 200, 200, "Flats"))
    for line, seals in enumerate(seals_by_line):
        for north_m in [0, 50, 100, 150, 200][:: -1 if line % 2 else 1]:
            site.frame(400 * line, north_m, [(4 * n - 30, 0) for n in range(seals * (north_m == 100))], **columns)
    return site


def test_a_sample_is_scaled_by_jolly_with_empty_transects_kept(make, client):
    site = strips(make, client, [3, 0, 6])
    site.frame(400, 215, [(30, 0)])  # in transit, and outside
    site.answer(site.draw())
    site.call("PUT", "/availability/Seal", json=AVAILABILITY)
    estimate, expected = site.get("/estimate"), jolly(np.array([3.0, 0, 6]), np.ones(3), 15)
    _, seals = estimate["species"]
    assert not estimate["provisional"]
    assert (seals["in_sight"]["estimate"], seals["in_sight"]["se"]) == pytest.approx((45, expected.se), rel=1e-3)
    assert seals["population"]["cv"] == pytest.approx(math.hypot(expected.cv, 0.1), rel=1e-3)
    assert [step["total"] for step in seals["steps"]] == pytest.approx([9, 9, 9, 9, 45, 90], rel=1e-3)
    assert seals["density_per_km2"] == pytest.approx(45 / 0.24, rel=1e-3)
    assert estimate["total"]["population"]["estimate"] == pytest.approx(90, rel=1e-3)


def test_a_stratum_with_one_transect_is_named_and_has_no_interval(make, client):
    estimate = strips(make, client, [3]).get("/estimate")
    assert any("'Flats' has one transect" in note for note in estimate["notes"])
    assert estimate["total"]["population"]["low"] is None and estimate["total"]["population"]["estimate"] > 14


def test_flights_add_up_by_stratum_and_can_be_narrowed(make, client, client_as):
    site = Site(make, client)
    site.set_area(rectangle(-40, -30, 0, 30, "West"), rectangle(0, -30, 140, 30, "East"))
    site.frame(seals=[(-10, 0), (10, 0)])
    site.flight = make.flight(site.survey)
    later, _ = site.frame(120, seals=[(0, 0), (5, 5), (30, 0)], time=TAKE_OFF + timedelta(hours=1))
    assert [(one["name"], one["machine_count"]) for one in site.seals()["strata"]] == [("West", 1), ("East", 3)]
    assert site.seals(since=later.time.isoformat())["count"] == 2
    bbox = ",".join(map(str, ORIGIN.to_lat_lon([[-20, -20], [20, 20]])[:, ::-1].flat))
    assert (site.seals(bbox=bbox)["count"], site.seals(bbox="-180,-90,180,90")["count"]) == (2, 4)
    assert site.seals(bbox="0,0,1,1")["count"] == 0
    assert client_as("viewer").get(f"{site.url}/estimate", params={"bbox": bbox}).status_code == 403


def test_a_finalised_survey_is_frozen_and_reproduces_its_figures(make, client, client_as, station):
    site = strips(make, client, [4, 2])
    site.answer(items := site.draw(8), false={item["sighting_id"] for item in items[:2]})
    final = site.call("PUT", "/final")
    for method, path, body in [
        ("POST", "/draws", {}),
        ("PUT", "/availability/seal", AVAILABILITY),
        ("DELETE", "/area", None),
    ]:
        assert client.request(method, site.url + path, json=body).status_code == 409
    assert site.get("/estimate") == final == site.call("PUT", "/final")
    with station.read() as session:
        assert compute_estimate(session, session.get(Survey, site.survey.id)).model_dump(mode="json") == final
    assert client.get(f"{site.url}/report").content == client.get(f"{site.url}/report").content
    assert client_as("operator").delete(f"{site.url}/final").status_code == 403
    site.call("DELETE", "/final")
    assert site.get("/estimate")["finalised_at"] is None


def test_a_survey_in_flight_cannot_be_finalised(make, client):
    site = Site(make, client)
    make.flight(site.survey, closed_at=None)
    assert "1 flight still open" in client.put(f"{site.url}/final").json()["detail"]


def test_change_is_given_only_between_like_surveys(make, client):
    first, second = strips(make, client, [2, 4]), strips(make, client, [4, 8], time=TAKE_OFF + timedelta(days=730.5))
    other = Site(make, client)
    other.frame()
    trend = second.get("/trend", species="seal")
    assert [point["survey_id"] for point in trend["points"]] == [first.survey.id, second.survey.id]
    assert trend["changes"][0]["change"]["rate"] == pytest.approx(math.log(2) / 2, rel=1e-3)
    assert second.get(f"/change/{first.survey.id}", species="seal") == trend["changes"][0]
    assert "different methods" in client.get(f"{first.url}/change/{other.survey.id}").json()["detail"]
    second.set_area(rectangle(-200, 0, 2000, 200))
    assert "share only" in client.get(f"{first.url}/change/{second.survey.id}").json()["detail"]


def test_density_is_over_searched_ground_and_coarse_for_viewers(make, client, client_as):
    site = Site(make, client)
    frame, _ = site.frame(seals=[(1, 1), (2, 2)])
    make.animal(frame, box_at(20, 20), "gull")
    cells = [cell["properties"] for cell in site.get("/density", cell_m=10, species="seal")["features"]]
    assert sum(cell["searched_km2"] for cell in cells) == pytest.approx(0.0048, rel=1e-3)
    assert [cell["density_per_km2"] for cell in cells if cell["count"]] == [pytest.approx(20_000)]
    coarse = client_as("viewer").get(f"{site.url}/density", params={"cell_m": 1}).json()["features"]
    corners = np.array([cell["geometry"]["coordinates"][0] for cell in coarse])
    assert corners * 10 == pytest.approx(np.round(corners * 10))
    assert sum(cell["properties"]["count"] for cell in coarse) == 3


@pytest.mark.parametrize(("species", "animals"), [({}, 8), ({"species": "SEAL"}, 7), ({"species": "yak"}, 0)])
def test_the_density_of_a_whole_survey_is_that_of_a_span_which_holds_it_all(make, client, species, animals):
    site = strips(make, client, [3, 0, 6])
    site.frame(400, 215, [(30, 0)])  # in transit, and outside
    site.set_area(rectangle(-200, 0, 1000, 200, "Flats"))
    inside = [animal["sighting_id"] for animal in site.get("/animals", counted=True)["items"]]
    assert sum(cell["properties"]["count"] for cell in site.get("/density", **species)["features"]) == 9 * (animals > 0)
    site.review(inside[:1], "reject")
    site.review(inside[1:2], "change_species", species="gull")
    whole = site.get("/density", **species)
    assert whole == site.get("/density", since="2000-01-01T00:00:00Z", **species)
    assert sum(cell["properties"]["count"] for cell in whole["features"]) == animals


@pytest.mark.parametrize("kind", ["total", "sample"])
def test_a_survey_with_no_frames_answers_everywhere(make, client, kind):
    site = Site(make, client, kind=kind)
    for _ in ("without an area", "with one"):
        assert site.draw() == [] and site.get("/estimate")["provisional"]
        for path in ("effort", "coverage", "density", "trend", "draws/needed", "report", "export/csv", "export/dwca"):
            assert client.get(f"{site.url}/{path}").status_code == 200, path
        site.set_area(rectangle(0, 0, 100, 100))


def test_too_few_transects_are_named_at_the_start_and_the_end_of_reviewing_is_told(make, client):
    site = strips(make, client, [12, 1, 6, 2])
    for left in range(0, 3600, 300):
        make.window(make.frame(site.flight, 1200, -20 - left), (left, 0, left + 300, 300), "audit", probability=0.02)
    before = site.get("/draws/needed")
    assert (before["reviews"], before["done"]) == (None, False) and 4 < before["transects"] <= 20
    assert before["advice"].startswith("±10% needs more transects")
    site.answer(site.draw())
    assert before["best"] == pytest.approx(site.seals()["in_sight"]["precision"], rel=0.02)
    assert site.get("/draws/needed")["done"]


def test_a_reviewed_count_stays_provisional_while_its_area_lies_far_from_the_frames(site, make):
    site.set_area(rectangle(0, 0, 100, 100, plane=LocalPlane(-30, 140)))
    _, [seal] = site.frame(seals=[(0, 0)])
    site.client.patch(f"/flights/{site.flight.id}", json={"closed": True}).raise_for_status()
    site.call("POST", "/looks", json={"looks": [{"window_id": make.rows(WindowRow)[0].id}]})
    site.review([seal.id], "confirm")
    count = site.get("/counts")
    assert count["total"] == 1 and count["provisional"] and "is it another site's?" in count["caveats"][-1]
