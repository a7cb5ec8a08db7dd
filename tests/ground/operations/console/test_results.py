from playwright.sync_api import expect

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


def test_a_sample_is_told_that_it_needs_more_transects_and_when_its_reviewing_is_done(console_of, make, client):
    site = strips(make, client, [12, 1, 6])
    console = console_of("ann")
    console.open(site.survey.id, "results")
    expect(console.page.get_by_text("±10% needs more transects")).to_be_visible()
    site.answer(site.draw())
    expect(console.page.get_by_text("The reviewing is done")).to_be_visible()
