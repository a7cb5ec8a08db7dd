import json

import numpy as np
import pyogrio
import pytest
import shapely
from sqlalchemy import select

from skycount import main
from skycount.workflows.count_job import CountJob
from skycount.workflows.one_machine import count_source, open_recording
from skycount_ground.base.settings import Settings
from skycount_ground.detection.teaching.lessons import stored_lessons
from skycount_ground.estimates.comparison.service import compare
from skycount_ground.estimates.statistics.double_observer import missed_by_both
from skycount_ground.geometry.frames import lat_lon_of
from skycount_ground.operations.backup.backup import back_up
from skycount_ground.operations.backup.restore import restore
from skycount_ground.operations.opening import open_station
from skycount_ground.surveys.frames.tables import ImportedFrame
from tests import toy_mosaic as toy
from tests.ground.animals.labels.shore import SEALS_PX, Shore, table, views
from tests.herds import LENGTH_PX
from tests.teaching import write_herds
from tests.toy_models import write_gate

TALLIES = "person", "machine", "both", "person_alone", "machine_alone"
on_sqlite = pytest.mark.parametrize("database_url", [None])


@pytest.fixture
def shore(make, client):
    """The machine found the first four seals."""
    return Shore(make, client, SEALS_PX[:4])


def counted(station, source, folder):
    job = CountJob(str(source), screener=str(write_gate(folder / "gate.onnx")))
    return count_source(station, open_recording(job), job).survey_id


@pytest.mark.parametrize(("header", "species"), [("species,class", "seal,"), ("class", "")])
def test_a_persons_classes_are_counted_beside_the_surveys(shore, client, header, species):
    client.patch(shore.path, json={"classes": ["adult", "pup"]}).raise_for_status()
    rows = (f"{at:04}.jpg,{x},{y},{species}{'Pup' if y < 600 else 'adult'}\n" for at, x, y in views(SEALS_PX[:4]))
    assert (
        "Classes: 6 adult, 2 pup."
        in shore.bring("points", f"file,x,y,{header}\n{''.join(rows)}", species="seal")["summary"]
    )
    seal = next(one for one in shore.animals() if one.views == 2)
    review = client.post(f"/animals/{seal.id}/reviews", json={"verdict": "confirm", "class_name": "adult"})
    found = shore.comparison()
    assert found["classes"] == {"seal (adult)": {"person": 3, "machine": 1}, "seal (pup)": {"person": 1, "machine": 0}}
    assert review.is_success and "3 of the machine's animals have no class" in str(found["caveats"])


def test_points_that_were_stored_without_a_class_are_compared(shore, station):
    shore.bring("points", table(SEALS_PX))
    with station.write() as session:
        for frame in session.scalars(select(ImportedFrame)):
            frame.labels = [label[:6] for label in frame.labels]
    assert (shore.comparison()["person"], shore.comparison()["classes"]) == (len(SEALS_PX), {})


def test_a_survey_that_is_deleted_and_counted_again_has_none_of_its_old_imports(shore, client, make):
    shore.bring("points", table(SEALS_PX))
    client.delete(shore.path).raise_for_status()
    make.survey(id=shore.survey.id)
    assert client.get("/imports").json() == []


def test_a_persons_count_is_compared_settled_and_undone(shore, client):
    before = shore.counts()
    made = shore.bring("points", table(SEALS_PX[1:]))
    assert not shore.bring("points", table(SEALS_PX[:0:-1]))["changes"]
    assert shore.counts() == before
    # Neither the far frame nor the gull was looked for.
    assert shore.comparison(*TALLIES, "precision", "recall", "unsettled") == [5, 4, 3, 2, 1, 0.75, 0.6, 3]
    assert shore.comparison()["missed_by_both"]["value"] == 0.5

    (real, false), [extra] = shore.comparison("person_finds", "machine_finds")
    mark = {"xyxy_px": real["xyxy_px"], "species": "seal"}
    client.post(f"/frames/{real['frame_id']}/sightings", json=mark).raise_for_status()
    point = f"{shore.path}/comparison/{made['import_id']}/points/{false['point_id']}"
    client.put(point, json={"rejected": True}).raise_for_status()
    client.post(f"/animals/{extra['animal_id']}/reviews", json={"verdict": "confirm"}).raise_for_status()
    assert shore.counts()["seal"] == before["seal"] + 1
    assert shore.comparison(*TALLIES, "precision", "recall", "unsettled", "found") == [5, 4, 3, 2, 1, 1, 0.8, 0, 5]

    client.delete(f"/imports/{made['import_id']}").raise_for_status()
    assert client.get(f"{shore.path}/comparison").status_code == 404
    assert shore.counts()["seal"] == before["seal"] + 1


def test_a_backup_carries_the_points_but_revives_no_undone_import(shore, client, station, tmp_path):
    made = shore.bring("points", table(SEALS_PX))
    back_up(station, tmp_path / "copy.tar")
    with open_station(Settings(data_dir=tmp_path / "other")) as other:
        restore(other, tmp_path / "copy.tar")
        assert compare(other, shore.survey.id).person == 6
    client.delete(f"/imports/{made['import_id']}").raise_for_status()
    restore(station, tmp_path / "copy.tar")
    assert client.get("/imports").json() == []


@on_sqlite
def test_a_picture_that_dotdotgoose_only_opened_is_not_empty(shore):
    points = {f"{n:04}.jpg": {"Adult": [{"x": x, "y": y} for at, x, y in views(SEALS_PX) if at == n]} for n in range(3)}
    points["0000.jpg"]["Rock"] = [{"x": 5, "y": 5}]
    file = json.dumps({"classes": ["Adult", "Rock"], "points": points, "metadata": {"survey_id": ""}})
    assert "'Adult', 'Rock'" in shore.send("points", file).json()["detail"]
    assert "0002.jpg" in shore.bring("points", file, species="adult=seal, rock=")["warnings"][0]
    assert shore.comparison(*TALLIES) == [6, 4, 4, 2, 0]
    shore.bring("points", file, species="adult=seal, rock=", searched="all")
    assert shore.comparison(*TALLIES) == [6, 5, 4, 2, 1]


@on_sqlite
def test_a_table_of_positions_is_compared_only_near_its_points(shore):
    rows = ["{},{}".format(*lat_lon_of(shore.frames[0], seal)) for seal in SEALS_PX[2:]]
    shore.bring("points", "\n".join(["Latitude,Longitude", *rows, "10,10"]), species="seal")
    assert shore.comparison(*TALLIES) == [4, 2, 2, 2, 0]
    assert "one animal" in shore.send("points", f"lat,lon,count\n{rows[0]},12", species="seal").text


@on_sqlite
def test_a_gis_layer_on_an_orthomosaic_by_command(station, settings, tmp_path, monkeypatch, capsys):
    toy.small_pieces(monkeypatch)
    counted(station, toy.write_mosaic(tmp_path / "shore.tif"), tmp_path)
    points_px = np.vstack([np.add(toy.ANIMALS_PX[1:], toy.ANIMAL_PX / 2), [(950, 950)]])
    points = shapely.to_wkb(shapely.points(points_px * (toy.M_PER_PX, -toy.M_PER_PX) + (toy.WEST_M, toy.NORTH_M)))
    names = np.full(len(points), "Seal", object)
    pyogrio.raw.write(tmp_path / "seals.shp", points, [names], ["Species"], crs=toy.CRS, geometry_type="Point")
    (tmp_path / "seals.csv").write_text("file,x,y\n" + "".join(f"shore.tif,{x},{y}\n" for x, y in points_px))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main.run([*map(str, arguments), "--data-dir", str(settings.data_dir), "--json"])
        assert not stop.value.code
        return json.loads(capsys.readouterr().out)

    for file, said in ("seals.shp", ("--searched", "all")), ("seals.csv", ("--species", "seal")):
        assert run("import", tmp_path / file, "--kind", "points", "--yes", *said)["import_id"]
        found = run("compare")
        assert [found[name] for name in TALLIES] == [len(points), len(points), len(points) - 1, 1, 1]


def test_marks_teach_from_searched_pictures_only(station, client, tmp_path):
    truth = write_herds(tmp_path / "card", 3)
    survey_id = counted(station, tmp_path / "card", tmp_path)
    file = "file,x,y,species\n" + "".join(f"0.png,{x},{y},yak\n" for x, y in truth["0.png"])
    query = {"kind": "marks", "survey_id": survey_id, "confirm": True}
    assert "length in pixels" in client.post("/imports", params=query, content=file).text
    made = client.post("/imports", params=query | {"length_px": LENGTH_PX}, content=file).json()
    assert not client.post("/imports", params=query, content=file).json()["changes"]
    lessons, lengths_px = stored_lessons(station, survey_id)
    assert ({lesson.source for lesson in lessons}, lengths_px) == ({"0.png"}, {"yak": LENGTH_PX})
    assert np.allclose(
        sorted((mark.x_px, mark.y_px) for one in lessons for mark in one.marks), sorted(truth["0.png"]), atol=0.1
    )

    client.delete(f"/imports/{made['import_id']}").raise_for_status()
    assert stored_lessons(station, survey_id) == ([], {})


def test_the_double_observer_interval_holds_what_both_missed():
    random, held = np.random.default_rng(0), []
    for animals, first, second in [(60, 0.7, 0.8), (400, 0.9, 0.95), (2000, 0.5, 0.8)] * 300:
        chances = np.outer([first, 1 - first], [second, 1 - second]).ravel()
        *found, neither = random.multinomial(animals, chances).tolist()
        missed = missed_by_both(*found)
        held.append(missed.low <= neither <= missed.high)
    assert np.mean(held) >= 0.93
    assert missed_by_both(0, 3, 4) is None
