import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from skycount.workflows.count_job import CountJob
from skycount.workflows.one_machine import count_source, open_recording
from skycount_ground.base.store.tables import Survey
from skycount_ground.geometry.terrain.elevations import read_terrain
from skycount_ground.surveys.areas.reading import read_area
from skycount_ground.surveys.areas.service import load_area, set_area
from tests import toy_mosaic as toy
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.geometry.test_terrain import geotiff
from tests.ground.making import ORIGIN

# How many opaque pixels of the map's pictures are nearly white, and how many are not.
WHITE_AND_OTHER = """() => [...document.querySelectorAll('canvas.leaflet-tile')].reduce((sums, canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    for (let n = 0; n < data.length; n += 4) if (data[n + 3]) sums[data[n] > 200 && data[n + 1] > 200 ? 0 : 1]++;
    return sums;
}, [0, 0])"""


def test_a_plan_is_shown_downloaded_and_kept(console_of, make, station):
    survey = make.survey(kind="sample", model_id=None)
    with station.write() as session:
        set_area(session, survey.id, read_area(geojson(rectangle(0, 0, 3000, 1000, "Moor"))))
    console = console_of("ann")
    console.open(survey.id, "plan")
    page = console.page
    page.get_by_label("Height (m)").fill("40")
    page.get_by_label("Height (m)").blur()
    expect(page.get_by_text("40 m over take-off")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the missions").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert len(archive.namelist()) == page.locator("tbody tr").count() > 1
        flown = read_area(archive.read("mission-1.kmz"))

    console.button("Keep as the survey's lines").click()
    expect(console.button("These are the survey's lines")).to_be_disabled()
    with station.read() as session:
        assert [line.path for line in load_area(session, survey.id).lines] == [line.path for line in flown.lines]

    console.forgiven.add("422")
    page.get_by_label("Height (m)").fill("900")
    page.get_by_label("Height (m)").blur()
    expect(page.locator(".fault")).to_contain_text("too small for the model")


def test_a_terrain_s_unit_is_asked_for_and_one_that_spoils_the_plan_can_be_removed(console_of, make, station, tmp_path):
    survey = make.survey(model_id=None)
    with station.write() as session:
        set_area(session, survey.id, read_area(geojson(rectangle(0, 0, 3000, 500, "Moor", ORIGIN))))
    (terrain := tmp_path / "dem.tif").write_bytes(geotiff())
    console = console_of("ann")
    console.forgiven.add("422")
    console.open(survey.id, "plan")
    console.page.get_by_label("Upload a terrain").set_input_files(terrain)
    console.button("In feet").click()
    expect(console.page.locator(".fault")).to_contain_text("no elevation at")
    [stored] = make.rows(Survey, Survey.id == survey.id)
    [origin_m] = read_terrain(station.pictures.get(stored.terrain)).elevation_m(ORIGIN.to_lat_lon([[0, 0]]))
    assert origin_m == pytest.approx(30.48, abs=0.01)

    console.button("Remove the terrain").click()
    expect(console.page.get_by_text("m over take-off")).to_be_visible()


def test_the_map_shows_a_mosaic_s_own_pixels(console_of, station, tmp_path):
    """Stripes that are two pixels wide are grey in an overview."""
    stripes = np.tile(np.uint8([250, 250, 40, 40]), (3, 1500, 500))
    job = CountJob(
        str(toy.write_mosaic(tmp_path / "a.tif", stripes)), screener=str(station.settings.data_dir / "gate.onnx")
    )
    console = console_of("ann")
    console.open(count_source(station, open_recording(job), job, verify=False).survey_id, "live")
    expect(console.page.locator(".headline")).to_contain_text("from the orthomosaic")
    expect(console.page.get_by_role("heading", name="Orthomosaic")).to_be_visible()
    expect(console.page.locator(".legend li")).to_have_text(["Unreviewed", "Confirmed", "Unsure", "Not searched"])
    for _ in range(3):
        console.button("Zoom in").click()
    console.page.wait_for_function(
        f"() => {{ const [white, other] = ({WHITE_AND_OTHER})(); return white > other / 4; }}"
    )
