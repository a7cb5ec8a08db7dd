"""The Programme page, an import and the report with 200 sites and 20 years, and with ten times the sites."""

import time
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from benchmarks.harness import Figure
from benchmarks.served import empty_station, served
from skycount_ground.base.station import Station
from skycount_ground.surveys.sites.service import name_site
from tests.browser import Console, chromium, link_for
from tests.ground.making import ORIGIN, TAKE_OFF, Maker
from tests.simulated_programme import simulate

YEARS, FLOWN_YEARS, FLOWN_SITES = 20, 2, 200
APART_M = 5000


def place_m(site: int) -> tuple[float, float]:
    return APART_M * (site % 40), APART_M * (site // 40)


def past_totals(sites: int, years: int, seed: int) -> bytes:
    """Two visits a year, up to the year before TAKE_OFF."""
    lines = ["site,year,count,lat,lon"]
    for one in simulate(np.random.default_rng(seed), 0.02, sites, years):
        lat, lon = ORIGIN.to_lat_lon(place_m(int(one.site.split()[1])))
        lines.append(f"{one.site},{one.year - 2000 + TAKE_OFF.year - years},{one.count:.0f},{lat:.5f},{lon:.5f}")
    return "\n".join(lines).encode()


def fly_sites(station: Station, sites: int, years: int) -> None:
    make = Maker(station)
    for site, year in np.ndindex(sites, years):
        survey = make.survey()
        frame = make.frame(make.flight(survey), *place_m(site), time=TAKE_OFF + timedelta(days=365 * year))
        for n in range(3):
            make.animal(frame, (100 + 200 * n, 100, 175 + 200 * n, 140))
        with station.write() as session:
            name_site(session, survey.id, f"Site {site}")


def measure(seed: int) -> Iterator[Figure]:
    for sites in (200, 2000):
        yield from measure_sites(sites, seed)


def measure_sites(sites: int, seed: int) -> Iterator[Figure]:
    with empty_station("SQLite") as station, served(station) as server, chromium() as browser:

        def cpu_seconds(method: str, path: str, **options: object) -> float:
            before = server.cpu_seconds
            server.client.request(method, path, **options).raise_for_status()
            return server.cpu_seconds - before

        said = {"confirm": True, "species": "seal", "method": "ground"}
        content = past_totals(sites, YEARS - FLOWN_YEARS, seed)
        yield Figure(f"{sites} sites: import", cpu_seconds("POST", "/imports", content=content, params=said), "CPU s")
        fly_sites(station, FLOWN_SITES, FLOWN_YEARS)
        note = f"it reads each of {FLOWN_SITES * FLOWN_YEARS} new surveys once"
        yield Figure(f"{sites} sites: first answer", cpu_seconds("GET", "/programme"), "CPU s", note=note)
        for path in ("/programme", "/programme/report"):
            yield Figure(f"{sites} sites: GET {path}", cpu_seconds("GET", path), "CPU s")

        url = str(server.client.base_url.copy_with(path="")).rstrip("/")
        console = Console(browser, url)
        console.sign_in(link_for(station, url, "ann"))
        console.page.goto("about:blank")
        tools = console.context.new_cdp_session(console.page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        started, before = time.perf_counter(), server.cpu_seconds
        console.page.goto(f"{url}/#/programme")
        console.page.locator(".site-years tfoot").wait_for(timeout=300_000)
        console.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        seconds = time.perf_counter() - started
        drawing = {one["name"]: one["value"] for one in tools.send("Performance.getMetrics")["metrics"]}
        note = f"CPU s: station {server.cpu_seconds - before:.2f}, page {drawing['TaskDuration']:.2f}"
        yield Figure(f"{sites} sites: the page opens", seconds, "s", at_most=2 if sites == 200 else None, note=note)
