import subprocess

import pyogrio
import pytest
import shapely

from skycount_ground.surveys.areas.reading import read_area
from tests.ground.estimates.site import Site, rectangle
from tests.servers import program


@pytest.fixture
def site(make, client):
    site = Site(make, client)
    site.set_area(rectangle(-40, -30, 5, 30, "West'; --"), rectangle(5, -30, 100, 30, "Øst"))
    _, site.animals = site.frame(seals=[(0, 0), (10, 5), (20, 0)])
    return site


def download(site, path, **params):
    response = site.client.get(f"{site.url}/export/gpkg", params=params)
    assert response.status_code == 200, response.text
    path.write_bytes(response.content)
    return path


def layer(path, name):
    meta, _, shapes, columns = pyogrio.raw.read(path, name, datetime_as_string=True)
    return {"shape": shapely.from_wkb(shapes).tolist()} | dict(zip(meta["fields"], map(list, columns), strict=True))


def test_each_kind_has_a_layer_and_the_polygons_hold_the_counts(site, tmp_path):
    path = download(site, tmp_path / "survey.gpkg")
    assert dict(pyogrio.list_layers(path)) == {"animals": "Point"} | dict.fromkeys(
        ("strata", "searched", "gaps"), "MultiPolygon"
    )
    strata, animals = layer(path, "strata"), layer(path, "animals")
    assert strata["stratum"] == ["West'; --", "Øst"]
    assert strata["count"] == strata["seal_count"] == strata["estimate"] == [1, 2]
    assert [shapely.contains(outline, animals["shape"]).sum() for outline in strata["shape"]] == [1, 2]
    assert {point.coords[0] for point in animals["shape"]} == {(one.lon, one.lat) for one in site.animals}
    assert animals["time"][0].startswith("2026-06-01T10:00")
    assert list(read_area(path.read_bytes()).strata) == strata["stratum"]


def test_a_blurred_one_has_no_outline(site, tmp_path):
    path = download(site, tmp_path / "survey.gpkg", exact=False)
    assert list(dict(pyogrio.list_layers(path))) == ["animals", "strata"]
    assert layer(path, "strata")["shape"] == [None, None] and len(set(layer(path, "animals")["shape"])) == 1
    assert pyogrio.read_info(path, "animals")["layer_metadata"]["BLURRED"] == "True"


def test_an_empty_survey_has_one_too(make, client, tmp_path):
    assert layer(download(Site(make, client), tmp_path / "survey.gpkg"), "animals")["shape"] == []


def test_ogrinfo_adds_the_polygons_up_to_the_survey_s_count(site, tmp_path):
    query = [program("ogrinfo"), download(site, tmp_path / "a.gpkg"), "-sql", "SELECT sum(count) AS total FROM strata"]
    answer = subprocess.run(query, capture_output=True, text=True, check=True)
    assert f") = {site.client.get(f'{site.url}/counts').json()['total']}\n" in answer.stdout and not answer.stderr
