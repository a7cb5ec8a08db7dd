"""A day's work, from signing in to the report."""

import queue
import re

from playwright.sync_api import expect

from skycount_core.enrolment import parse_enrolment
from skycount_ground.base.store.tables import Review, Survey
from skycount_proto.v1 import link_pb2 as pb
from tests.ground.flying import LEFT, RIGHT, Still, close, opening, over_tls, window

PASSWORD = "low tide at noon"


def still(number, animals):
    return Still(number, animals, [window(LEFT), window(RIGHT, "audit")], east_m=20.48 * number)


def test_an_operator_signs_in_watches_a_flight_reviews_it_and_downloads_the_report(console_of, make):
    console = console_of("ann")
    page = console.page
    page.get_by_role("link", name="Choose a password").click()
    page.get_by_label("New password").fill(PASSWORD)
    console.press("Enter")
    expect(page.get_by_text("Saved")).to_be_visible()
    console.button("Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to Skycount")).to_be_visible()
    page.get_by_label("Name").fill("Ann")
    page.get_by_label("Password").fill(PASSWORD)
    console.press("Enter")

    page.get_by_role("link", name="all surveys").click()
    expect(console.button("Create survey")).to_be_visible()  # the page before has a field for a name too
    page.get_by_label("Name").fill("North reef")
    console.press("Enter")
    page.get_by_label("Aircraft's name").fill("Petrel")
    console.press("Enter")
    enrolment = parse_enrolment(page.locator(".secret code").inner_text().split("'")[1])
    page.get_by_role("link", name="Live").click()
    expect(page.get_by_text("Waiting for a flight")).to_be_visible()

    radio = queue.SimpleQueue()
    aircraft = over_tls(enrolment)
    replies = aircraft.stream(iter(radio.get, None))
    beat = pb.Report(heartbeat=pb.Heartbeat(backlog_bytes=2_500_000))
    for report in (opening(), *still(1, [(60, 60), (160, 180)]).reports(), beat):
        radio.put(report)
    expect(console.count).to_have_text("2")
    expect(page.get_by_text("2.5 MB")).to_be_visible()
    for report in (*still(2, [(60, 60), (180, 60), (120, 180)]).reports(), close(), None):
        radio.put(report)
    assert list(replies)
    expect(console.count).to_have_text("5")
    expect(page.get_by_text("Closed")).to_be_visible()
    page.wait_for_function(
        """() => [...document.querySelectorAll('canvas.leaflet-tile')].some(
            tile => tile.getContext('2d').getImageData(0, 0, 512, 512).data.some(Boolean))"""
    )

    page.get_by_role("link", name="Review the animals").press("Enter")
    assert len(console.look()) == 5
    console.press("x", "x")
    expect(console.count).to_have_text("3")
    console.press("z")
    expect(console.count).to_have_text("4")
    console.press("2", "Enter")
    expect(page.get_by_text("Nothing left in this queue")).to_be_visible()
    expect(page.locator(".running-count")).to_contain_text("Provisional")  # until misses are sampled

    page.get_by_role("link", name="Results", exact=True).press("Enter")
    estimate = page.locator(".estimate .figure")
    expect(estimate).to_have_text("4")
    expect(page.locator(".estimate")).to_contain_text("Provisional")
    console.button(re.compile("Draw .* to review")).press("Enter")
    console.search()
    console.press("ArrowRight", "ArrowDown", "ArrowDown", "ArrowDown", "a")
    expect(console.count).to_have_text("5")
    for _ in range(4):
        console.search()
        console.press("Enter")
    page.get_by_role("link", name="See the results").press("Enter")
    expect(estimate).to_have_text("5")
    expect(page.locator(".estimate")).not_to_contain_text("Provisional")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").press("Enter")
    assert "North reef" in download.value.path().read_text()
    [survey] = make.rows(Survey, Survey.name == "North reef")
    reviews = make.rows(Review, Review.survey_id == survey.id)
    verdicts = ["reject", "reject", "undo", "change_species", "confirm", "confirm", "confirm", "add"]
    assert [(review.verdict.value, review.operator) for review in reviews] == [(one, "ann") for one in verdicts]
