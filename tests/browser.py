"""The console in a real Chromium."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from skycount_ground.base.accounts import service
from skycount_ground.base.accounts.tables import Role
from tests.servers import program

PATIENCE_MS = 90_000
GLANCE_MS = 750  # the console takes a picture as seen once it has been shown for 700 ms
LAPTOP = {"width": 1366, "height": 768}
ALL_SHOWN = "crops => crops.length && crops.every(crop => crop.querySelector('img[data-shown-ms]'))"


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def link_for(station, url, name, role="operator"):
    with station.write() as session:
        account = service.find_account(session, name) or service.create_account(session, name, Role(role))
        return service.sign_in_link(session, account, url)


class Console:
    """One person's browser. It notes every error that is logged, and every request that is not to the station."""

    def __init__(self, browser, url, **options):
        self.url, self.errors, self.strays, self.presses = url, [], [], 0
        self.forgiven = set()  # words of the errors that a test expects
        self.context = browser.new_context(**{"viewport": LAPTOP, **options})
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.on(
            "request", lambda sent: sent.url.startswith((f"{url}/", "data:")) or self.strays.append(sent.url)
        )
        self.page = self.context.new_page()
        self.page.on("console", lambda line: line.type == "error" and self.errors.append((line.text, line.location)))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.crops = self.page.locator(".crop[role=option]")
        self.count = self.page.locator(".running-count .figure")

    def sign_in(self, link):
        self.page.goto(link)
        self.page.locator(".top-bar").wait_for()

    def open(self, survey_id, section):
        self.page.goto(f"{self.url}/#/surveys/{survey_id}/{section}")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.presses += len(keys)

    def look(self):
        """Wait for the page of crops, look at it, and give the ids of its sightings."""
        self.page.wait_for_function(f"() => ({ALL_SHOWN})([...document.querySelectorAll('.crop[role=option]')])")
        self.page.wait_for_timeout(GLANCE_MS)
        return self.crops.evaluate_all("crops => crops.map(crop => crop.id.slice('crop-'.length))")

    def search(self):
        """Wait for a window or a frame, and look at it."""
        expect(self.button("Looked,")).to_be_enabled()
        self.page.wait_for_timeout(GLANCE_MS)

    def settle(self):
        """Wait until the station has answered for every verdict."""
        self.page.wait_for_function("() => !Object.keys(localStorage).some(key => key.startsWith('outbox/'))")

    def set_offline(self, offline):
        self.context.set_offline(offline)
        self.forgiven.add("net::ERR_")

    def close(self):
        self.errors[:] = [error for error in self.errors if not any(words in str(error) for words in self.forgiven)]
        self.context.close()
