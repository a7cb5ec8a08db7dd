from itertools import pairwise

import numpy as np
import pytest

from skycount_core.frames import Pose
from skycount_core.geometry import LocalPlane
from tests.ground.estimates.site import Site, rectangle
from tests.ground.making import ORIGIN


@pytest.fixture
def database_url():
    return None


def fly(site, *corners_m):
    """A frame every 40 m, a little off the track."""
    rng = np.random.default_rng(0)
    for start, end in pairwise(corners_m):
        for point in np.linspace(start, end, round(np.hypot(*np.subtract(end, start)) / 40), endpoint=False):
            site.make.frame(site.flight, *point + rng.normal(0, 1, 2))


@pytest.mark.parametrize("plane", [ORIGIN, LocalPlane(75, 180)])
def test_overlaps_count_once_inside_the_area_and_a_gap_covers_nothing(make, client, client_as, plane):
    site = Site(make, client)
    site.set_area(rectangle(-40, -20, 200, 20, plane=plane))
    for east_m, gap in [(0, None), (20, None), (100, "cut short"), (180, None)]:
        make.frame(site.flight, pose=Pose(*plane.to_lat_lon([east_m, 0]).tolist(), 50, 0, -90, 0), gap=gap)
    effort = site.get("/effort")
    assert (effort["searched_km2"], effort["coverage"]) == pytest.approx((160 * 40e-6, 2 / 3), rel=1e-3)
    assert (effort["gaps"], effort["gaps_km2"]) == (1, pytest.approx(80 * 40e-6, rel=1e-3))
    assert [one["properties"]["kind"] for one in site.get("/coverage")["features"]] == ["searched", "gap"]
    assert client_as("viewer").get(f"{site.url}/area").json()["features"][0]["geometry"] is None


def test_lines_are_found_in_the_track_even_when_the_legs_between_them_are_longer(make, client):
    site = Site(make, client, kind="sample")
    site.set_area(rectangle(-300, 0, 1100, 320))
    fly(site, (400, 160), (0, 0), (0, 320), (400, 320), (400, 0), (800, 0), (800, 320), (400, 160))
    effort = site.get("/effort")
    assert [one["searched_km2"] for one in effort["transects"]] == pytest.approx([80 * 320e-6] * 3, rel=0.04)
    assert effort["frames_left_out"] > 30


def test_a_line_resumed_on_another_flight_is_one_transect_with_its_break_shown(make, client):
    site = Site(make, client, kind="sample")
    site.set_area(rectangle(-200, 0, 200, 800))
    fly(site, (0, 0), (0, 320))
    site.flight = make.flight(site.survey)
    fly(site, (0, 480), (0, 840))
    effort = site.get("/effort")
    assert (len(effort["transects"]), effort["gaps"]) == (1, 1)
    assert effort["gaps_km2"] == pytest.approx(80 * 140e-6, rel=0.1)


def test_planned_lines_are_the_transects_and_shared_ground_is_searched_once(make, client):
    site = Site(make, client, kind="sample")
    ends = [ORIGIN.to_lat_lon([[east_m, 0], [east_m, 320]])[:, ::-1].tolist() for east_m in (0, 60, 400)]
    site.set_area(rectangle(-100, 0, 500, 320), *({"type": "LineString", "coordinates": line} for line in ends))
    fly(site, (0, 0), (0, 360), (60, 360), (60, -40), (200, -40), (200, 320))
    effort = site.get("/effort")
    assert [one["searched_km2"] for one in effort["transects"]] == pytest.approx([80 * 320e-6, 60 * 320e-6], rel=0.04)
    assert effort["lines_unflown"] == 1


def test_a_line_planned_for_one_stratums_edge_is_no_sample_of_its_neighbour(make, client):
    site = Site(make, client, kind="sample")
    path = {"type": "LineString", "coordinates": ORIGIN.to_lat_lon([[-10, 0], [-10, 320]])[:, ::-1].tolist()}
    line = {"type": "Feature", "properties": {"stratum": "East"}, "geometry": path}
    site.set_area(rectangle(-200, 0, 0, 320, "West"), rectangle(0, 0, 200, 320, "East"), line)
    fly(site, (-10, 0), (-10, 360))
    [transect] = site.get("/effort")["transects"]
    assert (transect["stratum"], transect["searched_km2"]) == ("East", pytest.approx(30 * 320e-6, rel=0.05))


def test_an_area_with_swapped_coordinates_is_refused_once_there_are_frames(make, client):
    site = Site(make, client)
    site.set_area(swapped := rectangle(0, 0, 100, 100, plane=LocalPlane(ORIGIN.lon, ORIGIN.lat)))
    site.frame()
    assert "swapped" in client.get(f"{site.url}/estimate").json()["detail"]
    assert "swapped" in client.put(f"{site.url}/area", json=swapped).json()["detail"]


@pytest.mark.parametrize("norths_m", [(25,), (15, 35), (0, 50)])
def test_planned_lines_of_one_or_two_frames_are_flown(make, client, norths_m):
    site, easts_m = Site(make, client, kind="sample"), range(0, 1000, 200)
    ends = [ORIGIN.to_lat_lon([[east_m, 0], [east_m, 50]])[:, ::-1].tolist() for east_m in (*easts_m, 1000)]
    site.set_area(rectangle(-100, 0, 1100, 50), *({"type": "LineString", "coordinates": line} for line in ends))
    for line, east_m in enumerate(easts_m):
        for north_m in norths_m[:: -1 if line % 2 else 1]:
            make.frame(site.flight, east_m + north_m / 8, north_m)
    effort = site.get("/effort")
    assert ([one["frames"] for one in effort["transects"]], effort["lines_unflown"]) == ([len(norths_m)] * 5, 1)
