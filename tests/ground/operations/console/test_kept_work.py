"""Nobody's work is lost or overruled unseen, and no slip of the hand changes the count."""

import random
import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete, update

from skycount_ground.animals.counts.standing import stands
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Animal, Review, Status, Survey, Verdict, WindowSearch
from skycount_ground.review.samples.queue import record_search
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from skycount_ground.review.verdicts.tables import Lease
from tests.ground.operations.console.test_review import judged


def execute(station, statement):
    with station.write() as session:
        session.execute(statement)


@pytest.fixture
def doubles(make):
    """A survey with one seal that two frames show as two animals, the weaker first."""
    survey = make.survey()
    flight = make.flight(survey)
    frames = [make.frame(flight, east_m) for east_m in (0, 2)]
    for frame in frames:
        make.window(frame, (0, 0, 4000, 3000))
    weaker = make.animal(frames[0], (1000, 1000, 1075, 1040), score=0.97)
    stronger = make.animal(frames[1], (905, 1000, 980, 1040), score=0.98)
    return survey, frames, weaker, stronger


def test_a_verdict_on_a_stale_page_is_refused_and_both_are_shown(console_of, colony, make, station):
    survey, animals = colony(8)
    ann, bo = console_of("ann"), console_of("bo")
    ann.open(survey.id, "review")
    ann.look()
    ann.set_offline(True)
    execute(station, delete(Lease))
    bo.open(survey.id, "review")
    bo.look()
    bo.press("x", "x")
    bo.settle()

    ann.press("Enter")
    ann.set_offline(False)
    ann.button("See why").click()
    disputes = ann.page.locator(".disputes > li")
    expect(disputes).to_have_text([re.compile("Yours: Confirmed as seal.*Rejected · bo")] * 2)
    assert judged(make, survey, Status.REJECTED) == {animal.id for animal in animals[:2]}
    assert len(judged(make, survey, Status.CONFIRMED)) == 6

    ann.button("Use mine").first.click()
    ann.button("Leave it as it is").click()
    ann.settle()
    expect(ann.page.locator("dialog")).to_have_count(0)
    assert len(judged(make, survey, Status.REJECTED)) == 1


def test_a_double_that_was_merged_cannot_be_rejected_and_the_merge_is_undone_later(console_of, doubles, make):
    survey, _, _, _ = doubles
    console = console_of("ann")
    console.open(survey.id, "review")
    console.look()
    expect(console.page.locator(".crop rect")).to_have_count(2)

    console.press("o")
    console.button("Merge A").click()
    expect(console.count).to_have_text("1")
    console.press("Escape")
    expect(console.crops.last).to_have_text("Set aside")
    expect(console.page.locator(".crop rect")).to_have_count(0)
    console.press("ArrowRight", "x")
    console.settle()
    assert not judged(make, survey, Status.REJECTED)

    console.open(survey.id, "review/all")
    console.button("unreviewed").click()
    console.button("Undo the merge").click()
    expect(console.page.get_by_text("Merged, undone")).to_be_visible()


def test_only_possible_merges_are_offered_and_a_refusal_shows_over_the_dialog(console_of, doubles, make):
    survey, frames, weaker, stronger = doubles
    third = make.frame(make.flight(survey), 4)
    make.window(third, (0, 0, 4000, 3000))
    apart = make.animal(frames[1], (905, 1100, 980, 1140), score=0.99)
    for animal, y_px in (weaker, 1000), (apart, 1100):
        make.sighting(third, (800, y_px, 875, y_px + 40), animal_id=animal.id)
    console = console_of("ann")
    console.open(survey.id, "review")
    console.look()
    console.press("o")

    expect(console.page.locator("dialog .frame-view .cluster")).to_have_text("A")
    expect(console.button("Merge")).to_have_count(1)
    make.sighting(frames[0], animal_id=stronger.id)
    console.button("Merge").click()
    expect(console.page.locator("dialog").get_by_text("shows these as separate animals")).to_be_visible()
    console.button("Dismiss").click()
    console.forgiven.add("409")


def test_a_tap_on_an_animal_opens_it_and_an_undone_mark_leaves_nothing(console_of, make):
    survey = make.survey()
    frame = make.frame(make.flight(survey))
    make.window(frame, (0, 0, 4000, 3000))
    animal = make.animal(frame, (1800, 1400, 2200, 1600))
    with make.station.write() as session:
        record_reviews(session, survey.id, "bo", [Opinion(Verdict.CONFIRM, animal.id)])
    console = console_of("ann", has_touch=True)
    console.open(survey.id, "review/frames")
    console.search()
    boxes = console.page.locator(".frame-view path")

    boxes.tap(position={"x": 8, "y": 8}, force=True)
    expect(console.page.get_by_role("dialog", name="Seal")).to_be_visible()
    console.press("Escape")
    expect(console.page.get_by_role("dialog")).to_have_count(0)
    expect(boxes).to_have_count(1)  # the dialog draws boxes of its own
    middle = boxes.bounding_box()
    console.page.mouse.click(middle["x"], middle["y"] - 100)
    expect(console.count).to_have_text("2")

    console.open(survey.id, "review/faint")
    console.open(survey.id, "review/frames")
    console.button("Undo").click()
    expect(console.count).to_have_text("1")
    expect(boxes).to_have_count(1)
    console.open(survey.id, "review/faint")
    expect(console.page.get_by_text("Nothing left in this queue")).to_be_visible()


def test_undoing_a_search_leaves_other_peoples(console_of, make, station):
    survey = make.survey()
    window = make.window(make.frame(make.flight(survey)), (0, 0, 4000, 3000))
    with station.write() as session:
        record_search(session, survey.id, window.id, [], "bo")
    console = console_of("ann")
    console.open(survey.id, "review/frames")
    console.search()
    console.press("Enter", "z")
    console.settle()

    searches = make.rows(WindowSearch, WindowSearch.survey_id == survey.id)
    assert {one.operator: one.undone_at is None for one in searches} == {"ann": False, "bo": True}


def test_the_grid_holds_still_under_the_banner_and_a_double_tap_confirms_one_page(console_of, colony, make):
    survey, animals = colony(160)
    console = console_of("ann")
    console.open(survey.id, "review")
    first_page = console.look()
    place = console.crops.last.bounding_box()
    console.set_offline(True)
    console.press("u")
    expect(console.page.get_by_text("The station is not answering")).to_be_visible()
    assert console.crops.last.bounding_box() == place
    console.set_offline(False)

    # The page's clock is held, so that the taps are 300 ms apart on it however slow the machine is.
    console.page.evaluate("""async () => {
        const first = performance.now();
        for (const later of [0, 300]) {
            performance.now = () => first + later;
            document.querySelector('.action-bar .primary').click();
            await new Promise(resume => setTimeout(resume, 300));
        }
        delete performance.now;
    }""")
    console.settle()
    assert judged(make, survey, Status.CONFIRMED) == set(first_page[1:])

    console.open(survey.id, "review/unsure")
    console.look()
    console.open(survey.id, "review/counted")
    console.look()
    console.press("z")
    console.settle()
    assert not judged(make, survey, Status.CONFIRMED)
    expect(console.crops.first).to_have_id(f"crop-{animals[0].id}")


def test_verdicts_that_meet_a_finalised_survey_are_kept_until_it_is_reopened(console_of, colony, make, station):
    survey, _ = colony(3)
    console = console_of("ann")
    console.open(survey.id, "review")
    console.look()
    execute(station, update(Survey).where(Survey.id == survey.id).values(finalised_at=now()))
    console.press("x", "Enter")
    console.settle()
    console.page.reload()

    console.button("See why").click()
    expect(
        console.page.get_by_text("is finalised and cannot be changed. This browser keeps 3 verdicts")
    ).to_be_visible()
    execute(station, update(Survey).where(Survey.id == survey.id).values(finalised_at=None))
    console.button("Send again").click()
    console.settle()
    assert [len(judged(make, survey, status)) for status in (Status.REJECTED, Status.CONFIRMED)] == [1, 2]
    console.forgiven.add("409")


def test_a_second_operator_gets_a_full_page(console_of, colony):
    survey, _ = colony(122)
    consoles, pages = [console_of("ann"), console_of("bo")], []
    for console in consoles:
        console.open(survey.id, "review")
        pages.append(set(console.look()))
    assert len(pages[0]) == len(pages[1] - pages[0]) > 20


def test_two_browsers_that_come_and_go_never_overrule_each_other(console_of, colony, make, station):
    survey, animals = colony(30)
    rng, consoles = random.Random(0), [console_of(name, viewport={"width": 900, "height": 620}) for name in "ab"]
    for console in consoles:
        execute(station, delete(Lease))
        console.open(survey.id, "review")
        console.look()
        console.set_offline(True)
    for _ in range(80):
        console = rng.choice(consoles)
        if rng.random() < 0.1:
            console.set_offline(rng.random() < 0.5)
            execute(station, delete(Lease))
        else:
            console.press(*rng.choices(["x", "c", "u", "z", "ArrowLeft", "Enter"], [6, 6, 1, 3, 3, 1]))
    for console in consoles:
        console.set_offline(False)
        console.settle()

    latest = {}
    for review in make.rows(Review, Review.survey_id == survey.id, stands()):
        before = latest.get(review.sighting_id, review)
        assert before.operator == review.operator or before.verdict == review.verdict
        latest[review.sighting_id] = review
    count = len(animals) - sum(review.verdict == "reject" for review in latest.values())
    assert len(make.rows(Animal, Animal.survey_id == survey.id, Animal.counted)) == count < len(animals)
    expect(consoles[0].count).to_have_text(str(count))
    assert any(console.button("See why").count() for console in consoles)
