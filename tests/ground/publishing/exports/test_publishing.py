"""What is published says no more than is known, and other programs can read it."""

import json
import re
import subprocess

import pytest
from dwca.read import DwCAReader

from tests.ground.estimates.site import Site, rectangle
from tests.ground.publishing.exports.test_exports import download, table, unzipped
from tests.servers import program

DWC = "http://rs.tdwg.org/dwc/terms/"
DETAILS = {
    "authors": ["Åsa <Berg>", "Li Wei"],
    "licence": "CC-BY-4.0",
    "scientific_names": {"Seal": "Phoca vitulina", "gull": "Larus"},
}


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def site(make, client):
    site = Site(make, client)
    site.set_area(rectangle(-40, -30, 0, 30, "Västra " * 12), rectangle(0, -30, 40, 30, "East"))
    site.animals = site.frame(seals=[(-10, 0), (10, 5)])[1]
    site.answer(site.draw())
    return site


def test_a_darwin_core_reader_finds_the_names_the_authors_the_licence_and_every_date(site, tmp_path):
    site.call("PUT", "/final")
    site.call("PUT", "/publication", json=DETAILS)
    (tmp_path / "survey.zip").write_bytes(download(site, "export/dwca"))
    with DwCAReader(str(tmp_path / "survey.zip")) as archive:
        [event], about = archive.rows, archive.metadata
        rows = [row.data for row in event.extensions if row.rowtype == f"{DWC}Occurrence"]

    assert [[row[DWC + term] for term in ("scientificName", "occurrenceStatus", "eventDate")] for row in rows] == [
        *[["Phoca vitulina", "present", "2026-06-01T10:00:02"]] * 2,
        ["Larus", "absent", "2026-06-01T10:00:02"],
    ]
    assert [name.text for name in about.iterfind(".//creator//surName")] == DETAILS["authors"]
    assert event.data["http://purl.org/dc/terms/license"] == about.find(".//ulink").get("url")
    assert "licenses/by/4.0" in about.find(".//ulink").get("url")


def test_another_surveys_details_are_offered_and_not_used(site, make, client):
    site.call("PUT", "/publication", json=DETAILS)
    other = Site(make, client)
    other.frame(seals=[(0, 0)])
    assert (other.get("/publication")["authors"], other.get("/publication")["saved"]) == (DETAILS["authors"], False)
    assert [b"Li Wei" in download(one, "report") for one in (site, other)] == [True, False]


@pytest.mark.parametrize(("is_utc", "zone", "words"), [(True, "+00:00", "10:00 UTC"), (False, "", "10:00 camera time")])
def test_a_time_is_called_utc_only_if_it_is(make, client, is_utc, zone, words):
    site = Site(make, client)
    site.frame(seals=[(0, 0)], time_is_utc=is_utc)
    files = unzipped(download(site, "export/csv")) | unzipped(download(site, "export/dwca"))
    times = {table(files[name])[0]["time"] for name in ("animals.csv", "frames.csv")}
    times |= {table(files[name])[0]["eventDate"] for name in ("event.csv", "occurrence.csv")}
    times.add(json.loads(download(site, "export/geojson"))["features"][-1]["properties"]["time"])
    assert times == {f"2026-06-01T10:00:02{zone}"}
    assert words in download(site, "report").decode()


@pytest.mark.parametrize("form", ["geojson", "kml"])
def test_gdal_reads_each_animal_where_it_is(site, tmp_path, form):
    (tmp_path / f"survey.{form}").write_bytes(download(site, f"export/{form}"))
    command = [program("ogr2ogr"), "-f", "CSV", "-lco", "GEOMETRY=AS_WKT", "/vsistdout/", tmp_path / f"survey.{form}"]
    rows = table(subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout)
    points = [re.findall(r"[\d.]+", row["WKT"])[:2] for row in rows if row["kind"] == "animal"]
    assert sorted(tuple(map(float, point)) for point in points) == [
        pytest.approx((animal.lon, animal.lat), abs=1e-6) for animal in site.animals
    ]
    assert [row["stratum"].split()[0] for row in rows if row["kind"] == "stratum"] == ["Västra", "East"]


def test_megadetector_json_has_one_entry_for_a_video(make, client):
    site = Site(make, client)
    for second in 2, 0, 1:
        video = {"name": f"a.mp4@{second}.000s", "frame_number": 25 * second, "frame_rate": 25.0}
        site.frame(100 * second, seals=[(0, 0)] * (second > 0), **video)
    make.frame(site.flight, name="a.mp4@3.000s", gap="cut short")
    [entry] = json.loads(download(site, "export/megadetector"))["images"]
    assert (entry["file"], entry["frame_rate"], entry["frames_processed"]) == ("a.mp4", 25, [0, 25, 50])
    assert [one["frame_number"] for one in entry["detections"]] == [25, 50]
    assert entry["gaps"] == {"a.mp4@3.000s": "cut short"}


def test_the_report_is_of_the_species_sought_in_round_figures_with_numbered_strata(site):
    site.call("PUT", "/availability/seal", json={"share": 68.1 / 100, "se": 0.05, "source": "tags"})
    page = download(site, "report").decode()
    assert "in sight: 0.681 (SE 0.05)" in page
    assert "gull" not in page and "+0.0" not in page
    assert re.findall(r'font-weight="600">([^<]*)</text>', page) == ["1", "2"]

    site.call("PATCH", "", json={"species": ["seal", "gull"]})
    assert download(site, "report").decode().count("<td>none found</td>") == 1
