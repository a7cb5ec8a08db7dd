import cv2
import numpy as np
import pytest
import rasterio
import shapely

from skycount_core import geometry, wire
from skycount_core.frames import Band, piece_rect
from skycount_core.mosaics import MosaicError
from skycount_core.originals import read_original
from skycount_edge.sources import SourceError, SourceOptions, open_source
from skycount_edge.sources.digest import recording_digest
from tests import toy_mosaic as toy
from tests.toy_mosaic import SIDE_PX, planes, reprojected, write_mosaic, write_vrt

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

PLANE = geometry.LocalPlane(*toy.lat_lon([(0, 0)])[0])
TRUTH_M = PLANE.to_metres(toy.lat_lon(np.add(toy.ANIMALS_PX, toy.ANIMAL_PX / 2)))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    toy.small_pieces(monkeypatch)


def on_plane(frame, points_px):
    return PLANE.to_metres(geometry.pixel_to_lat_lon(frame.pose, frame.camera, np.reshape(points_px, (-1, 2))))


def searched_m2(shots):
    frames = [shot.frame for shot in shots if not shot.frame.gap]
    outlines = [
        shapely.make_valid(shapely.MultiPolygon([(on_plane(frame, ring), ()) for ring in rings]))
        for frame in frames
        for rings in [frame.camera.ortho.searched_px or [geometry.corners_px(frame.camera)]]
    ]
    return shapely.union_all(outlines).area


def assert_shows_the_shore(path, area_m2=toy.AREA_M2):
    """Each red square is whole in some piece, and where it should be."""
    shots, seen_m = list(open_source(path)), []
    for shot in shots:
        assert wire.read_record(wire.frame_record(shot.frame))[0] == shot.frame
        red = (shot.pixels[..., 2] > 200) & (shot.pixels[..., 0] < 50)
        _, _, stats, centres = cv2.connectedComponentsWithStats(red.astype(np.uint8))
        side_px = toy.ANIMAL_PX * 4 / geometry.cm_per_px(shot.frame.pose, shot.frame.camera)
        whole = np.isclose(stats[:, cv2.CC_STAT_AREA], side_px**2, rtol=0.2)
        seen_m += list(on_plane(shot.frame, centres[whole] + 0.5))
    assert np.linalg.norm(TRUTH_M[:, None] - seen_m, axis=2).min(1).max() < 0.08
    assert searched_m2(shots) == pytest.approx(area_m2, rel=0.01)
    return shots


@pytest.mark.parametrize(
    "options",
    [{}, {"bigtiff": "YES", "endianness": "BIG"}, {"tiled": False, "compress": "lzw"}, {"driver": "COG"}],
    ids=str,
)
def test_each_kind_of_tiff(tmp_path, options):
    shots = assert_shows_the_shore(write_mosaic(tmp_path / "shore.TIF", **options))
    assert [shot.frame.name for shot in shots[:2]] == ["shore.TIF#xywh=0,0,612,612", "shore.TIF#xywh=388,0,612,612"]


@pytest.mark.parametrize(
    "crs",
    ["EPSG:4326", "EPSG:3857", "+proj=tmerc +lon_0=9 +datum=WGS84 +units=ft", "+proj=sinu +lon_0=40 +datum=WGS84"],
)
def test_any_projection(tmp_path, crs):
    assert_shows_the_shore(reprojected(write_mosaic(tmp_path / "shore.tif"), crs))


@pytest.mark.parametrize(
    ("period_px", "axis", "contrast"),
    [pytest.param(4, 0, 1, id="stripes that it can show"), pytest.param(2, 1, 0, id="stripes that would alias")],
)
def test_squaring_long_pixels_keeps_their_detail_and_invents_none(tmp_path, period_px, axis, contrast):
    stripes = 128 + 100 * np.cos(2 * np.pi / period_px * np.indices((80, 400))[axis])
    long_pixels = rasterio.Affine(0.02, 0, toy.WEST_M, 0, -0.1, toy.NORTH_M)
    [shot] = open_source(write_mosaic(tmp_path / "a.tif", np.uint8([stripes] * 3), transform=long_pixels))
    assert shot.pixels.shape == (179, 179, 3)
    assert shot.pixels.std() / stripes.std() == pytest.approx(contrast, abs=0.05)


def test_rows_may_run_from_south_to_north(tmp_path):
    upside_down = rasterio.Affine(0.04, 0, toy.WEST_M, 0, 0.04, toy.NORTH_M - 40)
    assert_shows_the_shore(write_mosaic(tmp_path / "shore.tif", planes()[:, ::-1], transform=upside_down))


@pytest.mark.parametrize(
    ("bands", "options"),
    [
        (planes()[:3], {"nodata": 0}),
        (planes().astype(np.uint16) * 257, {}),
        (planes()[:3].astype(np.uint16) * 16, {"nodata": 0}),
        (np.where(planes()[3], planes()[:3] / 255, np.nan).astype(np.float32), {}),
    ],
    ids=["no-data value", "16 bits", "12 bits", "floats"],
)
def test_any_depth_and_mask(tmp_path, bands, options):
    assert_shows_the_shore(write_mosaic(tmp_path / "shore.tif", bands, **options))


def test_bands_go_by_their_names(tmp_path):
    path = write_mosaic(tmp_path / "shore.tif", planes()[[2, 1, 0, 0, 1]], nodata=0)
    with rasterio.open(path, "r+") as file:
        file.descriptions = ("Blue", "Green", "Red", "NIR", "Red edge")
    assert_shows_the_shore(path)


@pytest.mark.parametrize("colour", [0, 255])
def test_a_plain_collar_is_no_data_but_an_animal_of_its_colour_is_not(tmp_path, colour):
    bands = planes()[:3]
    bands[:, :300, :300] = bands[:, -60:, -100:] = bands[:, 720:750, 720:750] = colour
    shots = assert_shows_the_shore(write_mosaic(tmp_path / "shore.tif", bands), toy.AREA_M2 - 2.4 * 4)
    assert shots[-1].pixels[735 - 388, 735 - 388].tolist() == [colour] * 3


def test_one_band_is_thermal_and_has_the_same_levels_all_over(tmp_path):
    celsius = np.tile(np.linspace(4, 12, SIDE_PX, dtype=np.float32), (1, SIDE_PX, 1))
    celsius[:, :300, :300] = -10_000
    shots = list(open_source(write_mosaic(tmp_path / "heat.tif", celsius, nodata=-10_000)))
    assert shots[0].frame.camera.band is Band.THERMAL
    assert shots[2].pixels[0, 500].tolist() == shots[3].pixels[0, 112].tolist() == pytest.approx([128] * 3, abs=3)
    assert searched_m2(shots) == pytest.approx(toy.AREA_M2, rel=0.01)


@pytest.mark.parametrize("saved", ["striped", "overviews", "no-data"])
def test_the_same_pixels_are_searched_however_they_were_saved(tmp_path, saved):
    def searched(path):
        source = open_source(path)
        source.finest_factor = lambda frame: 0.25
        return [(shot.frame.camera, shot.pixels.tobytes()) for shot in source]

    bands, options = (toy.planes()[:3], {"nodata": 0}) if saved == "no-data" else (None, {"tiled": saved != "striped"})
    other = write_mosaic(tmp_path / "other.tif", bands, **options)
    if saved == "overviews":
        with rasterio.open(other, "r+") as file:
            file.build_overviews([2, 4])
    assert searched(other) == searched(write_mosaic(tmp_path / "shore.tif"))


def test_overviews_are_shown_where_they_will_do(tmp_path):
    path = write_mosaic(tmp_path / "shore.tif")
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2])
    with rasterio.open(path, "r+") as file:
        file.write(np.full((SIDE_PX, SIDE_PX), 200, np.uint8), 2)
    frame = list(open_source(path))[-1].frame

    def green(factor, **options):
        return round(read_original(path, frame, factor, **options)[..., 1].mean(), -2)

    assert [green(factor, quickly=True) for factor in (0.4, 0.5, 0.6)] == [100, 100, 200]
    assert green(0.4) == 200


def test_a_piece_is_read_again_only_from_the_same_mosaic(tmp_path):
    shot = next(iter(open_source(path := write_mosaic(tmp_path / "shore.tif"))))
    assert np.array_equal(read_original(path, shot.frame), shot.pixels)
    digest, bands = recording_digest(path), planes()
    bands[0, 900:] = 0
    write_mosaic(path, bands)
    assert recording_digest(path) != digest
    with pytest.raises(MosaicError, match="no longer"):
        read_original(path, shot.frame)


def test_a_cut_mosaic_gives_gaps_and_all_that_is_left(tmp_path):
    path = write_mosaic(
        tmp_path / "shore.tif", planes() | np.uint8([1, 0, 0, 0])[:, None, None]
    )  # zeros are saved last
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 51 // 100])
    source = open_source(path)
    shots = list(source)
    gaps = [shot.frame for shot in shots if shot.frame.gap]
    assert {frame.gap for frame in gaps} == {"the mosaic is cut short or damaged"}
    assert shapely.union_all([shapely.box(*piece_rect(frame.name)) for frame in gaps]).bounds == (0, 512, 1000, 1000)
    assert searched_m2(shots) == pytest.approx(toy.AREA_M2 - 488 * SIDE_PX * toy.M_PER_PX**2, rel=0.01)
    assert source.total == len(shots)


@pytest.mark.parametrize("lacking", [{"crs": None}, {"crs": None, "transform": None}])
def test_a_tiff_without_a_georeference_is_an_ordinary_picture(tmp_path, lacking):
    [shot] = open_source(write_mosaic(tmp_path / "plain.tif", planes()[:3], **lacking))
    assert (shot.frame.name, shot.frame.camera.ortho, shot.frame.gap) == ("plain.tif", None, None)


def test_sidecars_may_hold_the_georeference(tmp_path):
    assert_shows_the_shore(write_mosaic(tmp_path / "shore.tif", profile="BASELINE", tfw="YES"))
    (tmp_path / "shore.tif.aux.xml").unlink()
    (tmp_path / "shore.prj").write_text(rasterio.CRS.from_string(toy.CRS).to_wkt(morph_to_esri_dialect=True))
    assert_shows_the_shore(tmp_path / "shore.tif")


def test_a_world_file_without_a_projection_asks_for_the_prj(tmp_path):
    path = write_mosaic(tmp_path / "shore.tif", planes()[:3], crs=None, profile="BASELINE", tfw="YES")
    source = open_source(path)
    assert [shot.frame.camera.ortho for shot in source] == [None] and "put shore.prj beside it" in source.notes[0]
    (tmp_path / "shore.tfw").unlink()
    assert not open_source(path).notes


def test_a_wrong_projection_is_named(tmp_path):
    [shot] = open_source(write_mosaic(tmp_path / "shore.tif", crs="EPSG:4326"))
    assert "is its projection right?" in shot.frame.gap
    with pytest.raises(SourceError, match="georeference gives its scale"):
        open_source(tmp_path / "shore.tif", SourceOptions(height_m=50))


@pytest.fixture
def tiles(tmp_path):
    (folder := tmp_path / "tiles").mkdir()
    write_mosaic(folder / "a.tif", planes()[:, :, :500])
    write_mosaic(
        folder / "b.tif",
        planes()[:, :, 500:],
        transform=rasterio.Affine(0.04, 0, toy.WEST_M + 20, 0, -0.04, toy.NORTH_M),
    )
    return {"tiles/a.tif": (0, 0, 500, SIDE_PX), "tiles/b.tif": (500, 0, 500, SIDE_PX)}


def test_a_vrt_stands_for_its_tiles(tmp_path, tiles):
    assert_shows_the_shore(write_vrt(tmp_path / "shore.vrt", tiles))
    write_mosaic(tmp_path / "dsm.tif", np.ones((1, 50, 50), np.float32))
    cv2.imwrite(tmp_path / "preview.png", np.zeros((9, 9), np.uint8))
    source = open_source(tmp_path)
    assert len(list(source)) == 4
    assert {file.name: file.reason.split()[0] for file in source.left_out} == {
        "dsm.tif": "one",
        "preview.png": "beside",
        **dict.fromkeys(tiles, "part"),
    }


def test_a_vrt_in_a_folder_reads_nothing_outside_it(tmp_path, tiles):
    (upload := tmp_path / "upload").mkdir()
    for name in ("../tiles/a.tif", tmp_path / "tiles/a.tif"):
        path = write_vrt(upload / "shore.vrt", {name: tiles["tiles/a.tif"]})
        assert not any(shot.frame.gap for shot in open_source(path))
        [shot] = open_source(upload)
        assert shot.frame.gap == "the VRT names a.tif, which is not a file among those given"  # viewers read it


def test_a_vrt_reads_plain_tiffs_alone(tmp_path, tiles):
    whole = (0, 0, SIDE_PX, SIDE_PX)
    write_vrt(tmp_path / "inner.tif", tiles)
    for name, band, cause in [
        ("/vsicurl/http://127.0.0.1:0/c.tif", "", "not a file"),
        ("inner.tif", "", "not a TIFF"),
        ("tiles/a.tif", ' subClass="VRTDerivedRasterBand"', "computes its pixels"),
    ]:
        [shot] = open_source(write_vrt(tmp_path / "shore.vrt", {name: whole}, band=band))
        assert cause in shot.frame.gap


def test_overviews_in_other_files_are_not_read(tmp_path):
    path, other = write_mosaic(tmp_path / "shore.tif"), write_mosaic(tmp_path / "o.tif", planes()[:, :500, :500] | 255)
    write_vrt(tmp_path / "shore.tif.ovr", {other: (0, 0, 500, 500)}, (500, 500))
    frame = list(open_source(path))[-1].frame
    assert read_original(path, frame, 0.5).mean() < 110
    with rasterio.open(path, "r+") as file:
        file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(other))
    [shot] = open_source(path)
    assert "overviews in another file" in shot.frame.gap
