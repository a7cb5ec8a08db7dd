from playwright.sync_api import expect

from skycount_ground.base.store.tables import WindowRow
from tests.ground.estimates.site import Site
from tests.ground.estimates.test_surveys import strips


def test_an_unanswered_draw_measures_nothing_and_a_finalised_survey_is_not_provisional(console_of, make, client):
    site = Site(make, client)
    site.frame(seals=[(east_m, 0) for east_m in range(-30, 30, 4)])
    site.draw()
    console = console_of("ann")
    console.open(site.survey.id, "results")
    expect(console.page.locator(".steps").get_by_text("not measured")).to_have_count(2)
    expect(console.page.locator(".estimate")).to_contain_text("No interval")

    site.answer(site.draw())
    expect(console.page.locator(".estimate")).to_contain_text("Searched in full")
    site.review([site.get("/animals")["items"][0]["sighting_id"]], "undo")
    site.call("PUT", "/final")
    expect(console.page.locator(".running-count")).to_contain_text("15")
    expect(console.page.get_by_text("Provisional", exact=True)).to_have_count(0)


def test_the_draw_button_promises_no_more_than_is_left(console_of, make, client):
    site = Site(make, client)
    site.frame(seals=[(east_m, 0) for east_m in range(-12, 12, 4)])
    console = console_of("ann")
    console.open(site.survey.id, "results")
    console.button("Draw 7 to review").click()
    expect(console.crops).to_have_count(6)
    site.answer(site.get("/draws/queue")["items"])
    console.open(site.survey.id, "results")
    expect(console.button("Nothing left to draw")).to_be_disabled()

    frame, seals = site.frame(200, seals=[(0, 0)])
    site.review([seals[0].id], "confirm")
    site.call(
        "POST", "/looks", json={"looks": [{"window_id": make.rows(WindowRow, WindowRow.frame_id == frame.id)[0].id}]}
    )
    assert site.get("/estimate")["provisional"]
    console.button("Work out the interval").click()
    expect(console.button("Nothing left to draw")).to_be_disabled()
    assert not site.get("/estimate")["provisional"] and not console.button("Dismiss").count()


def test_a_sample_is_told_that_it_needs_more_transects_and_when_its_reviewing_is_done(console_of, make, client):
    site = strips(make, client, [12, 1, 6])
    console = console_of("ann")
    console.open(site.survey.id, "results")
    expect(console.page.get_by_text("±10% needs more transects")).to_be_visible()
    site.answer(site.draw())
    expect(console.page.get_by_text("The reviewing is done")).to_be_visible()
