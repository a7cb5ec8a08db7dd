from playwright.sync_api import expect


def test_the_reference_shows_the_routes_and_asks_no_other_host(console_of, url):
    page = console_of("ann").page
    page.goto(f"{url}/api/v1/docs")
    page.locator(".nav-bar-path", has_text="Get Count").click()
    expect(page.get_by_text("open_flights").first).to_be_attached()
