import io
from dataclasses import replace

import numpy as np
import pyproj
import pytest
import rasterio
from PIL import Image, TiffImagePlugin
from rasterio.vrt import WarpedVRT

from skycount_ground.animals.association.service import associate_survey
from skycount_ground.base.errors import StationError
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.estimates.plans.aircraft import AIRCRAFT
from skycount_ground.estimates.plans.missions import Flying
from skycount_ground.geometry.terrain.elevations import read_terrain
from tests.ground.making import ORIGIN, pose_at

UTM, WGS84 = {3072: 32632}, {1024: 2, 2048: 4326}
CELL_M = 10
IN_FEET = "+proj=utm +zone=32 +datum=WGS84 +units=us-ft"


@pytest.fixture
def database_url():
    return None


def geotiff(keys=UTM, dtype=np.float32, tags=None, hole=None, **options):
    """Two kilometres square around the origin. It is 100 m high there, and falls 2 m for every 100 m to the east."""
    crs = keys.get(3072, 4326) if keys.get(3072) != 32767 else 32632
    to_crs = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    size = (CELL_M, CELL_M) if crs != 4326 else (1.5e-4, 0.9e-4)
    x, y = to_crs.transform(ORIGIN.lon, ORIGIN.lat)
    left, top = x - 100 * size[0], y + 100 * size[1]
    rows, columns = np.mgrid[:200, :200] + (0.0 if keys.get(1025) == 2 else 0.5)
    lon, lat = to_crs.transform(left + columns * size[0], top - rows * size[1], direction="INVERSE")
    cells = (100 - 0.02 * ORIGIN.to_metres(np.stack([lat, lon], -1))[..., 0]) / (0.3048 if 4099 in keys else 1)
    if hole is not None:
        cells[90:110, 90:110] = hole
    directory = TiffImagePlugin.ImageFileDirectory_v2()
    directory[33550], directory[33922] = (*map(float, size), 0.0), (0.0, 0.0, 0.0, left, top, 0.0)
    directory[34735] = (1, 1, 0, len(keys), *(n for key, value in sorted(keys.items()) for n in (key, 0, 1, value)))
    directory.update(tags or {})
    content = io.BytesIO()
    cells = cells.round() if np.issubdtype(dtype, np.integer) else cells
    Image.fromarray(cells.astype(dtype)).save(content, "TIFF", tiffinfo=directory, **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("form", "error_m"),
    [
        ({}, 0.01),
        ({"keys": WGS84}, 0.01),
        ({"keys": {**UTM, 1025: 2}}, 0.01),
        ({"keys": {**UTM, 4099: 9002}}, 0.01),
        ({"compression": "tiff_lzw"}, 0.01),
        ({"compression": "tiff_adobe_deflate", "tags": {317: 3}}, 0.01),
        ({"big_tiff": True}, 0.01),
        ({"dtype": np.uint16}, 0.5),
        ({"dtype": np.int32}, 0.5),
    ],
    ids=str,
)
def test_every_usual_form_gives_the_same_elevations(form, error_m):
    lat_lon = ORIGIN.to_lat_lon([[0, 0], [503, -277], [5000, 0]])
    assert read_terrain(geotiff(**form)).elevation_m(lat_lon) == pytest.approx(
        [100, 89.94, np.nan], abs=error_m, nan_ok=True
    )


def band_unit(unit):
    return {42112: f'<GDALMetadata><Item name="UNITTYPE" sample="0" role="unittype">{unit}</Item></GDALMetadata>'}


def resaved(crs, factor):
    """The same ground, in a file that names no unit for its elevations."""
    with rasterio.MemoryFile(geotiff()) as file, file.open() as raster, WarpedVRT(raster, crs=crs) as warped:
        cells, transform = warped.read() * factor, warped.transform
    with rasterio.MemoryFile() as file:
        with file.open("GTiff", *cells.shape[:0:-1], 1, crs, transform, "float32") as raster:
            raster.write(cells)
        return file.read()


@pytest.mark.parametrize(
    ("content", "cause", "unit", "metres"),
    [
        (resaved(IN_FEET, 1 / 0.3048), "its map is not in metres", "feet", 100),
        (resaved(IN_FEET, 1), "its map is not in metres", "metres", 100),
        (resaved("EPSG:32632", 100), "they reach 1[12],", "feet", 3048),
        (geotiff({**UTM, 4099: 9002}, tags=band_unit("m")), "two different ones", "feet", 100),
    ],
    ids=["feet", "metres on a map in feet", "too high", "two units"],
)
def test_a_unit_in_doubt_is_asked_for_and_then_kept(station, make, client, content, cause, unit, metres):
    survey = make.survey()
    with pytest.raises(StationError, match=cause):
        Flying(AIRCRAFT["m30"], terrain=read_terrain(content))
    answer = client.put(f"/surveys/{survey.id}/terrain", content=content)
    assert (answer.status_code, "in metres or feet" in answer.text) == (422, True)

    assert client.put(f"/surveys/{survey.id}/terrain", params={"unit": unit}, content=content).status_code == 200
    [stored] = make.rows(Survey, Survey.id == survey.id)
    for terrain in (read_terrain(content, unit), read_terrain(station.pictures.get(stored.terrain))):
        assert not (terrain.unit_assumed or terrain.unit_doubt)
        assert terrain.elevation_m(ORIGIN.to_lat_lon([[0, 0]])) == pytest.approx([metres], rel=0.002)


def test_a_unit_that_the_file_contradicts_is_refused():
    with pytest.raises(StationError, match="not in feet"):
        read_terrain(geotiff(tags=band_unit("metre")), "feet")


def test_one_high_fill_value_raises_no_doubt():
    assert read_terrain(geotiff(hole=9999)).unit_doubt is None


@pytest.mark.parametrize(("unit", "metres"), [("ft", 30.48), ("US survey foot", 30.48), ("metre", 100), ("cm", 1)])
def test_elevations_are_in_the_unit_that_their_band_names(unit, metres):
    terrain = read_terrain(geotiff(tags=band_unit(unit)))
    assert not (terrain.unit_assumed or terrain.unit_doubt)
    assert terrain.elevation_m(ORIGIN.to_lat_lon([[0, 0]])) == pytest.approx([metres], abs=0.01)


@pytest.mark.parametrize(
    "form",
    [{"hole": -9999}, {"hole": -9999, "tags": band_unit("cm")}, {"hole": np.nan}, {"hole": 0, "tags": {42113: "0"}}],
    ids=str,
)
def test_a_cell_without_data_has_no_elevation(form):
    assert np.isnan(read_terrain(geotiff(**form)).elevation_m(ORIGIN.to_lat_lon([[0, 0]]))).all()


def picture(mode):
    content = io.BytesIO()
    Image.new(mode, (8, 8)).save(content, "TIFF")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a GeoTIFF"),
        (geotiff()[:9000], "cut short"),
        (picture("RGB"), "coloured picture"),
        (picture("F"), "does not say where it lies"),
        (geotiff({3072: 32767}), "coordinate system is not known"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_terrain_is_refused_with_the_cause(content, cause):
    with pytest.raises(StationError, match=cause):
        read_terrain(content)


def test_a_terrain_corrects_heights_above_take_off_until_it_is_removed(station, make, client):
    survey = make.survey()
    flight = make.flight(survey)
    ranged = replace(pose_at(700), above_ground=True)
    frames = [make.frame(flight, 0), make.frame(flight, 500), make.frame(flight, pose=ranged), make.frame(flight, 5000)]

    def heights_m():
        associate_survey(station, survey.id)
        with station.read() as session:
            return [25 * session.get(FrameRow, frame.id).cm_per_px for frame in frames]

    terrain = f"/surveys/{survey.id}/terrain"
    assert client.put(terrain, content=geotiff()).json() == {"frames": 4, "frames_covered": 3}
    assert heights_m() == pytest.approx([50, 60, 50, 50], abs=0.05)
    lat, lon = ORIGIN.to_lat_lon([-250, 0]).tolist()
    assert client.put(f"/flights/{flight.id}/take-off", json={"lat": lon, "lon": lat}).status_code == 422
    assert client.put(f"/flights/{flight.id}/take-off", json={"lat": lat, "lon": lon}).status_code == 204
    assert heights_m() == pytest.approx([55, 65, 50, 50], abs=0.05)
    assert client.delete(terrain).status_code == 204
    assert heights_m() == pytest.approx([50] * 4)


def test_a_terrain_of_another_place_is_refused(make, client):
    survey = make.survey()
    make.frame(make.flight(survey), 9000)
    answer = client.put(f"/surveys/{survey.id}/terrain", content=geotiff())
    assert (answer.status_code, "no elevation under any" in answer.text) == (422, True)
