import csv
import json
import zipfile

import pytest
from typer.testing import CliRunner

from skycount.main import build_app
from skycount_core.errors import SkycountError
from skycount_ground.base.settings import Settings
from skycount_ground.operations.opening import open_station
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.making import Maker
from tests.toy_models import write_detector

UNITS = "stratum,block,area,deer\nA,1,1.5,3\nA,2,2.5,9\nB,1,2,0\nB,2,2,4\n"
STRATA = "stratum,total_area\nA,40\nB,20\n"


def skycount(command, *arguments):
    return CliRunner().invoke(build_app(command), [command, *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def estimate(tmp_path):
    def run(units=UNITS, strata=STRATA, *options):
        (tmp_path / "u.csv").write_text(units)
        (tmp_path / "s.csv").write_text(strata)
        return skycount("estimate", tmp_path / "u.csv", "--strata", tmp_path / "s.csv", "--count", "deer", *options)

    return run


def test_the_moose_survey_gives_its_published_estimate(real_data):
    folder = real_data("moose")
    result = skycount(
        "estimate", folder / "blocks.csv", "--strata", folder / "strata.csv", "--count", "moose", "--json"
    )
    found = json.loads(result.stdout)
    parts = {part["stratum"]: part for part in found["strata"]} | {"ALL": found}
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        if row["variable"] == "moose":
            assert parts[row["stratum"]]["estimate"] == pytest.approx(float(row["estimate"]), abs=0.001)
            assert parts[row["stratum"]]["se"] == pytest.approx(float(row["se"]), rel=0.006)
    assert found["low"] * found["high"] == pytest.approx(found["estimate"] ** 2)


def test_a_spreadsheets_table_gives_the_clean_result(estimate):
    saved = "Deer count 2026;;;\n\nStratum;Block;Area;DEER\na ;1;1,5;3\nA;2;2,5;9\n;;;\nB;1;2;0\nB;2;2;4\n"
    clean = json.loads(estimate(UNITS, STRATA, "--json").stdout)
    assert clean["estimate"] == 140 and json.loads(estimate(saved, STRATA, "--json").stdout) == clean


def test_availability_is_shown_beside_the_figure_in_sight(estimate):
    lines = estimate(UNITS, STRATA, "--availability", 0.5, "--availability-se", 0.1).stdout.splitlines()
    assert " 140 " in lines[-2] and " 280 " in lines[-1]


def test_a_stratum_with_one_unit_is_named_and_gives_no_interval(estimate):
    result = estimate(UNITS.replace("B,1,2,0\n", ""), STRATA, "--json")
    found = json.loads(result.stdout)
    assert (found["estimate"], found["se"], found["low"], found["high"]) == (160, None, None, None)
    assert "'B' has one unit" in result.stderr


@pytest.mark.parametrize(
    ("units", "strata", "cause"),
    [
        (UNITS + "C,1,1,1\n", STRATA, "line 6: the stratum 'C' is not in"),
        (UNITS, STRATA + "C,5\n", "'C' has no rows"),
        (UNITS + "B,2,2,4\n", STRATA, "lines 5 and 6: the block '2' is listed twice"),
        (UNITS + "B,3,2,\n", STRATA, "deer has no number"),
        (UNITS + "B,3,0,1\n", STRATA, "area is 0"),
        (UNITS + "B,3,1,-1\n", STRATA, "deer is -1"),
        (UNITS + "B,3,200,1\n", STRATA, "more than its area"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused(estimate, units, strata, cause):
    with pytest.raises(SkycountError, match=cause):
        estimate(units, strata)


def test_plan_writes_both_files_and_repeats_by_its_seed(tmp_path):
    (area := tmp_path / "moor.geojson").write_bytes(geojson(rectangle(0, 0, 3000, 1000)))
    model = write_detector(tmp_path / "toy.onnx")
    options = [area, "--camera", "Mavic 3E", "--species", "Seal", "--sample", 15, "--model", model, "--json"]
    first = json.loads(skycount("plan", *options, "--out", tmp_path / "a").stdout)
    skycount("plan", *options, "--out", tmp_path / "b.plan", "--seed", first["seed"])
    assert (tmp_path / "a.plan").read_text() == (tmp_path / "b.plan").read_text() and (tmp_path / "b.kml").exists()
    assert first["strata"][0]["coverage"] == pytest.approx(0.15, abs=0.06)
    with pytest.raises(SkycountError, match="would replace this file"):
        skycount("plan", tmp_path / "a.kml", *options[1:], "--out", tmp_path / "a")


def test_report_and_export_write_the_latest_survey(tmp_path):
    with open_station(Settings(data_dir=tmp_path, database_url=None)) as station:
        make = Maker(station)
        make.animal(make.frame(make.flight(make.survey("North / Spit"))))
    options = ["--data-dir", tmp_path, "--out"]
    assert "provisional" in skycount("report", *options, tmp_path).stderr
    assert "Provisional estimate" in (tmp_path / "North-Spit.html").read_text(encoding="utf-8")
    skycount("export", "North / Spit", *options, tmp_path / "a.geojson")
    assert json.loads((tmp_path / "a.geojson").read_text())["provisional"]
    skycount("export", *options, tmp_path / "a.zip")
    assert "animals.csv" in zipfile.ZipFile(tmp_path / "a.zip").namelist()
    for name, table in [("a.csv", "animals.csv"), ("a.csv", "animals.csv"), ("Estimates.CSV", "estimates.csv")]:
        skycount("export", *options, tmp_path / name)
        assert (tmp_path / name).read_bytes() == zipfile.ZipFile(tmp_path / "a.zip").read(table)
    with pytest.raises(SkycountError, match="the latest are North / Spit"):
        skycount("export", "South", *options, tmp_path)
    for command, name, words in [
        ("report", "b.PDF", "name a .html file. For a PDF, print"),
        ("export --format csv", "b.xlsx", "name a .csv.zip file"),
        ("export --format kml", "b.csv", "name a .kml file"),
        ("export --format kml", "b.geojson", "name a .kml file"),
    ]:
        with pytest.raises(SkycountError, match=words):
            skycount(*command.split(), *options, tmp_path / name)
    assert not list(tmp_path.glob("b.*"))


def test_no_stratum_of_a_table_has_a_higher_limit_than_the_total(tmp_path):
    units, strata = tmp_path / "units.csv", tmp_path / "strata.csv"
    units.write_text("stratum,area,moose\nfew,1,0\nfew,1,3\n" + "".join(f"many,1,{n}\n" for n in range(20)))
    strata.write_text("stratum,total_area\nfew,10\nmany,100\n")
    result = json.loads(skycount("estimate", units, "--strata", strata, "--count", "moose", "--json").stdout)
    assert [one["high"] <= result["high"] for one in result["strata"]] == [True, True]
    assert result["strata"][0]["high"] == result["high"]
