from playwright.sync_api import expect

from tests.ground.animals.labels.shore import SEALS_PX, Shore, table


def test_a_persons_points_are_imported_and_the_differences_settled(console_of, make, client, tmp_path):
    shore = Shore(make, client, SEALS_PX[:4])
    (tmp_path / "ann.csv").write_text(table(SEALS_PX[1:]))
    console = console_of("ann")
    console.open(shore.survey.id, "compare")
    card = console.page.locator(".card", has=console.page.get_by_role("heading", name="A person's count"))
    card.locator("input[type=file]").set_input_files(tmp_path / "ann.csv")
    expect(card).to_contain_text("10 points in 2 of the survey's 3 frames")
    card.get_by_role("button", name="Import").click()

    missed = console.page.get_by_role("list", name="Found by the person alone").get_by_role("listitem")
    expect(missed).to_have_count(2)
    expect(console.count).to_have_text("6")
    missed.first.get_by_role("button", name="Animal").click()
    expect(console.count).to_have_text("7")
    expect(missed.first.get_by_role("button", pressed=True)).to_have_text("Animal")
    missed.last.get_by_role("button", name="None").click()
    console.page.get_by_role("list", name="Found by the machine alone").get_by_role("button", name="None").click()
    expect(console.count).to_have_text("6")
    expect(console.page.get_by_text("not settled")).to_have_count(0)
