"""What a released version stored must open whole. It wrote the files in its folder, and they never change.

The station holds two toy surveys with an area, reviews, a drawn sample, searched windows and an added animal.
"North beach" is finalised, and "South beach" has a split and unanswered draws. figures.json is what that version said
of them. The outbox holds three frames that never reached this station, and learnt.onnx was taught to ignore gulls.
The exports are the report of "North beach" and each of its formats.
"""

import json
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from skycount_core.model_file import read_model
from skycount_core.runtimes import open_session
from skycount_edge.agent import FlightOptions, fly
from skycount_edge.screening import Screener
from skycount_edge.sources import open_source
from skycount_ground.animals.decisions.tables import Decision
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.rest.fields import PREFIX
from skycount_ground.base.settings import Settings
from skycount_ground.intake.enrolment.devices import enrol
from skycount_ground.operations.app import create_app
from skycount_ground.operations.backup.restore import restore
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import serving
from skycount_ground.operations.tasks.associating import associate_due
from tests import toy_models
from tests.cli.test_estimate import skycount
from tests.ground.making import Maker
from tests.servers import Postgres, wait_until
from tests.toy_shots import write_card

RELEASE = Path(__file__).with_name("0.1.0")
FIGURES = json.loads((RELEASE / "figures.json").read_text())


def unpacked(name, folder):
    with tarfile.open(RELEASE / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / name


def client_of(station):
    with station.write() as session:
        headers = {"Authorization": f"Bearer {issue_token(session, 'Ana', Role.ADMIN)}"}
    return TestClient(create_app(station), base_url=f"http://testserver{PREFIX}", headers=headers)


def assert_whole(station):
    client = client_of(station)
    for figures in FIGURES.values():
        survey = f"/surveys/{figures['id']}"
        count, total = client.get(f"{survey}/counts").json(), client.get(f"{survey}/estimate").json()["total"]
        assert (count["counts"], count["frames"]) == (figures["counts"], figures["frames"])
        for step in ("population", "in_sight"):
            for name in ("estimate", "se", "low", "high"):
                assert total[step][name] == pytest.approx(figures[step][name], rel=1e-4)
        assert len(client.get(f"{survey}/reviews").json()["items"]) == figures["reviews"]
        assert len(client.get(f"{survey}/draws/queue").json()["items"]) == figures["unanswered"]
        for animal in client.get(f"{survey}/animals").json()["items"]:
            assert client.get(f"/animals/{animal['id']}/crop").status_code == 200
        assert client.get(f"{survey}/report").status_code == 200
        assert client.get(f"{survey}/record").json()["site"]["lat"]
    assert client.get("/programme").json()["trend"]["sites"]


def test_a_station_opens_with_the_same_figures(tmp_path):
    with open_station(Settings(data_dir=unpacked("station", tmp_path))) as station:
        assert_whole(station)


def test_its_reports_and_exports_are_replaced_and_so_is_a_new_yolo_data_set(tmp_path):
    station, folder = unpacked("station", tmp_path), unpacked("exports", tmp_path)
    with zipfile.ZipFile(folder / "North-beach.csv.zip") as tables:
        tables.extractall(folder)
    files = sorted(folder.iterdir())
    assert len(files) == 8 + 13
    for path in [*files, yolo := folder / "North-beach.yolo.zip"]:
        before = path.stat().st_ino
        skycount("report" if path.suffix == ".html" else "export", "North beach", "--data-dir", station, "--out", path)
        assert path.stat().st_ino != before
    with zipfile.ZipFile(yolo) as data_set:
        assert any(name.startswith("images/train/") for name in data_set.namelist())


def test_a_backup_restores_with_the_same_figures(tmp_path):
    with open_station(Settings(data_dir=tmp_path)) as station:
        restore(station, RELEASE / "station.backup")
        assert_whole(station)


def test_a_backup_restores_into_postgresql(tmp_path):
    with Postgres() as server, open_station(Settings(data_dir=tmp_path, database_url=server.new_database())) as station:
        restore(station, RELEASE / "station.backup")
        assert_whole(station)


def test_an_outbox_delivers_its_frames(tmp_path):
    verifier, gate = toy_models.write_detector(tmp_path / "toy.onnx"), toy_models.write_gate(tmp_path / "gate.onnx")
    places = {"data_dir": unpacked("station", tmp_path), "port": 0, "link_port": 0}
    write_card(tmp_path / "card", [0])
    with open_station(Settings(**places, model=str(verifier), runtime="onnxruntime")) as station, serving(station):
        enrolment, outbox = enrol(station, "Tern 2")[1], unpacked("outbox", tmp_path)
        options = FlightOptions("next", "West beach")
        fly(open_source(str(tmp_path / "card")), Screener(gate, "onnxruntime"), enrolment, outbox, options)
        client = client_of(station)
        [survey] = [one for one in client.get("/surveys").json()["items"] if one["name"] == "East beach"]

        def settled():
            count = client.get(f"/surveys/{survey['id']}/counts").json()
            return not count["linking"] and not count["windows_unverified"] and count

        count = wait_until(settled)
    assert (count["frames"], count["gaps"], count["counts"]) == (3, 0, {"seal": 7, "gull": 5, "sheep": 0})


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_a_learnt_model_still_ignores_what_it_was_taught_to(runtime):
    spots = {"seal": (52, 60), "gull": (260, 100), "sheep": (156, 44)}
    picture = np.full((160, 320, 3), 100, np.uint8)
    for colour, (x, y) in spots.items():
        toy_models.paint(picture, colour, (x - 10, y - 10, x + 10, y + 10))
    found = open_session(read_model(RELEASE / "learnt.onnx"), runtime).run(picture[None])
    centres = found["boxes"][0].reshape(-1, 2, 2).mean(1)
    score = {colour: found["scores"][0, np.hypot(*(centres - spot).T).argmin(), 0] for colour, spot in spots.items()}
    assert score["gull"] < 0.1 * min(score["seal"], score["sheep"])


def test_a_survey_of_two_visits_keeps_its_reviews(tmp_path):
    """Its later half is moved to the next day, so that some reviewed animals are of both."""
    folder, survey_id = unpacked("station", tmp_path), FIGURES["South beach"]["id"]
    with closing(sqlite3.connect(folder / "station.db")) as old, old:
        later = "SELECT id FROM frames WHERE survey_id = ? ORDER BY time DESC LIMIT 3"
        old.execute(f"UPDATE frames SET time = datetime(time, '+1 day') WHERE id IN ({later})", [survey_id])
        query = "SELECT sighting_id, status, counted FROM animals WHERE survey_id = ? AND status != 'unreviewed'"
        reviewed = old.execute(query, [survey_id]).fetchall()
    with open_station(Settings(data_dir=folder)) as station:
        assert associate_due(station, survey_id)
        client, decisions = client_of(station), Maker(station).rows(Decision)
        animals = [client.get(f"/animals/{sighting_id}").json() for sighting_id, *_ in reviewed]
    assert [one["status"] for one in animals] == [status for _, status, _ in reviewed]
    # One of the confirmed was seen on the second day alone, on ground that the first had searched.
    left_out = [
        one["excluded"] for one, (*_, counted) in zip(animals, reviewed, strict=True) if counted != one["counted"]
    ]
    assert left_out == ["repeat"]
    assert "upgrade" in [decision.operator for decision in decisions]
