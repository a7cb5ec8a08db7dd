from playwright.sync_api import expect

from skycount_ground.base.store.tables import Animal, Review, Status, WindowSearch
from tests.browser import GLANCE_MS


def judged(make, survey, status):
    return {row.id for row in make.rows(Animal, Animal.survey_id == survey.id, Animal.status == status)}


def test_animals_take_one_key_press_a_page_the_least_certain_first(console_of, colony, make):
    survey, animals = colony(90)
    console = console_of("ann")
    console.open(survey.id, "review")
    seen = []
    while len(seen) < 90:
        seen += console.look()
        console.press("Enter")
    console.settle()

    assert console.presses <= 3
    assert seen == [animal.id for animal in animals]
    assert judged(make, survey, Status.CONFIRMED) == set(seen)


def test_a_page_confirms_only_the_crops_that_were_on_the_screen(console_of, colony, make):
    survey, animals = colony(40)
    console = console_of("ann", viewport={"width": 900, "height": 700})
    late = animals[1]
    console.page.route("**/picture?x1=243&y1=45&*", lambda route: None)  # it never arrives
    console.open(survey.id, "review")
    shown = console.crops.count
    console.page.wait_for_function(
        "() => document.querySelectorAll('img[data-shown-ms]').length === document.querySelectorAll('.crop').length - 1"
    )
    console.page.wait_for_timeout(GLANCE_MS)
    first_page = animals[: shown()]
    for crop in (console.crops.first, console.crops.last):
        expect(crop).to_be_in_viewport(ratio=1)

    console.crops.first.dispatch_event("keydown", {"key": "Enter", "repeat": True})  # a key that is held down
    assert console.page.evaluate("localStorage.length") == 0
    console.press("Enter")
    console.settle()

    assert 4 < len(first_page) < 40
    assert judged(make, survey, Status.CONFIRMED) == {animal.id for animal in first_page} - {late.id}
    expect(console.crops.first).to_have_id(f"crop-{late.id}")

    console.press("z")
    console.settle()
    assert judged(make, survey, Status.CONFIRMED) == set()
    expect(console.crops.first).to_have_id(f"crop-{animals[0].id}")


def test_a_dropped_connection_loses_no_verdict_and_says_so(console_of, colony, make):
    survey, animals = colony(6)
    console = console_of("ann")
    console.open(survey.id, "review")
    console.look()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    console.page.route("**/reviews", lose_the_answer)
    console.page.on("dialog", lambda dialog: dialog.accept())
    console.press("x", "u", "x", "z", "Enter")
    expect(console.page.get_by_text("8 verdicts kept in this browser")).to_be_visible()
    console.page.reload()
    expect(console.page.get_by_text("8 verdicts kept in this browser")).to_be_visible()
    console.page.unroute_all(behavior="wait")
    console.settle()

    expect(console.page.locator(".banner")).to_be_empty()
    verdicts = [review.verdict.value for review in make.rows(Review, Review.survey_id == survey.id)]
    assert verdicts == ["reject", "unsure", "reject", "undo", *["confirm"] * 4]
    assert judged(make, survey, Status.REJECTED) == {animals[0].id}
    console.forgiven.add("net::ERR_FAILED")


def test_a_blind_review_shows_no_opinion_and_reports_agreement(console_of, colony, make):
    survey, _ = colony(4)
    first, second = console_of("ann"), console_of("bo")
    first.open(survey.id, "review")
    first.look()
    second.open(survey.id, "review")
    expect(
        second.page.get_by_text("Other consoles hold 4 more items. What a closed console held comes back")
    ).to_be_visible()
    first.press("Enter")
    first.settle()

    second.open(survey.id, "review/blind")
    assert len(second.look()) == 4
    assert second.page.locator(".crops").inner_text() == ""
    second.press("x", "Enter")
    second.settle()
    second.open(survey.id, "results")

    expect(second.page.get_by_role("row", name="ann and bo")).to_contain_text("75.0%")
    expect(second.count).to_have_text("4")


def test_an_animal_is_opened_split_and_merged(console_of, survey, make, station):
    flight = make.flight(survey)
    frames = [make.frame(flight, east_m) for east_m in (0, 2)]
    for frame in frames:
        make.window(frame, (0, 0, 4000, 3000))
    animal = make.animal(frames[0], (1000, 1000, 1075, 1040), views=2)
    make.sighting(frames[1], (900, 1000, 975, 1040), animal_id=animal.id)
    console = console_of("ann")
    console.open(survey.id, "review")
    console.look()

    console.press("o")
    console.page.get_by_label("View 2 is another animal").check()
    console.button("Split off").click()
    expect(console.count).to_have_text("2")
    console.button("Merge").click()
    expect(console.count).to_have_text("1")
    expect(console.page.get_by_role("heading", name="2 views")).to_be_visible()
    console.press("x")
    expect(console.count).to_have_text("0")
    expect(console.crops.first).to_contain_text("Rejected")


def test_a_whole_frame_is_searched_and_its_additions_undone(console_of, survey, make):
    make.window(make.frame(make.flight(survey)), (0, 0, 4000, 3000))
    console = console_of("ann")
    console.open(survey.id, "review/frames")
    console.search()

    console.page.locator(".frame-view").click()
    expect(console.count).to_have_text("1")
    console.press("z")
    expect(console.count).to_have_text("0")
    console.button("Looked, empty").click()
    console.settle()

    assert [look.operator for look in make.rows(WindowSearch, WindowSearch.survey_id == survey.id)] == ["ann"]


def test_animals_that_lie_on_a_known_one_and_on_each_other_are_added(console_of, survey, make):
    frame = make.frame(make.flight(survey))
    make.window(frame, (0, 0, 4000, 3000))
    make.animal(frame, (1960, 1460, 2040, 1540))
    console = console_of("ann")
    console.open(survey.id, "review/frames")
    console.search()
    view = console.page.locator(".frame-view")
    expect(view.locator("path.leaflet-interactive")).to_have_count(1)

    console.press("b")
    size = view.bounding_box()
    for total, right_px in (("2", 0), ("3", 3)):
        view.click(position={"x": size["width"] / 2 + right_px, "y": size["height"] / 2})
        expect(console.count).to_have_text(total)
    console.press("z")
    expect(console.count).to_have_text("2")
    console.press("b")
    view.click()
    expect(console.page.get_by_role("dialog")).to_be_visible()


def name_classes(console):
    console.page.get_by_label("Classes, with commas between").fill("adult, pup")
    with console.page.expect_response(lambda response: response.request.method == "PATCH"):
        console.page.get_by_label("Classes, with commas between").press("Enter")


def test_one_key_gives_a_class_and_a_page_confirms_those_proposed(console_of, colony, make):
    survey, _ = colony(8)
    console = console_of("ann")
    console.open(survey.id, "setup")
    name_classes(console)
    console.open(survey.id, "review")
    expect(console.button("Pup S")).to_be_enabled()
    console.look()
    for key in "azssssss":
        console.press(key)
    expect(console.crops.first).to_contain_text("Seal, pup")
    console.press("Enter")
    console.settle()

    console.open(survey.id, "review/unclassed")
    expect(console.crops).to_have_text(["Seal, pup 51%"] * 2)
    console.look()
    console.press("Enter")
    console.settle()
    for page in ("results", ""):
        console.open(survey.id, page)
        expect(console.page.get_by_role("row", name="Seal, pup")).to_contain_text("8")
    assert len(make.rows(Review, Review.survey_id == survey.id, Review.class_name == "pup")) == 8


def test_classes_that_were_just_saved_have_their_keys_however_slowly_the_station_answered(console_of, colony):
    survey, _ = colony(2)
    console = console_of("ann")
    # Every reading seems to take hours, and the console rests after one in proportion.
    console.page.add_init_script("const now = performance.now.bind(performance); performance.now = () => now() * 1e5")
    console.open(survey.id, "setup")
    console.page.reload()
    name_classes(console)
    console.open(survey.id, "review")
    expect(console.button("Pup S")).to_be_enabled()
