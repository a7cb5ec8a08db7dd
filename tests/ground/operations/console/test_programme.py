from playwright.sync_api import expect

from tests.ground.estimates.test_change import flown
from tests.ground.programme.visiting import visit

OLD = b"Site;2023;2024;2025\nSkerry;10;12;\nHolm;20;24;30\n"


def test_past_totals_are_shown_first_and_then_join_a_sites_surveys(console_of, make, client):
    survey = visit(make, client, east_m=50_000, seals=(9, 9))

    console = console_of("ann")
    page = console.page
    console.open(survey.survey.id, "setup")
    page.get_by_role("combobox", name="Site").fill("Skerry")
    page.get_by_label("Tide").fill("Low")
    console.button("Add a field").click()
    page.get_by_label("Your own field").fill("Permit")
    page.get_by_label("Its value").fill("7")
    console.button("Keep the record").click()
    expect(page.get_by_text("Saved")).to_be_visible()
    assert survey.get("/record").items() >= {"tide": "Low", "fields": {"Permit": "7"}}.items()

    console.forgiven.add("422")
    page.goto(f"{console.url}/#/programme")
    page.get_by_label("Species, if").fill("seal")
    page.get_by_label("Choose a file").set_input_files({"name": "old.csv", "mimeType": "text/csv", "buffer": OLD})
    expect(page.get_by_text("not every count has a method")).to_be_visible()
    page.get_by_label("Method, if").fill("boat")
    console.button("Check it again").click()
    expect(page.get_by_text("New sites: Holm.")).to_be_visible()
    assert client.get("/imports").json() == []
    console.button("Import").click()
    expect(page.get_by_role("row", name="Skerry").locator("td")).to_contain_text(["10", "12", "(15)", "18"])
    expect(page.get_by_text("The method changed (boat from 2023, drone from 2026)")).to_be_visible()

    console.button("Holm").click()
    expect(page.get_by_role("dialog")).to_contain_text("+22.6% a year")
    console.press("Escape")
    page.once("dialog", lambda dialog: dialog.accept())
    console.button("Undo").click()
    expect(console.button("Holm")).to_have_count(0)


def test_the_trend_card_says_what_it_compares_and_what_it_leaves_out(console_of, make, client):
    _, part, _ = (flown(make, client, 365 * year, frames, north_m=70_000) for year, frames in enumerate((4, 3, 1)))
    console = console_of("ann")
    console.open(part.survey.id, "results")
    card = console.page.locator(".card", has_text="All sites and years")
    expect(card).to_contain_text("+0% since the survey before")
    expect(card).to_contain_text("on the 75% of their ground that both surveys share")
    expect(card).to_contain_text("is left out. These surveys share only 33% of their ground")
