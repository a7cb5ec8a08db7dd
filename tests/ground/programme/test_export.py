import csv
import io
import re
import runpy
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from skycount_ground.base.store.tables import Model
from skycount_ground.estimates.trends.table import table_trend
from tests.ground.estimates.site import Site, box_at, rectangle
from tests.ground.estimates.test_surveys import AVAILABILITY, strips
from tests.ground.making import SPECIES
from tests.ground.programme.visiting import import_totals, visit

GUIDE = Path(__file__).parents[3] / "docs/exports.md"


@pytest.fixture
def database_url():
    return None


def unpacked(response, folder):
    assert response.is_success, response.text
    zipfile.ZipFile(io.BytesIO(response.content)).extractall(folder)
    return {one.stem: list(csv.DictReader(io.StringIO(one.read_text("utf-8-sig")))) for one in folder.glob("*.csv")}


def test_the_guides_script_recomputes_an_estimate_from_the_export_alone(make, client, tmp_path, monkeypatch):
    site = strips(make, client, [14, 0, 11, 15])
    site.set_area(rectangle(-200, 0, 1800, 200, "Flats"))
    sparse = [make.frame(site.flight, 1600, north_m) for north_m in range(0, 201, 50)][2]
    audits = [make.window(sparse, (x, 0, x + 500, 200), "audit", probability=0.25).id for x in (1000, 2000)]
    items = site.draw(45)
    false = [item["sighting_id"] for item in items if item["sighting_id"]][:4]
    site.answer(items, false, missed={audits[0]: [(1100, 50, 1160, 80)]})
    site.review(false[:1], "unsure")
    site.call("PUT", "/availability/seal", json=AVAILABILITY)
    tables = unpacked(client.get("/programme/export"), tmp_path)
    (tmp_path / "script.py").write_text(re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    found = runpy.run_path("script.py", {"SURVEY": site.survey.id, "SPECIES": "seal"})["estimate"]
    seals = site.seals()
    assert found == pytest.approx(seals["population"]["estimate"], rel=1e-9)
    assert all(step["change"] for step in seals["steps"] if step["key"] != "missed")
    assert any(0 < float(row["p_reviewed"]) < 1 for row in tables["findings"])
    subjects = {row["sighting_id"] for row in tables["sightings"]} | {row["window_id"] for row in tables["searches"]}
    assert {row["subject_id"] for row in tables["draws"]} <= subjects

    lines = {row["Sample.Label"]: row for row in tables["distance"]}
    assert [(row["distance"] == "", float(row["Effort"])) for row in lines.values()] == [
        (empty, pytest.approx(0.2, rel=1e-3)) for empty in (False, True, False, False, False)
    ]
    across_m = {round(float(row["distance"])) for row in tables["distance"] if row["distance"]}
    assert across_m - {17} == set(range(2, 31, 4)) and float(tables["distance"][0]["Area"]) == pytest.approx(0.4, 1e-3)


def test_every_table_names_its_site_date_and_survey_and_trend_reads_the_counts(make, client, client_as, tmp_path):
    import_totals(client, "site,year,count\n=North,2024,2\n=North,2025,3\n")
    survey = visit(make, client, name="=North")
    survey.call("PATCH", "/record", json={"tide": "Low", "fields": {"Permit": "7"}})
    tables = unpacked(client_as("viewer").get("/programme/export"), tmp_path)
    described = {(row["file"], row["column"]) for row in tables.pop("dictionary")}
    assert {(f"{name}.csv", column) for name, rows in tables.items() for row in rows for column in row} <= described
    assert [(row["lat"], row["lon"]) for row in tables.pop("sites") + tables["animals"]] == [("53.45", "8.05")] * 5
    keys = {(row["site"], row["date"], row["survey_id"]) for rows in tables.values() for row in rows if row["survey"]}
    assert keys == {("'=North", "2026-06-01", survey.survey.id)}
    assert (tables["surveys"][0]["tide"], tables["fields"][0]["value"]) == ("Low", "7")
    slope = table_trend(tmp_path / "counts.csv", "seal", "mean", None)[1]
    assert slope.rate == client.get("/programme").json()["trend"]["slope"]["rate"]


def test_counts_can_be_summed_since_classes_have_a_table_of_their_own(client, tmp_path):
    import_totals(client, "site,age,2024,2025\nNorth,pup,3,6\nNorth,adult,30,40\nNorth,all,33,46\n")
    import_totals(client, "site,2025\nNorth,7\n", species="Gull (Larus)")
    tables = unpacked(client.get("/programme/export"), tmp_path)
    rows = [(row["species"], float(row["count"])) for row in tables["counts"]]
    assert rows == [("Seal", 33), ("Seal", 46), ("Gull (Larus)", 7)]
    rows = [(row["species"], row["class"], float(row["count"])) for row in tables["counts_by_class"]]
    assert rows == [("Seal", "pup", 3), ("Seal", "pup", 6), ("Seal", "adult", 30), ("Seal", "adult", 40)]
    trend = table_trend(tmp_path / "counts_by_class.csv", "seal (pup)", "mean", None)[0]
    assert [one.total for one in trend.totals] == pytest.approx([3, 6])


@pytest.mark.parametrize("classes", [[], ["juvenile"]])
def test_a_surveys_own_species_is_never_taken_for_a_class(make, client, tmp_path, classes):
    import_totals(client, "site,2025\nNorth,7\n", species="gull")
    import_totals(client, "site,2025\nNorth,3\n", species="Gull (juvenile)")
    kinds = [asdict(replace(SPECIES[0], name=name)) for name in ("gull", "gull (juvenile)")]
    taught = make.add(Model(id="taught", name="taught", file="", info={"species": kinds}))
    survey = make.survey(model_id=taught.id, classes=classes)
    frame = make.frame(make.flight(survey))
    make.window(frame, (0, 0, 4000, 3000))
    make.animal(frame, species="gull (juvenile)")
    client.patch(f"/surveys/{survey.id}/record", json={"site": "North"}).raise_for_status()
    tables = unpacked(client.get("/programme/export"), tmp_path)
    counts = {row["species"]: float(row["count"]) for row in tables["counts"] if "(" in row["species"]}
    assert counts == {"gull (juvenile)": 1, "Gull (juvenile)": 3}
    assert "gull" not in {row["species"] for row in tables["counts_by_class"]}


def test_a_surveys_classes_are_kept_apart_whatever_they_are_called(make, client, tmp_path):
    visit(make, client, seals=(0,), name="North").call("PATCH", "", json={"classes": ["adult", "pup (white)"]})
    tables = unpacked(client.get("/programme/export"), tmp_path)
    assert [row["species"] for row in tables["counts"] if "seal" in row["species"]] == ["seal"]
    assert {row["class"] for row in tables["counts_by_class"] if row["species"] == "seal"} == {"adult", "pup (white)"}


def test_the_report_marks_filled_cells_and_keeps_names_as_text(make, client, client_as):
    import_totals(client, "site,year,count,lat,lon\n<b>,2024,10,53.61,8.22\n<b>,2025,20,,\nSouth,2024,5,,\n")
    page = client.get("/programme/report").text
    assert '<td class="filled">(10)</td>' in page and "&lt;b&gt;" in page and "<b>" not in page
    assert "Positions are blurred" in page and "blurred" not in client.get("/programme/report?exact=true").text
    assert client_as("viewer").get("/programme/report?exact=true").status_code == 403
    client.delete(f"/imports/{client.get('/imports').json()[0]['id']}")
    assert "There are no counts" in client.get("/programme/report").text


def test_yolo_holds_only_searched_windows_with_their_pictures_and_a_split_by_ground(make, client, client_as):
    site = Site(make, client)
    for east_m in range(0, 500, 100):
        frame = make.frame(site.flight, east_m)
        make.window(frame, (1900, 1400, 2100, 1600))
        make.window(frame, (0, 0, 200, 200), state="unsent", picture=None)
        make.animal(frame, box_at(0, 0))
    make.window(make.frame(site.flight, 410), (1400, 1400, 1600, 1600))  # it shows the last seal, with no box
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{site.url}/export/yolo").content))
    folders = sorted(name.rpartition("/")[0] for name in archive.namelist())
    assert folders == ["", *["images/train"] * 4, "images/val", *["labels/train"] * 4, "labels/val"]
    labels = {archive.read(name) for name in archive.namelist() if name.endswith(".txt")}
    assert labels == {b"1 0.500000 0.500000 0.300000 0.150000\n"}
    assert client_as("viewer").get(f"{site.url}/export/yolo").status_code == 403
