"""Forms save what they show, and nothing is replaced unasked."""

import re

import pytest
from playwright.sync_api import expect

from skycount_ground.base.store.tables import Device, Survey, SurveyKind
from skycount_ground.surveys.areas.service import load_area
from tests.ground.estimates.site import geojson, rectangle


def test_saving_a_survey_twice_keeps_its_new_name_and_its_kind(console_of, make):
    survey = make.survey(kind=SurveyKind.SAMPLE)
    console = console_of("root", "admin")
    page = console.page
    console.open(survey.id, "setup")
    for name in "Sandbank", "Mudflat", None:
        if name:
            page.get_by_label("Name", exact=True).fill(name)
        with page.expect_response(lambda answer: answer.request.method == "PATCH"):
            page.get_by_role("button", name="Save", exact=True).dblclick(delay=40)
    expect(page.locator("h1")).to_have_text("Mudflat")
    assert [(row.name, row.kind) for row in make.rows(Survey, Survey.id == survey.id)] == [("Mudflat", "sample")]

    page.goto(f"{console.url}/#/accounts")
    page.get_by_label("Person's name").fill("newcomer")
    console.button("Add the person").click()
    expect(page.get_by_label("Person's name")).to_be_empty()
    expect(page.locator("form", has_text="Person's name").locator("select")).to_have_value("operator")


def test_strata_snap_are_named_and_are_never_replaced_unasked(console_of, survey, station):
    def strata():
        with station.read() as session:
            return load_area(session, survey.id).strata

    def upload(*features):
        file = {"name": "area.geojson", "mimeType": "application/json", "buffer": geojson(*features)}
        page.get_by_label("Upload a file").set_input_files(file)

    console = console_of("ann")
    page, asked = console.page, []
    console.open(survey.id, "setup")
    labels = page.locator(".map .leaflet-tooltip")
    upload(rectangle(-50, -100, 50, 100, "West"))
    expect(labels).to_have_text(["West"])

    console.button("Draw").click()
    size = page.locator(".map").bounding_box()
    edge_x = size["width"] / 2 + (size["height"] - 48) / 4
    for x, y in (edge_x - 7, 100), (edge_x + 150, 200), (edge_x + 7, 300):
        page.locator(".map").click(position={"x": x, "y": y})
    page.get_by_label("Stratum").fill("Spit")
    console.button("Save the outline").click()
    expect(labels).to_have_text(["West", "Spit"])
    assert strata()["Spit"].bounds[0] == pytest.approx(strata()["West"].bounds[2], abs=1e-7)

    page.once("dialog", lambda dialog: asked.append(dialog.message) or dialog.dismiss())
    upload(rectangle(5000, 0, 5100, 100, "Far"))
    page.once("dialog", lambda dialog: dialog.accept("Bank"))
    console.button("Rename Spit").click()
    expect(labels).to_have_text(["West", "Bank"])
    assert asked == ["area.geojson will replace the present area: West, Spit."]

    page.on("dialog", lambda dialog: dialog.accept())
    console.button("Remove West").click()
    expect(labels).to_have_text(["Bank"])
    page.get_by_title("Zoom in").click()
    upload(rectangle(5000, 0, 5100, 100, "Far"))
    expect(labels).to_have_text(["Far"])
    console.button("Show all").click()
    expect(labels).to_be_in_viewport()


def test_a_wrong_file_and_a_deletion_are_explained_in_plain_words(console_of, survey, make):
    make.add(Device(id=survey.id, name="Heron", token_hash=survey.id, survey_id=survey.id))
    console = console_of("root", "admin")
    page, asked = console.page, []
    console.open(survey.id, "setup")
    file = {"name": "area.jpg", "mimeType": "image/jpeg", "buffer": b"\xff\xd8\xff\xe0 JFIF"}
    page.get_by_label("Upload a file").set_input_files(file)
    expect(page.locator(".notices span")).to_have_text(re.compile(r"^Not GeoJSON, [\w, ]+\.$"))
    console.forgiven.add("422")

    expect(page.get_by_role("cell", name="Heron")).to_be_visible()
    page.once("dialog", lambda dialog: asked.append(dialog.message) or dialog.dismiss())
    console.button("Delete the survey").click()
    assert "It also revokes Heron" in asked[0]


def test_the_share_in_sight_is_typed_as_the_docs_write_it_and_darwin_core_gets_names(console_of, colony):
    survey, _ = colony(7)
    console = console_of("ann", viewport={"width": 390, "height": 800})
    page = console.page
    console.open(survey.id, "results")
    page.get_by_text("Give the share in sight").click()
    for name, value in {"share": "0.7", "se": "0.05", "source": "Tagged seals of an earlier year"}.items():
        page.locator(f"input[name={name}]").fill(value)
    console.button("Apply").click()
    expect(page.locator(".headline.estimate .figure")).to_have_text("10")
    assert page.evaluate("document.querySelector('main').scrollWidth") <= 390

    page.get_by_label("Format").select_option("dwca")
    expect(console.button("Export")).to_be_disabled()
    page.get_by_label("Scientific name of seal").fill("Phoca vitulina")
    console.button("Save the details").click()
    expect(page.get_by_role("link", name="Export")).to_be_visible()


def test_a_notice_covers_no_tab(console_of, survey):
    console = console_of("ann")
    page = console.page
    console.open(survey.id, "setup")
    page.get_by_label("Upload a file").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"})
    console.forgiven.add("422")
    expect(console.button("Dismiss")).to_be_visible()
    for section, lowest in (("setup", ".top-bar"), ("review", ".queues")):
        console.open(survey.id, section)
        for width in (1366, 800, 360):
            page.set_viewport_size({"width": width, "height": 768})
            tabs, notice = page.locator(lowest).bounding_box(), page.locator(".notices p").bounding_box()
            assert 0 <= notice["y"] - tabs["y"] - tabs["height"] < 20
