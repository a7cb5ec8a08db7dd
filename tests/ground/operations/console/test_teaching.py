import re
from functools import partial

from playwright.sync_api import expect

from skycount_ground.detection.teaching import applying
from tests.ground.operations.console.test_pages import AXE, SCROLLS_SIDEWAYS, SERIOUS
from tests.herds import LENGTH_PX
from tests.teaching import SLOW_MS, Teacher, write_herds

TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}


def test_an_unknown_species_is_taught_by_touch_and_counted(console_of, make, tmp_path, monkeypatch):
    monkeypatch.setattr(applying, "learn", partial(applying.learn, effort=0.1))
    survey, truth = make.survey(species=["yak"], model_id=None), write_herds(tmp_path / "Plateau", 8)
    console = console_of("ann", **TABLET)
    page, person = console.page, Teacher(console, truth, LENGTH_PX, touch=True)
    console.open(survey.id, "setup")
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "Plateau")
    expect(page.get_by_text("Originals: 8 files")).to_be_visible(timeout=SLOW_MS)
    person.click(page.get_by_role("link", name="Teach it yak"))
    person.measure()
    person.click(console.button("Start marking"))

    # Marks that the station never got are still there after a reload, and the window is not taken as searched.
    console.forgiven.add("ERR_FAILED")
    page.route("**/teaching-windows/*", lambda route: route.abort())
    person.correct()
    marks = person.marks().tolist()
    page.reload()
    expect(person.stage.locator(".mark")).to_have_count(5)
    page.unroute("**/teaching-windows/*")
    assert person.marks().tolist() == marks
    expect(page.get_by_text("0 marks in 0 searched windows")).to_be_visible()
    expect(console.button("Learn and count again")).to_be_disabled()

    for _ in range(4):
        person.correct()
        person.finish()
    expect(page.get_by_text("Correct the proposals")).to_be_visible(timeout=SLOW_MS)
    clicks = person.clicks
    person.correct()
    assert person.clicks - clicks <= 2
    person.finish()
    expect(page.get_by_text("Animals found")).to_be_visible()
    if AXE.exists():
        page.evaluate(AXE.read_text())
        assert (page.evaluate(SERIOUS), page.evaluate(SCROLLS_SIDEWAYS)) == ([], False)

    person.count_again()
    expect(console.count).to_have_text(re.compile("^(3[6-9]|4[0-4])$"))
    page.goto(f"{console.url}/#/")
    expect(page.get_by_text("Yak · taught")).to_be_visible()
