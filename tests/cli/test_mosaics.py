import json
import re
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import shapely

import skycount
from skycount import main
from skycount.workflows.marked_pictures import marked_lessons
from skycount_core.geometry import LocalPlane
from skycount_edge.sources import open_source
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Survey, Verdict
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.operations.opening import open_station
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from tests import toy_mosaic as toy
from tests.toy_models import write_detector, write_gate

TRUTH_PX = np.add(toy.ANIMALS_PX, toy.ANIMAL_PX / 2)


@pytest.fixture
def settings(tmp_path, monkeypatch):
    toy.small_pieces(monkeypatch)
    models = {"screener": write_gate(tmp_path / "gate.onnx"), "model": write_detector(tmp_path / "toy.onnx")}
    return models | {"data_dir": tmp_path / "station", "runtime": "onnxruntime"}


@pytest.fixture
def mosaic(tmp_path):
    return toy.write_mosaic(tmp_path / "shore.tif")


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main.run([str(word) for word in arguments])
    assert not stop.value.code


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_each_animal_is_counted_once_where_it_lies(mosaic, settings, crs):
    result = skycount.count(toy.reprojected(mosaic, crs) if crs else mosaic, **settings)
    assert (result.total, result.gaps, result.unplaced) == (len(TRUTH_PX), [], [])
    plane = LocalPlane.around(truth := toy.lat_lon(TRUTH_PX))
    found_m = plane.to_metres([(animal.lat, animal.lon) for animal in result.animals])
    assert np.linalg.norm(plane.to_metres(truth)[:, None] - found_m, axis=2).min(1).max() < 0.1
    with open_station(Settings(data_dir=settings["data_dir"])) as station, station.read() as session:
        searched = survey_ground(session, session.get(Survey, result.survey_id)).effort.searched
    assert searched.area == pytest.approx(toy.AREA_M2, rel=0.005)


@pytest.mark.parametrize("dated", [False, True])
def test_a_cut_mosaic_keeps_its_gaps_however_often_it_is_counted(mosaic, settings, dated):
    if dated:
        with rasterio.open(mosaic, "r+") as file:
            file.update_tags(TIFFTAG_DATETIME="2026:04:12 09:30:00", TIFFTAG_SOFTWARE="ODM 3.5")
    rasterio.shutil.copy(mosaic, cut := mosaic.with_name("cut.tif"), tiled=True)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    lost = sorted(shot.frame.name for shot in open_source(cut) if shot.frame.gap)
    assert len(lost) > 1
    for _ in range(2):
        assert sorted(gap["name"] for gap in skycount.count(cut, **settings).gaps) == lost


def cut_copy(mosaic, path, kept_share):
    """Gives the whole file's bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rasterio.shutil.copy(mosaic, path, tiled=True, compress="deflate")
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept_share * len(whole))])
    return whole


@pytest.mark.parametrize(("kept_share", "from_folder"), [(0.7, False), (0.999, True)])
def test_a_repaired_mosaic_fills_its_gaps_and_keeps_its_reviews(mosaic, settings, tmp_path, kept_share, from_folder):
    whole = cut_copy(mosaic, path := tmp_path / "card" / "site" / "shore.tif", kept_share)
    for _ in range(2):
        first = skycount.count(path, survey="Shore", **settings)
    assert first.gaps and first.total < len(TRUTH_PX)
    with open_station(Settings(data_dir=settings["data_dir"])) as station, station.write() as session:
        record_reviews(session, first.survey_id, "ann", [Opinion(Verdict.REJECT, animal_id=first.animals[0].id)])
    path.write_bytes(whole)

    result = skycount.count(tmp_path / "card" if from_folder else path, survey="Shore", **settings)
    assert (result.total, result.gaps, result.repeats) == (len(TRUTH_PX) - 1, [], [])
    with open_station(Settings(data_dir=settings["data_dir"])) as station, station.read() as session:
        searched = survey_ground(session, session.get(Survey, result.survey_id)).effort.searched
    assert searched.area == pytest.approx(toy.AREA_M2, rel=0.005)


def test_another_days_mosaic_on_the_same_grid_is_no_repair(mosaic, settings, tmp_path):
    whole = cut_copy(mosaic, path := tmp_path / "card" / "shore.tif", 0.7)
    first = skycount.count(path, survey="Shore", **settings)
    bands = toy.planes()
    bands[:3] = bands[:3] * 0.9
    both = skycount.count(toy.write_mosaic(path, bands), survey="Shore", **settings)
    assert first.gaps and both.gaps == first.gaps and both.repeats

    path.write_bytes(whole)
    repaired = skycount.count(path, survey="Shore", **settings)
    assert (repaired.total, repaired.gaps, len(repaired.repeats)) == (len(TRUTH_PX), [], 1)


@pytest.mark.parametrize("dated", [False, True])
def test_another_block_of_the_same_name_fills_no_gap(mosaic, settings, tmp_path, dated):
    (tmp_path / "east").mkdir()
    moved = rasterio.Affine(toy.M_PER_PX, 0, toy.WEST_M + 40, 0, -toy.M_PER_PX, toy.NORTH_M)
    east = toy.write_mosaic(tmp_path / "east" / "shore.tif", transform=moved)
    for path in (mosaic, east) if dated else ():
        with rasterio.open(path, "r+") as file:
            file.update_tags(TIFFTAG_DATETIME="2026:04:12 09:30:00", TIFFTAG_SOFTWARE="ODM 3.5")
    cut_copy(mosaic, west := tmp_path / "west" / "shore.tif", 0.5)
    first = skycount.count(west, survey="Shore", **settings)
    both = skycount.count(east, survey="Shore", **settings)
    assert first.gaps and (both.gaps, both.total) == (first.gaps, first.total + len(TRUTH_PX))


def test_the_report_describes_a_mosaic_and_not_a_flight(mosaic, settings, tmp_path):
    skycount.count(mosaic, **settings)
    run("report", "--out", tmp_path / "a.html", "--data-dir", settings["data_dir"])
    text = " ".join((tmp_path / "a.html").read_text(encoding="utf-8").partition("<main>")[2].split())
    assert "counted on an orthomosaic" in text and "Pieces used: 4." in text and "Stitching can erase" in text
    assert re.findall("overlapping|frame|flight|footprint", text, re.IGNORECASE) == []


def test_an_area_gives_counts_for_each_polygon_and_the_export_keeps_the_projection(mosaic, settings, tmp_path):
    west, north = toy.WEST_M, toy.NORTH_M
    zones = [shapely.box(west, north - 40, west + 18, north), shapely.box(west + 18, north - 40, west + 30, north)]
    names = [np.array(["West", "Middle"], object)]
    pyogrio.raw.write(tmp_path / "a.shp", shapely.to_wkb(zones), names, ["zone"], crs=toy.CRS, geometry_type="Polygon")
    result = skycount.count(mosaic, area=tmp_path / "a.shp", species="seal", **settings).to_json()
    assert result["strata"] == {"West": {"seal": 9}, "Middle": {"seal": 10}}
    assert (result["counts"], result["outside"]) == ({"seal": 19}, {"seal": 5})
    assert "searched only 80% of West" in result["caveats"]

    run("export", "--out", tmp_path / "a.gpkg", "--data-dir", settings["data_dir"])
    meta, _, shapes, (counts,) = pyogrio.raw.read(tmp_path / "a.gpkg", "strata", columns=["count"])
    assert (meta["crs"], counts.tolist()) == (toy.CRS, [9, 10])
    assert shapely.hausdorff_distance(shapely.from_wkb(shapes), zones).max() < 0.01


@pytest.mark.linux
def test_a_count_leaves_no_file_open_for_windows_to_refuse_to_delete(mosaic, settings, tmp_path):
    skycount.count(mosaic, **settings)
    assert [path for link in Path("/proc/self/fd").iterdir() if (path := link.resolve()).is_relative_to(tmp_path)] == []


@pytest.mark.parametrize("upside_down", [False, True])
def test_marks_on_a_mosaic_teach_only_the_ground_that_they_span(tmp_path, upside_down):
    marks_px = TRUTH_PX[(TRUTH_PX > 450).all(1)]
    if upside_down:
        transform = rasterio.Affine(toy.M_PER_PX, 0, toy.WEST_M, 0, toy.M_PER_PX, toy.NORTH_M - 40)
        toy.write_mosaic(tmp_path / "shore.tif", toy.planes()[:, ::-1], transform=transform)
        marks_px = marks_px * (1, -1) + (0, toy.SIDE_PX)
    else:
        toy.write_mosaic(tmp_path / "a.tif")
        toy.write_vrt(tmp_path / "shore.vrt", {"a.tif": (0, 0, toy.SIDE_PX, toy.SIDE_PX)})
    (table := tmp_path / "marks.csv").write_text(
        "file,x,y,species\n" + "".join(f"shore,{x},{y},seal\n" for x, y in marks_px)
    )
    [lesson] = marked_lessons(tmp_path, table, None, None)
    assert [lesson.pixels[int(mark.y_px), int(mark.x_px)].tolist() for mark in lesson.marks] == [[0, 0, 255]] * 9
    [(x1, y1, x2, y2)] = lesson.searched
    assert (x2 - x1, y2 - y1, lesson.cm_per_px) == pytest.approx((392, 392, 4), rel=0.01)


def test_a_second_mosaic_of_the_same_ground_is_a_repeat_count(mosaic, settings, tmp_path):
    (folder := tmp_path / "years").mkdir()
    mosaic.rename(folder / "2026.tif")
    toy.write_mosaic(folder / "2027.tif", np.roll(toy.planes(), 50, axis=2))
    result = skycount.count(folder, **settings)
    assert (result.total, [sum(one["counts"].values()) for one in result.repeats]) == (len(TRUTH_PX), [len(TRUTH_PX)])


def test_blocks_whose_no_data_overlaps_are_one_count(settings, tmp_path):
    (folder := tmp_path / "blocks").mkdir()
    for name, columns in (("east", np.s_[:470]), ("west", np.s_[530:])):
        bands = toy.planes()
        bands[:, :, columns] = 0
        toy.write_mosaic(folder / f"{name}.tif", bands)
    result = skycount.count(folder, **settings)
    assert (result.total, result.repeats) == (len(TRUTH_PX), [])


def test_inspect_says_where_a_mosaic_lies(mosaic, capsys):
    run("inspect", mosaic, "--json")
    [item] = json.loads(capsys.readouterr().out)
    assert (item["lat"], item["lon"]) == pytest.approx(toy.lat_lon([(500, 500)])[0], abs=1e-7)


def test_a_mosaic_is_a_total_count_even_in_a_sample_survey(mosaic, settings, tmp_path):
    ring = toy.lat_lon([(0, 0), (2000, 0), (2000, 1000), (0, 1000), (0, 0)])[:, ::-1].tolist()
    (area := tmp_path / "a.json").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    with open_station(Settings(data_dir=settings["data_dir"])) as station:
        with station.write() as session:
            session.add(Survey(id="a" * 12, name="Strips", kind="sample"))
        assert skycount.count(mosaic, survey="Strips", area=area, **settings).total == len(TRUTH_PX)
        with station.read() as session:
            assert not survey_ground(session, session.get(Survey, "a" * 12)).effort.sampled


def test_a_blind_screener_is_made_to_look_again(mosaic, settings, tmp_path):
    blind = write_gate(tmp_path / "blind.onnx", species=())
    assert skycount.count(mosaic, **settings | {"screener": blind}, audit_share=0.7).total == len(TRUTH_PX)


def test_detect_gives_one_box_an_animal_in_the_mosaic_s_own_pixels(mosaic, settings, tmp_path):
    run("detect", mosaic, "--out", tmp_path / "a.json", "--model", settings["model"], "--conf", 0.5)
    [image] = json.loads((tmp_path / "a.json").read_text())["images"]
    assert (image["file"], image["width"], image["height"]) == ("shore.tif", toy.SIDE_PX, toy.SIDE_PX)
    boxes_px = np.array(sorted(np.round(np.multiply(one["bbox"], toy.SIDE_PX)).tolist() for one in image["detections"]))
    assert boxes_px == pytest.approx(np.array([(*at, toy.ANIMAL_PX, toy.ANIMAL_PX) for at in toy.ANIMALS_PX]), abs=2)
