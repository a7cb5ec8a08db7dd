"""The console in Chromium: reviewing the colony flight by keyboard, and opening a survey of 100,000 animals."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from benchmarks.endpoints import fill, p95_ms
from benchmarks.harness import Figure, flight, scratch, skycount
from benchmarks.served import Served, empty_station, served
from skycount_ground.base.settings import Settings
from skycount_ground.base.station import Station
from skycount_ground.operations.opening import open_station
from tests.browser import ALL_SHOWN, Console, chromium, link_for

FLIGHTS = 11  # of 1,000 frames, which hold about 107,000 counted animals
LOOK_MS = 1500  # a quick operator's time on a page
REJECTS_PER_PAGE = 3
SETTLE_MS = 2000

# From each key's press until the screen has been drawn with its result, all pictures included.
STOPWATCH = f"""() => {{
    window.spent = {{}};
    const crops = () => [...document.querySelectorAll('.crop[role=option]')];
    const state = () => crops().map(crop => crop.id + crop.className).join();
    addEventListener('keydown', async event => {{
        const before = state();
        do await new Promise(requestAnimationFrame);
        while (state() === before || (crops().length && !({ALL_SHOWN})(crops())));
        const drawn = () => (spent[event.key] ??= []).push(performance.now() - event.timeStamp);
        scheduler.postTask(drawn, {{priority: 'user-blocking'}});
    }}, true);
}}"""


@contextmanager
def signed_in(station: Station) -> Iterator[tuple[Console, Served]]:
    with served(station) as process, chromium() as browser:
        url = str(process.client.base_url.join("/")).rstrip("/")
        with closing(Console(browser, url)) as console:
            console.sign_in(link_for(station, url, "operator"))
            yield console, process
            assert not console.errors and not console.strays, (console.errors, console.strays)


def review(station: Station, survey_id: str) -> Iterator[Figure]:
    with signed_in(station) as (console, process):
        animals = left = process.client.get(f"/surveys/{survey_id}/counts").json()["total"]
        console.open(survey_id, "review")
        console.page.evaluate(STOPWATCH)
        wrong = 0
        while left > 0:
            shown = len(console.look())
            for _ in range(min(REJECTS_PER_PAGE, shown)):
                console.page.wait_for_timeout(LOOK_MS / REJECTS_PER_PAGE)
                console.press("x")
                wrong += 1
            console.press("Enter")
            left -= shown
        console.page.wait_for_function("() => localStorage.length === 0 && !document.querySelector('.crop')")
        assert not process.client.get(f"/surveys/{survey_id}/queues").json()["counted"]
        spent_ms = console.page.evaluate("spent")
    presses = console.presses - wrong
    yield Figure("key presses per 400 animals", 400 * presses / animals, at_most=100, note=f"{presses} for {animals}")
    for name, key, limit_ms in ("a key press", "x", 50), ("the next page", "Enter", 200):
        note = f"median {np.median(spent_ms[key]):.0f} ms of {len(spent_ms[key])}"
        yield Figure(f"{name} shows, at worst", max(spent_ms[key]), "ms", at_most=limit_ms, note=note)


def open_large(station: Station, survey_id: str) -> Iterator[Figure]:
    """Each page is loaded afresh. The counts are asked for while the map is open."""
    pages = {
        "review queue": ("review", ".crop[role=option]", ALL_SHOWN),
        "map": ("live", ".cluster", "all => all.length"),
    }
    with signed_in(station) as (console, process):
        counts = f"/surveys/{survey_id}/counts"
        note = f"{process.client.get(counts).json()['total']:,} animals"
        for name, (section, selector, is_ready) in pages.items():
            console.page.goto("about:blank")
            console.page.wait_for_timeout(SETTLE_MS)
            started_s = time.perf_counter()
            console.open(survey_id, section)
            console.page.wait_for_function(f"() => ({is_ready})([...document.querySelectorAll('{selector}')])")
            yield Figure(f"the {name} opens", time.perf_counter() - started_s, "s", at_most=2, note=note)
        console.page.wait_for_timeout(SETTLE_MS)
        yield Figure(
            "counts, 95th percentile", p95_ms(lambda: process.client.get(counts)), "ms", at_most=100, note=note
        )


def measure(seed: int) -> Iterator[Figure]:
    with scratch() as folder:
        survey_id = skycount("count", flight("colony", seed), "--data-dir", folder, "--json").json()["survey_id"]
        with open_station(Settings(data_dir=folder)) as station:
            yield from review(station, survey_id)
    with empty_station("SQLite") as station:
        yield from open_large(station, fill(station, seed, FLIGHTS)[0])
