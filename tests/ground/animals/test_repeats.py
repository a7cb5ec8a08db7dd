"""Ground counts once, at one time, and only inside the area."""

from datetime import timedelta

import numpy as np
import pytest
import shapely

from skycount_ground.animals.scoring.covariates import DEFAULT_WEIGHTS
from skycount_ground.base.store.tables import Animal, FrameRow
from skycount_ground.geometry.effort.visits import find_visits, with_scouting_last
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.flying import Still, close, opening
from tests.ground.making import TAKE_OFF

SEALS = [(60, 60), (160, 180), (260, 60), (400, 180)]
MOVED = [(60, 60), (160, 180), (330, 200), (420, 50)]


def later(minutes):
    return TAKE_OFF + timedelta(minutes=minutes)


def totals_everywhere(client, survey):
    def get(path):
        return client.get(f"/surveys/{survey.id}/{path}")

    estimate = get("estimate").json()["total"]
    return {
        get("counts").json()["total"],
        estimate["count"],
        estimate["population"]["estimate"],
        len(get("animals?counted=true").json()["items"]),
        sum(one["geometry"]["type"] == "Point" for one in get("export/geojson").json()["features"]),
        sum(cell["properties"]["count"] for cell in get("density").json()["features"]),
    }


@pytest.mark.parametrize("east_m", [0, 1.5])
def test_ground_flown_again_is_a_repeat_count_and_adds_nothing(aircraft, survey, work, client, make, east_m):
    aircraft.fly(survey, [Still(1, SEALS, east_m=0, time=later(0))])
    work(survey)
    first, searched = make.rows(Animal), client.get(f"/surveys/{survey.id}/effort").json()["searched_km2"]
    aircraft.fly(survey, [Still(2, [*MOVED, (495, 120)], east_m=east_m, time=later(30))], flight=2)

    count = work(survey)
    assert [repeat.counts for repeat in count.repeats] == [{"seal": 5}]
    assert "5 animals in a repeat count at 10:30 of ground already searched, not added" in count.caveats
    assert totals_everywhere(client, survey) == {4}
    assert [(a.id, a.views) for a in make.rows(Animal, Animal.counted)] == [(a.id, 1) for a in first]
    assert client.get(f"/surveys/{survey.id}/effort").json()["searched_km2"] == pytest.approx(searched, rel=0.01)
    assert client.get(f"/surveys/{survey.id}/queues").json()["faint"] == 0


def test_an_animal_that_lay_still_is_no_neighbour_of_itself_in_a_later_visit(aircraft, survey, work, make, monkeypatch):
    monkeypatch.setitem(DEFAULT_WEIGHTS, "herd", -3.0)  # the toy scores are so high that only a fall shows
    monkeypatch.setitem(DEFAULT_WEIGHTS, "overlap", -5.0)
    aircraft.fly(survey, [Still(1, SEALS[:1], east_m=0, time=later(0))])
    work(survey)
    [alone] = make.rows(Animal)
    aircraft.fly(survey, [Still(2, SEALS[:1], east_m=0, time=later(30))], flight=2)
    work(survey)
    assert [one.score for one in make.rows(Animal)] == pytest.approx([alone.score] * 2, abs=0.02)


@pytest.mark.parametrize("minutes", [0, 4, 10], ids=["before", "in the same visit", "after"])
def test_an_overview_from_high_up_searches_no_ground(aircraft, survey, work, client, make, minutes):
    aircraft.fly(survey, [Still(2, SEALS, east_m=0, time=later(5))], flight=2)
    work(survey)
    searched_km2 = client.get(f"/surveys/{survey.id}/effort").json()["searched_km2"]
    record, *pictures = Still(1, east_m=0, time=later(minutes)).reports()
    record.frame.pose.height_m, record.frame.cm_per_px = 150, 12
    aircraft.send(opening(survey=survey.id), record, *pictures, close())
    assert (work(survey).scouting_frames, totals_everywhere(client, survey)) == (1, {4})
    assert client.get(f"/surveys/{survey.id}/effort").json()["searched_km2"] == pytest.approx(searched_km2, rel=0.01)

    [overview] = make.rows(FrameRow, FrameRow.scouting)
    client.post(f"/frames/{overview.id}/sightings", json={"xyxy_px": [20, 20, 32, 26], "species": "seal"})
    assert any("1 animal in scouting pictures" in line for line in work(survey).caveats)
    assert totals_everywhere(client, survey) == {4}
    assert client.post(f"/surveys/{survey.id}/draws", json={"size": 30}).is_success


def test_frames_that_are_all_coarse_are_still_the_surveys(aircraft, survey, work):
    record, *pictures = Still(1, east_m=0).reports()
    record.frame.pose.height_m, record.frame.cm_per_px = 150, 12
    aircraft.send(opening(survey=survey.id), record, *pictures, close())
    assert work(survey).scouting_frames == 0


@pytest.mark.parametrize(
    ("visit", "cm_per_px", "ranked"),
    [
        ([0, 0, 0], [9, 2, 2], [0, 0, 0]),
        ([0, 1, 1], [9, 2, 2], [1, 0, 0]),
        ([0, 0, 1], [9, 2, 2], [2, 0, 1]),
        ([0, 1, 1], [3, 2, 2], [0, 1, 1]),
        ([0, 1, 1], [np.nan, 2, 2], [0, 1, 1]),
        ([0, 0, 0, 0, 1], [2, 2, 2, 2, 0.5], [0, 0, 0, 0, 1]),
    ],
    ids=["one visit", "an overview", "an overview and two batteries", "a little higher", "unknown", "a close-up"],
)
def test_only_far_coarser_frames_give_way_to_a_later_visit(visit, cm_per_px, ranked):
    footprints = np.full(len(visit), shapely.box(0, 0, 50, 50))
    assert with_scouting_last(np.array(visit), footprints, np.array(cm_per_px) / 100).tolist() == ranked


def test_a_new_battery_adds_its_new_ground_and_an_animal_on_the_seam_once(aircraft, survey, work, client):
    """The second still lies 256 px to the east. One seal has moved within the overlap, and one is cut by its edge."""
    first = Still(1, [(60, 60), (330, 60), (508, 200)], east_m=0, time=later(0))
    aircraft.fly(survey, [first, Still(2, [(150, 130), (258, 200), (420, 60)], east_m=10.24, time=later(8))])
    assert (work(survey).total, totals_everywhere(client, survey)) == (4, {4})


def test_animals_outside_the_area_leave_every_count_and_are_named(aircraft, survey, work, client):
    aircraft.fly(survey, [Still(1, SEALS, east_m=0)])
    work(survey)
    client.put(f"/surveys/{survey.id}/area", content=geojson(rectangle(-20, -20, 3, 20)))

    count = client.get(f"/surveys/{survey.id}/counts").json()
    assert (totals_everywhere(client, survey), count["outside"], count["linking"]) == ({3}, {"seal": 1}, False)
    assert "1 animal outside the area" in client.get(f"/surveys/{survey.id}/report").text
    client.delete(f"/surveys/{survey.id}/area")
    assert totals_everywhere(client, survey) == {4}


@pytest.mark.parametrize(
    ("east_m", "visits"),
    [(range(0, 1800, 10), 1), ([0] * 180, 1), ([*range(0, 900, 10), *range(900, 0, -10)], 2)],
    ids=["a long line", "a hover", "out and back"],
)
def test_half_an_hour_in_the_air_is_one_visit_unless_it_returns_to_old_ground(east_m, visits):
    footprints = np.array([shapely.box(east - 20, -20, east + 20, 20) for east in east_m])
    assert find_visits(footprints, 10.0 * np.arange(180)).max() + 1 == visits
