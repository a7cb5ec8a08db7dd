import csv
import io
import json
import re
import zipfile
from xml.etree import ElementTree

import pytest

from skycount_ground.publishing.exports.formats import FORMATS
from tests.ground.estimates.site import Site, box_at, rectangle

NAME = "<script>alert(1)</script> & =co"


@pytest.fixture
def site(make, client):
    site = Site(make, client, name=NAME)
    site.set_area(rectangle(-40, -30, 100, 30, "=SUM(A1)"))
    frame, site.animals = site.frame(seals=[(0, 0), (10, 5), (20, 0)], name="../../DJI_1.JPG")
    make.animal(frame, box_at(-9, 9), score=0.2)
    make.frame(site.flight, 80, gap="cut short", name="-cut.JPG")
    site.answer(site.draw(), false={site.animals[2].id})
    return site


def download(site, path, client=None, **params):
    response = (client or site.client).get(f"{site.url}/{path}", params=params)
    assert response.status_code == 200, response.text
    return response.content


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name).decode("utf-8-sig") for name in archive.namelist()}


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_csv_has_every_column_in_its_dictionary_and_no_formula(site):
    tables = {name: table(text) for name, text in unzipped(download(site, "export/csv")).items()}
    described = {(row["file"], row["column"]) for row in tables.pop("dictionary.csv")}
    assert {(name, column) for name, rows in tables.items() for row in rows for column in row} <= described
    assert all(None not in row.values() for rows in tables.values() for row in rows)
    assert [(row["stratum"], row["status"]) for row in tables["animals.csv"]] == [("'=SUM(A1)", "confirmed")] * 2
    assert {row["name"]: row["gap"] for row in tables["frames.csv"]}["'-cut.JPG"] == "cut short"
    assert [row["species"] for row in tables["estimates.csv"]] == ["gull", "seal"]
    for name in ("estimates.csv", "estimates_by_stratum.csv", "total.csv", "total_by_stratum.csv"):
        assert [sum(float(row[key]) for row in tables[name]) for key in ("machine_count", "estimate")] == [3, 2]
    assert sum(float(row["change"]) for row in tables["steps.csv"] if row["step"] == "false") == -1
    assert len(tables["draws.csv"]) == 4


def test_maps_hold_the_area_the_gaps_and_the_counted_animals(site):
    features = json.loads(download(site, "export/geojson"))["features"]
    assert [one["properties"]["kind"] for one in features] == ["stratum", "searched", "gap", "animal", "animal"]
    places = {one["properties"].get("animal_id"): one["geometry"]["coordinates"] for one in features}
    assert places[site.animals[0].id] == [site.animals[0].lon, site.animals[0].lat]
    kml = ElementTree.fromstring(download(site, "export/kml"))
    assert (kml.findtext(".//{*}name"), len(kml.findall(".//{*}Placemark"))) == (NAME, 5)


def test_darwin_core_describes_its_own_files_and_blurs_by_default(site):
    files = unzipped(download(site, "export/dwca", taxon="Seal=Phoca vitulina"))
    for part in ElementTree.fromstring(files["meta.xml"].encode()):
        [header, *rows] = csv.reader(io.StringIO(files[part.findtext(".//{*}location")]))
        assert [field.get("term").rsplit("/", 1)[1] for field in part.findall("{*}field")] == header
        assert {(row[0], len(row)) for row in rows} == {(site.survey.id, len(header))}
    assert ElementTree.fromstring(files["eml.xml"].encode()).findtext(".//title") == NAME
    rows = table(files["occurrence.csv"])
    assert [row["scientificName"] for row in rows] == ["Phoca vitulina"] * 2
    assert {row["decimalLatitude"] for row in rows} <= {"53.45", "53.55"}
    exact = table(unzipped(download(site, "export/dwca", exact=True))["occurrence.csv"])
    assert str(site.animals[1].lat) in [row["decimalLatitude"] for row in exact]


def test_a_species_whose_only_animal_was_rejected_is_none_found_everywhere(make, client):
    site = Site(make, client)
    gull = make.animal(site.frame(seals=[(0, 0)])[0], box_at(9, 9), species="gull")
    make.window(make.frame(site.flight, 200), (1900, 1400, 2200, 1700), "audit", probability=0.1)
    site.answer(site.draw(), false={gull.id})
    gulls, seals = site.get("/estimate")["species"]
    assert (gulls["none_found"], gulls["population"]["high"], seals["none_found"]) == (True, None, False)
    assert download(site, "report").decode().count("<td>none found</td>") == 1
    row = table(unzipped(download(site, "export/csv"))["estimates.csv"])[0]
    assert (row["estimate"], row["high"]) == ("0.0", "")
    files = unzipped(download(site, "export/dwca", taxon="gull=Larus"))
    row = table(files["measurementorfact.csv"])[0]
    assert (row["measurementValue"], row["measurementAccuracy"]) == ("0.0", "")
    assert row["measurementRemarks"].startswith("None found")
    assert table(files["occurrence.csv"])[-1]["occurrenceStatus"] == "absent"


@pytest.mark.parametrize(
    ("taxon", "words"),
    [("seals=Phoca", "no species called 'seals'; it has gull, seal"), ("seal", "SPECIES=Scientific")],
)
def test_a_wrong_taxon_is_told_what_is_wrong(site, taxon, words):
    assert words in site.client.get(f"{site.url}/export/dwca", params={"taxon": taxon}).json()["detail"]


def test_box_formats_agree_and_never_call_a_gap_empty(site):
    images = {one["file"]: one for one in json.loads(download(site, "export/megadetector"))["images"]}
    assert images["-cut.JPG"]["detections"] is None
    assert {"category": "2", "conf": 1, "bbox": [0.4925, 0.495, 0.015, 0.01]} in images["../../DJI_1.JPG"]["detections"]
    coco = json.loads(download(site, "export/coco"))
    assert (len(coco["images"]), coco["categories"][1]) == (1, {"id": 2, "name": "seal"})
    assert sorted(one["bbox"] for one in coco["annotations"]) == [[1970, 1485, 60, 30], [2470, 1235, 60, 30]]


def test_a_viewer_gets_no_position_from_any_format(site, client_as):
    viewer = client_as("viewer")
    for path in ["report", *(f"export/{name}" for name in FORMATS if name != "yolo")]:
        data = download(site, path, viewer)
        text = " ".join(unzipped(data).values()) if data.startswith(b"PK") else data.decode("latin-1")
        assert set(re.findall(r"(?<![\d:,])53\.[45]\d+", text.replace(",53", " 53"))) <= {
            "53.45",
            "53.55",
            "53.45000000",
            "53.55000000",
        }
        assert viewer.get(f"{site.url}/{path}", params={"exact": True}).status_code == 403


def test_the_report_is_one_page_that_keeps_names_as_text(site):
    page = download(site, "report").decode()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert not re.search(r"https?://|\bsrc=", page)
    for words in (
        "cut short",
        "Counted by the machine",
        "difference estimator",
        "43% of the area was not",
        "made (model",
    ):
        assert words in page
    assert 'stroke-linecap="round"' not in page
    assert 'stroke-linecap="round"' in download(site, "report", exact=True).decode()
