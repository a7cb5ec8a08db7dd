import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from skycount_core.geometry import LocalPlane
from skycount_ground.surveys.areas.kml import kml_lines
from skycount_ground.surveys.areas.reading import check_near, read_area
from skycount_ground.surveys.areas.shapes import AreaError
from tests.ground.estimates.site import geojson, rectangle


def polygon(*corners):
    return json.dumps({"type": "Polygon", "coordinates": [corners]}).encode()


def areas_m2(data):
    return {name: outline.area for name, outline in read_area(data).strata_m().items()}


def zipped(name, data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "hectares", "lines"),
    [
        ("flightarea.kml", 12.27, 0),
        ("mapping3d.kmz", 7.36, 0),
        ("qgroundcontrol_sample_with_survey.plan", 0.186, 2),
        ("tutdata_qgc_survey.plan", 54.88, 21),
    ],
)
def test_real_files_give_their_areas_and_lines(real_data, name, hectares, lines):
    area = read_area(real_data(f"plans/{name}").read_bytes())
    [outline], [outline_m] = area.strata.values(), area.strata_m().values()
    assert outline_m.area == pytest.approx(abs(Geod(ellps="WGS84").geometry_area_perimeter(outline)[0]), rel=1e-3)
    assert (outline_m.area / 1e4, len(area.lines)) == (pytest.approx(hectares, rel=0.01), lines)


@given(st.sampled_from([-60, 0, 53, 75]), st.sampled_from([-179.99, 8, 179.99, 180]), st.floats(100, 5000))
def test_areas_are_right_anywhere_and_survive_being_written(lat, lon, side_m):
    data = geojson(rectangle(-side_m, -side_m, side_m, side_m, "A & B", LocalPlane(lat, lon)))
    written = read_area(data).to_geojson()
    kml = "".join(kml_lines("Site", written["features"])).encode()
    for form in (data, json.dumps(written).encode(), kml, zipped("doc.kml", kml)):
        assert areas_m2(form) == {"A & B": pytest.approx(4 * side_m**2, rel=1e-3)}
    assert (
        np.abs(np.concatenate([np.ravel(part) for part in written["features"][0]["geometry"]["coordinates"]])).max()
        <= 180
    )


def test_a_box_of_degrees_at_75_north_across_the_antimeridian():
    east = np.linspace(179, 181, 400)
    expected = Geod(ellps="WGS84").polygon_area_perimeter([*east, *east[::-1]], [75] * 400 + [76] * 400)[0]
    assert areas_m2(polygon((179, 75), (-179, 75), (-179, 76), (179, 76)))["Area"] == pytest.approx(expected, rel=2e-4)


def test_polygons_with_one_name_are_one_stratum():
    data = geojson(rectangle(0, 0, 10, 10, "High"), rectangle(20, 0, 30, 10, " high"), rectangle(10, 0, 20, 10, "Low"))
    assert areas_m2(data) == pytest.approx({"High": 200, "Low": 100}, rel=1e-3)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"lat,lon\n1,2", "not GeoJSON, KML"),
        (b"[" * 100_000, "not GeoJSON, KML"),
        (b'{"type": "Feature"}', "lacks 'geometry'"),
        (geojson(rectangle(0, 0, 9, 9), {"type": "Feature."}), "not a GeoJSON type"),
        (b"[1]", "wrong type"),
        (b'{"type": "Point", "coordinates": [1, 2]}', "no polygon"),
        (polygon((0, 0), (0.1, 0.1), (0.1, 0), (0, 0.1)), "crosses itself near latitude 0.05000, longitude 0.05000"),
        (polygon((40, 121), (40.1, 121), (40, 121.1)), "swapped"),
        (polygon((5e5, 5e6), (5e5, 6e6), (6e5, 5e6)), "WGS84"),
        (polygon((8, 53), (8.1, 53), (0, 0)), "misplaced"),
        (polygon((8, 53), (8.1, 53), (8, 53)), "fewer than three"),
        (polygon((8, 53), (8.1, "x"), (8, 53.1)), "decimal degrees"),
        (geojson(rectangle(0, 0, 10, 10, "A"), rectangle(5, 0, 15, 10, "B")), "'A' and 'B' overlap"),
        (b"<kml><Placemark><LineString><coordinates>8,1,53,5</coordinates></LineString></Placemark></kml>", "decimal"),
        (b'<!DOCTYPE k [<!ENTITY a "b">]><kml>&a;</kml>', "cannot be read"),
        (zipped("a.txt", "x"), "no .kml"),
        (zipped("doc.kml", " " * (9 << 20)), "at most 8 MiB"),
        (zipped("doc.kml", "<kml/>")[:40], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(AreaError, match=cause):
        read_area(data)


def test_swapped_coordinates_that_are_in_range_are_told_by_the_flight():
    with pytest.raises(AreaError, match="swapped"):
        check_near(read_area(polygon((53.5, 8.1), (53.6, 8.1), (53.5, 8.2))), LocalPlane(53.5, 8.1))
