"""A person at the Teach page, who knows where the animals are and uses only the mouse."""

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.herds import herd

TO_SCREEN = (
    "(svg, [x, y]) => { const at = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()); return [at.x, at.y] }"
)
CENTRES = "all => all.map(one => [one.cx.baseVal.value, one.cy.baseVal.value])"
BOUNDS = "core => { const box = core.getBBox(); return [box.x, box.y, box.width, box.height] }"
SLOW_MS = 600_000
NEAR_ENOUGH = 0.5  # in lengths: a proposal this close to an animal is left as it is


def write_herds(folder, pictures):
    """Stills without tags, of five yaks each. Gives the animals' pixels by file name."""
    folder.mkdir()
    truth = {}
    for seed in range(pictures):
        pixels, marks = herd(seed)
        cv2.imwrite(str(folder / f"{seed}.png"), pixels)
        truth[f"{seed}.png"] = [(mark.x_px, mark.y_px) for mark in marks]
    return truth


class Teacher:
    """`truth` has the animals' pixels by file name. Every click and drag is counted."""

    def __init__(self, console, truth, length_px, touch=False):
        self.console, self.page, self.truth, self.length_px, self.touch = console, console.page, truth, length_px, touch
        self.stage = self.page.locator(".teach-stage[aria-busy=false] svg")
        self.clicks = self.windows = 0

    def click(self, locator):
        (locator.tap if self.touch else locator.click)(timeout=SLOW_MS)
        self.clicks += 1

    def point_at(self, point_px):
        pointer = self.page.touchscreen.tap if self.touch else self.page.mouse.click
        pointer(*self.stage.evaluate(TO_SCREEN, list(map(float, point_px))))
        self.clicks += 1

    def measure(self):
        """In the first picture that shows an animal: zoom in on it, and drag along it."""
        pictures = self.page.get_by_role("group", name="Pictures").get_by_role("img")
        expect(pictures.first).to_be_attached()
        names = pictures.evaluate_all("all => all.map(one => one.alt)")
        first = next(place for place, name in enumerate(names) if len(self.truth[name]))
        if first:
            self.click(pictures.nth(first))
        expect(self.stage).to_have_attribute("aria-label", names[first])
        animal = np.mean(self.truth[names[first]], 0)
        x, y = min(self.truth[names[first]], key=lambda one: np.linalg.norm(one - animal))
        self.point_at((x, y))
        self.page.mouse.move(*self.stage.evaluate(TO_SCREEN, [x - self.length_px / 2, y]))
        self.page.mouse.down()
        self.page.mouse.move(*self.stage.evaluate(TO_SCREEN, [x + self.length_px / 2, y]), steps=3)
        self.page.mouse.up()
        self.clicks += 1

    def marks(self):
        return np.reshape(self.stage.locator(".mark").evaluate_all(CENTRES), (-1, 2))

    def correct(self):
        """Take the wrong marks of the window in hand away, and add the missing ones."""
        expect(self.console.button(", next")).to_be_enabled(timeout=SLOW_MS)
        name = self.stage.get_attribute("aria-label").removeprefix("A window of ").rpartition(", with")[0]
        x, y, width, height = self.stage.locator(".core").evaluate(BOUNDS)
        missing = [np.array(one, float) for one in self.truth[name]]
        for mark in self.marks():
            gaps = [np.linalg.norm(animal - mark) for animal in missing]
            if gaps and min(gaps) <= NEAR_ENOUGH * self.length_px:
                missing.pop(int(np.argmin(gaps)))
            else:
                self.point_at(mark)
        for animal in missing:
            if x <= animal[0] <= x + width and y <= animal[1] <= y + height:
                self.point_at(animal)

    def finish(self):
        self.click(self.console.button(", next"))
        self.windows += 1
        expect(self.page.locator(".teach-strip .searched")).to_have_count(self.windows)

    def count_again(self):
        self.click(self.console.button("Learn and count again"))
        expect(self.page.locator(".teach-side progress")).to_be_visible()
        expect(self.page.get_by_role("link", name="Review the count")).to_be_visible(timeout=SLOW_MS)
