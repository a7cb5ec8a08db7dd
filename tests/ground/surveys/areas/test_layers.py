import io
import json
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import Transformer
from shapely.geometry import mapping

from skycount_ground.surveys.areas.reading import read_area, read_area_file
from skycount_ground.surveys.areas.shapes import AreaError

HALVES = [shapely.box(522_000, 6_215_000, 522_100, 6_215_200), shapely.box(522_100, 6_215_000, 522_400, 6_215_200)]
EXPECTED = pytest.approx({"West": 20_000, "Østerø": 60_000}, rel=2e-3)


def write(path, crs="EPSG:32630", layer="zones", shapes=HALVES, **columns):
    columns = columns or {"Name": ["West", "Østerø"]}
    if crs:
        shapes = shapely.transform(
            shapes, Transformer.from_crs(32630, crs, always_xy=True).transform, interleaved=False
        )
    values = [np.array(column, object if isinstance(column[0], str) else None) for column in columns.values()]
    kind = shapes[0].geom_type
    pyogrio.raw.write(path, shapely.to_wkb(shapes), values, list(columns), layer=layer, crs=crs, geometry_type=kind)
    return path


def zipped(paths, rename=lambda name: f"site/{name}"):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            archive.writestr(rename(path.name), path.read_bytes())
            archive.writestr(f"__MACOSX/._{path.name}", b"resource fork")
    return file.getvalue()


def areas_m2(area):
    return {name: outline.area for name, outline in area.strata_m().items()}


@pytest.mark.parametrize("name", ["zones.gpkg", "zones.shp", "zones.geojson"])
@pytest.mark.parametrize("crs", ["EPSG:32630", "EPSG:27700", "EPSG:4326", "EPSG:3035", "EPSG:3857"])
def test_any_projection_gives_the_same_ground(tmp_path, name, crs):
    area = read_area_file(write(tmp_path / name, crs))
    assert areas_m2(area) == EXPECTED
    assert (area.plane.lat, area.plane.lon) == pytest.approx((56.08053, -2.64330), abs=5e-5)


@pytest.mark.parametrize("name", ["zones.gpkg", "zones.shp"])
@pytest.mark.parametrize("rename", [str.upper, lambda name: f"../site/{name}"])
def test_it_may_be_zipped(tmp_path, name, rename):
    write(tmp_path / name, "+proj=tmerc +lon_0=-3 +datum=WGS84 +units=us-ft")
    assert areas_m2(read_area(zipped(tmp_path.iterdir(), rename))) == EXPECTED


def test_the_user_chooses_among_layers_of_polygons(tmp_path):
    path = write(tmp_path / "site.gpkg")
    write(path, layer="nests", shapes=shapely.centroid(HALVES))
    assert areas_m2(read_area_file(path)) == EXPECTED
    write(path, layer="Old zones", name=["A", "B"])
    with pytest.raises(AreaError, match="choose one of 'zones', 'Old zones'"):
        read_area_file(path)
    assert list(read_area_file(path, layer="old zones").strata) == ["A", "B"]
    with pytest.raises(AreaError, match="no layer named 'new'; it has 'zones', "):
        read_area_file(path, layer="new")


@pytest.mark.parametrize("name", ["zones.gpkg", "zones.geojson"])
def test_the_user_chooses_the_field_that_names_the_strata(tmp_path, name):
    path = write(tmp_path / name, name=["A", "B"], zone=[1, 2])
    assert list(read_area_file(path, name_field="ZONE").strata) == ["1", "2"]
    with pytest.raises(AreaError, match="no field named 'plot'; it has 'name', 'zone'"):
        read_area_file(path, name_field="plot")


def test_a_sole_field_of_text_names_the_strata(tmp_path):
    assert list(read_area_file(write(tmp_path / "a.shp", id=[1, 2], colony=["A", "B"])).strata) == ["A", "B"]


@pytest.mark.parametrize(("part", "cause"), [(".prj", r"without its \.prj"), (".shx", r"without its \.shx")])
def test_a_missing_part_of_a_shapefile_is_named(tmp_path, part, cause):
    write(tmp_path / "zones.shp").with_suffix(part).unlink()
    with pytest.raises(AreaError, match=cause):
        read_area_file(tmp_path / "zones.shp")


def test_a_lone_shp_says_what_to_zip(tmp_path):
    with pytest.raises(AreaError, match="zip the"):
        read_area(write(tmp_path / "zones.shp").read_bytes())


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_a_layer_without_a_projection_is_refused(tmp_path):
    with pytest.raises(AreaError, match="'zones' has no projection"):
        read_area_file(write(tmp_path / "zones.gpkg", crs=None))


@pytest.mark.parametrize(
    ("name", "part"), [("a.gpkg", "a.gpkg"), *(("a.shp", f"a.{p}") for p in ("shp", "shx", "dbf"))]
)
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, part):
    write(tmp_path / name)
    data = (tmp_path / part).read_bytes()
    (tmp_path / part).write_bytes(data[: len(data) * 3 // 4])
    with pytest.raises(AreaError, match="cut short"):
        read_area_file(tmp_path / name)


def test_edits_that_an_open_gis_has_saved_are_read(tmp_path):
    path = write(tmp_path / "zones.gpkg")
    with closing(sqlite3.connect(path)) as gis:
        gis.executescript("PRAGMA journal_mode = WAL; ALTER TABLE zones ADD COLUMN stratum TEXT DEFAULT 'All'")
        assert list(read_area_file(path).strata) == ["All"]


def test_a_geopackage_s_views_are_never_run(tmp_path):
    path = write(tmp_path / "zones.gpkg")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """CREATE VIEW seen AS SELECT * FROM zones;
            INSERT INTO gpkg_contents (table_name, data_type, srs_id) VALUES ('seen', 'features', 32630);
            INSERT INTO gpkg_geometry_columns VALUES ('seen', 'geom', 'POLYGON', 32630, 0, 0)"""
        )
    assert areas_m2(read_area_file(path)) == EXPECTED
    with pytest.raises(AreaError, match="no layer named 'seen'"):
        read_area_file(path, layer="seen")


def test_a_file_of_another_format_is_not_read_under_a_gis_name(tmp_path):
    other = write(tmp_path / "other.shp")
    pointer = f"<OGRVRTDataSource><OGRVRTLayer name='other'><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>"
    for name in ("a.gpkg", "a.shp"):
        (tmp_path / name).write_text(pointer + "</OGRVRTDataSource>")
        with pytest.raises(AreaError, match=r"damaged|not a shapefile"):
            read_area(zipped([tmp_path / name]))


def test_geojson_in_an_unknown_projection_is_refused():
    document = {**mapping(HALVES[0]), "crs": {"type": "name", "properties": {"name": "EPSG:1"}}}
    with pytest.raises(AreaError, match="'EPSG:1' is unknown"):
        read_area(json.dumps(document).encode())
