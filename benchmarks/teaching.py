"""The Teach page in Chromium: from an upload of thermal stills to their count, by a scripted person's clicks."""

import csv
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import expect

from benchmarks.harness import Figure, scratch
from benchmarks.real_data import real_data
from skycount.workflows.uploads import count_upload
from skycount_core.geometry import LocalPlane
from skycount_ground.base.settings import Settings
from skycount_ground.intake.uploads.counting import counting_uploads
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import serving
from tests.browser import Console, chromium, link_for
from tests.cameras import write_still
from tests.teaching import SLOW_MS, Teacher

TILE_PX, ACROSS, DOWN, LENGTH_PX = 256, 14, 7, 14
STILL_PX, STEP_PX = (1024, 768), (640, 512)
HEIGHT_M, FOCAL_PX = 70, 1000
MOST_WINDOWS = 14


def lay_out(folder: Path, seed: int) -> tuple[dict[str, np.ndarray], int]:
    """Overlapping stills over all the tiles, side by side. Gives each still's animals, and how many there are."""
    tiles = real_data("species/warm")
    marks: dict[Path, list[list[float]]] = {}
    for part in ("teach", "test"):
        with (tiles / f"{part}.csv").open() as table:
            for row in csv.DictReader(table):
                marks.setdefault(tiles / part / row["file"], []).extend(
                    row["x"] and [[float(row["x"]), float(row["y"])]]
                )
    ground, animals = np.zeros((DOWN * TILE_PX, ACROSS * TILE_PX, 3), np.uint8), []
    for place, (tile, points) in zip(np.random.default_rng(seed).permutation(len(marks)), marks.items(), strict=True):
        y, x = np.multiply(divmod(place, ACROSS), TILE_PX)
        ground[y : y + TILE_PX, x : x + TILE_PX] = cv2.imread(str(tile))
        animals += [np.add(point, (x, y)) for point in points]
    starts = (
        range(0, side - still + 1, step)
        for side, still, step in zip(ground.shape[1::-1], STILL_PX, STEP_PX, strict=True)
    )
    xmp = {
        "RelativeAltitude": HEIGHT_M,
        "GimbalPitchDegree": -90,
        "GimbalYawDegree": 0,
        "CalibratedFocalLength": FOCAL_PX,
    }
    truth = {}
    for number, (x, y) in enumerate(product(*starts)):
        lat_lon = LocalPlane(53.5, 8.1).to_lat_lon(np.array([x, -y]) * HEIGHT_M / FOCAL_PX).tolist()
        pixels = ground[y : y + STILL_PX[1], x : x + STILL_PX[0]]
        name = write_still(folder / f"DJI_{number:04}.JPG", 5 * number, lat_lon=lat_lon, xmp=xmp, pixels=pixels).name
        shown = np.subtract(animals, (x, y))
        truth[name] = shown[np.all((shown >= 0) & (shown < STILL_PX), 1)]
    return truth, len(animals)


def measure(seed: int, watch: Callable[[Console, str], None] = lambda console, step: None) -> Iterator[Figure]:
    """The person stops when the page says that it has enough marks, or after 14 windows."""
    with scratch() as folder, open_station(Settings(data_dir=folder / "station", port=0, link_port=0)) as station:
        truth, animals = lay_out(folder / "Night flight", seed)
        with (
            serving(station) as served,
            counting_uploads(station, count_upload),
            chromium() as browser,
            closing(Console(browser, served.url)) as console,
        ):
            page, person = console.page, Teacher(console, truth, LENGTH_PX)
            console.sign_in(link_for(station, served.url, "biologist"))
            person.click(page.get_by_label("Name"))
            page.keyboard.type("Night count")
            person.click(page.get_by_label("Species"))
            page.keyboard.type("deer\n")
            page.get_by_label("Choose a folder").set_input_files(folder / "Night flight")
            person.clicks += 3  # the button, the folder, and the browser's own Upload
            expect(page.get_by_text(f"Counted {len(truth)} frames")).to_be_visible(timeout=SLOW_MS)
            watch(console, "uploaded")
            started_s = time.process_time()
            person.click(page.get_by_role("link", name="Teach it deer"))
            person.measure()
            watch(console, "measured")
            person.click(console.button("Start marking"))
            while person.windows < MOST_WINDOWS and not page.get_by_text("Enough marks").count():
                expect(console.button(", next")).to_be_enabled(timeout=SLOW_MS)
                watch(console, f"window {person.windows + 1}")
                person.correct()
                person.finish()
            marked_s = time.process_time()
            person.count_again()
            watch(console, "counted")
            counted = int(page.locator(".teach-side .figure").inner_text())
            spent = (
                f"the station's CPU: {marked_s - started_s:.0f} s marking, {time.process_time() - marked_s:.0f} s after"
            )
            assert not console.errors, console.errors
    yield Figure("Clicks, from a new survey to its count", person.clicks, at_most=99, note=f"{person.windows} windows")
    error = 100 * abs(counted / animals - 1)
    yield Figure("Error of the count", error, "%", at_most=10, note=f"{counted} of {animals}; {spent}")
