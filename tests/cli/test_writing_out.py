import zipfile

import numpy as np
import pyogrio
import pytest
import shapely

from skycount_core.errors import SkycountError
from skycount_ground.base.settings import Settings
from skycount_ground.operations.opening import open_station
from skycount_ground.publishing.exports.sheets import DICTIONARY
from skycount_ground.surveys.areas.kml import kml_lines
from tests.cli.test_estimate import skycount
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.making import Maker

POINT = {"geometry": {"type": "Point", "coordinates": [8.0, 54.0]}, "properties": {"stratum": "North"}}


@pytest.fixture
def write(tmp_path):
    with open_station(Settings(data_dir=tmp_path, database_url=None)) as station:
        make = Maker(station)
        make.animal(make.frame(make.flight(make.survey("Spit"))))
    return lambda command, out: skycount(*command.split(), "--data-dir", tmp_path, "--out", out)


def add_layer(path, name):
    points = shapely.to_wkb(shapely.points([[8.0, 54.0]]))
    pyogrio.raw.write(path, points, [np.array([1])], ["number"], layer=name, geometry_type="Point", crs="EPSG:4326")


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data.yaml", "names: [seal]")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report", "a.HTML"),
        ("programme", "a.html"),
        *(("export", f"a.{kind}") for kind in ("gpkg", "geojson", "kml", "csv", "zip", "dwca.zip", "coco.json")),
        ("export", "a.megadetector.json"),
        ("export", "dictionary.csv"),
        ("export --blur", "a.kml"),
        ("export --all", "a.csv"),
        ("export --all", "a.zip"),
    ],
)
def test_an_empty_file_or_an_earlier_export_is_replaced(write, tmp_path, command, name):
    (out := tmp_path / name).touch()
    for _ in range(2):
        before = out.stat().st_ino
        write(command, out)
        assert out.stat().st_size and out.stat().st_ino != before


@pytest.mark.parametrize(
    ("command", "name", "make"),
    [
        ("report", "DJI_0001.JPG", lambda path: path.write_bytes(b"a still")),
        ("report", "a.html", lambda path: path.write_text("<p>Counted with Skycount</p>")),
        ("export", "a.gpkg", lambda path: add_layer(path, "beaches")),
        ("export", "a.gpkg", lambda path: add_layer(path, "animals")),
        ("export", "a.gpkg", lambda path: path.write_bytes(b"SQLite format 3\0, cut short")),
        ("export", "a.geojson", lambda path: path.write_bytes(geojson(rectangle(0, 0, 9, 9)))),
        ("export", "a.kml", lambda path: path.write_text("".join(kml_lines("A plan", [POINT])))),
        ("export", "a.csv", lambda path: path.write_text("site,year,count\nSpit,2001,4\n")),
        ("export", "a.csv", lambda path: path.write_text(",".join([*DICTIONARY["animals"], "my_notes"]) + "\n")),
        ("export", "a.zip", write_zip),
        ("export", "a.yolo.zip", write_zip),
        ("export", "a.zip", lambda path: path.write_bytes(b"PK, cut short")),
        ("export", "a.coco.json", lambda path: path.write_text('{"info": {}, "images": []}')),
    ],
)
def test_a_file_of_the_users_own_is_kept(write, tmp_path, command, name, make):
    make(out := tmp_path / name)
    before = out.read_bytes()
    with pytest.raises(SkycountError, match="would overwrite a file"):
        write(command, out)
    assert out.read_bytes() == before


@pytest.mark.parametrize("layer", ["haul_outs", "planned"])
def test_a_layer_that_was_added_to_an_export_is_kept(write, tmp_path, layer):
    out = tmp_path / "a.gpkg"
    assert "Wrote the survey Spit to" in write("export", out).stdout
    add_layer(out, layer)
    with pytest.raises(SkycountError, match=rf"layers that were added to it \({layer}\)"):
        write("export", out)
    assert layer in pyogrio.list_layers(out)[:, 0]
