import re
from pathlib import Path

from playwright.sync_api import expect

from skycount_ground.base.store.tables import Animal
from tests.browser import Console
from tests.ground.flying import Still
from tests.ground.making import jpeg
from tests.servers import lacking

AXE = Path(__file__).parents[4] / "ground/console/node_modules/axe-core/axe.min.js"
SERIOUS = """async () => (await axe.run({rules: {'color-contrast-enhanced': {enabled: true}}})).violations
    .filter(one => ['serious', 'critical'].includes(one.impact))
    .map(one => [one.id, ...one.nodes.map(node => node.html.slice(0, 120) + node.failureSummary)])"""
SCROLLS_SIDEWAYS = "[document.body, document.querySelector('main')].some(one => one.scrollWidth > one.clientWidth)"
MARKUP = "<script>alert(1)</script><img src=x>"


def test_every_page_fits_a_tablet_and_passes_axe_with_enhanced_contrast(console_of, colony, make):
    if not AXE.exists():
        lacking("axe-core is absent; run `npm ci` in ground/console")
    survey, _ = colony(8)
    console = console_of("root", "admin", viewport={"width": 768, "height": 1024}, has_touch=True)
    page, found = console.page, {}
    page.evaluate(AXE.read_text())

    def check(name, ready):
        expect(page.locator(ready).first).to_be_visible()
        found[name] = page.evaluate(SERIOUS) + ["scrolls sideways"] * page.evaluate(SCROLLS_SIDEWAYS)

    console.open(survey.id, "review")
    console.look()
    console.press("x", "u", "c")
    check("review", ".crop.confirm")
    console.press("o")
    check("animal", "dialog .surface")
    console.press("Escape")
    readiness = {"live": ".legend", "review/frames": ".surface", "review/all": "button.crop", "results": ".legend"}
    for section, ready in {**readiness, "plan": ".empty", "setup": ".drop"}.items():
        console.open(survey.id, section)
        check(section, ready)
    page.goto(f"{console.url}/#/")
    check("surveys", ".surveys .figure")
    page.goto(f"{console.url}/#/accounts")
    check("accounts", "table")
    console.button("Sign out").tap()
    check("sign-in", ".sign-in")

    assert {name: faults for name, faults in found.items() if faults} == {}


def test_markup_in_names_is_shown_as_text(console_of, make):
    survey = make.survey(MARKUP)
    flight = make.flight(survey, name=MARKUP, closed_at=None, heartbeat={"lat": 53.5, "lon": 8.1})
    make.frame(flight, name=MARKUP, gap=MARKUP)
    console = console_of(MARKUP)
    console.open(survey.id, "live")

    for selector in ("h1", ".me span", ".leaflet-tooltip", "aside .card:last-child .note", "details td >> nth=0"):
        expect(console.page.locator(selector)).to_have_text(MARKUP)
    assert console.page.locator("img[src=x], body script").count() == 0


def test_a_viewer_sees_results_and_crops_but_no_place(console_of, colony):
    survey, [animal] = colony(1)
    console = console_of("visitor", "viewer")
    answers = []
    console.page.on(
        "response", lambda answer: "json" in answer.headers.get("content-type", "") and answers.append(answer)
    )
    console.open(survey.id, "live")
    expect(console.page.locator(".cluster")).to_have_text("1")
    console.open(survey.id, "results")
    expect(console.page.get_by_text("Counted per km²")).to_be_visible()
    console.open(survey.id, "review")
    console.button("unreviewed").click()

    expect(console.page.get_by_text("53.45, 8.05")).to_be_visible()
    expect(console.button("Reject")).to_have_count(0)
    assert not [answer.url for answer in answers if f"{animal.lat:.7f}"[:7] in answer.text()]


def test_a_folder_is_uploaded_and_counted_and_an_area_drawn(console_of, survey, make, tmp_path):
    (tmp_path / "Flight 7").mkdir()
    (tmp_path / "Flight 7" / "0001.jpg").write_bytes(jpeg(Still(1, [(60, 60), (400, 100)]).pixels))
    (tmp_path / "Flight 7" / "0002.jpg").write_bytes(b"not a picture")
    (tmp_path / "Flight 7" / ".DS_Store").write_bytes(b"hidden")
    console = console_of("ann")
    page = console.page
    console.open(survey.id, "setup")

    page.get_by_label("Latitude, longitude").fill("53.5, 8.1")
    console.press("Enter")
    console.button("Draw").click()
    expect(page.get_by_text("Up to 20,000 files")).to_be_visible()  # it pushes the map down when it loads
    for x, y in (100, 100), (500, 100), (300, 380):
        page.locator(".map").click(position={"x": x, "y": y})
    console.button("Save the outline").click()
    expect(page.get_by_role("cell", name="45.3 ha")).to_be_visible()  # 400 by 280 px, at 2.84 m each

    page.get_by_label("Choose a folder").set_input_files(tmp_path / "Flight 7")
    expect(page.get_by_text("Searched 1 of 2 frames")).to_be_visible()
    assert len(make.rows(Animal, Animal.survey_id == survey.id, Animal.counted)) == 2


def test_a_stray_still_does_not_zoom_the_map_out(console_of, survey, make):
    flight = make.flight(survey)
    for east_m in (0, 30, 60, 90, 50_000):
        make.animal(make.frame(flight, east_m))
    console = console_of("ann")
    console.open(survey.id, "live")
    scale = console.page.locator(".leaflet-control-scale-line")

    expect(scale).to_have_text(re.compile(r"^\d\d m$"))
    console.button("Show outlying frames too").click()
    expect(scale).to_have_text(re.compile(r"^\d km$"))


def test_a_used_link_says_so(browser, url):
    console = Console(browser, url)
    console.page.goto(f"{url}/#/welcome/{'0' * 40}")

    expect(console.page.get_by_role("alert")).to_have_text("This link has been used or has expired.")
    assert console.page.url == f"{url}/#/"
    console.close()
