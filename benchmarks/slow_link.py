"""The backlog at landing, when `sparse` is flown at its own pace through 180 kbit/s with 600 ms of delay each way."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import copy
from subprocess import DEVNULL, Popen

from benchmarks.harness import SKYCOUNT, Figure, flight, scratch
from skycount_core.frames import WindowKind
from skycount_core.model_file import DEFAULT_SCREENER, read_model
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import FrameRow, WindowRow, WindowState
from tests.fault_drill import ServedStation
from tests.radio import Radio
from tests.servers import wait_until
from tests.toy_shots import rows

KBPS, DELAY_S, INTERVAL_S = 180, 0.6, 3.0


def measure(seed: int) -> Iterator[Figure]:
    stills = sorted(flight("sparse", seed).glob("*.JPG"))
    runs = {"told its rate": [f"--link-kbps={KBPS}"], "not told its rate": []}
    with ThreadPoolExecutor(len(runs)) as threads:
        results = threads.map(lambda options: backlog_at_landing(stills, options), runs.values())
    for name, (backlog_s, note) in zip(runs, results, strict=True):
        yield Figure(f"agent {name}: last still to last backlog committed", backlog_s, "s", at_most=10, note=note)


def backlog_at_landing(stills: list[Path], options: list[str]) -> tuple[float, str]:
    confident_score = read_model(DEFAULT_SCREENER).info.confident_score
    with scratch() as work, ServedStation() as ground, Radio(ground.port, KBPS, DELAY_S) as radio:
        (work / "card").mkdir()
        link = "--ground", radio.reroute(ground.enrolment).to_url(), "--outbox", work / "outbox"
        agent = Popen([*SKYCOUNT, "fly", work / "card", "--watch", *link, *options], stdout=DEVNULL, stderr=DEVNULL)
        try:
            wait_until(lambda: radio.sent_bytes)
            take_off_s = time.monotonic()
            for index, still in enumerate(stills):
                time.sleep(max(0.0, take_off_s + index * INTERVAL_S - time.monotonic()))
                copy(still, work / "card")
            landing_s = time.monotonic()
            wait_until(lambda: _has_all_backlog(ground.station, len(stills), confident_score), 600)
            backlog_s = time.monotonic() - landing_s
        finally:
            agent.kill()
            agent.wait()
        waiting = len(rows(ground.station, WindowRow, WindowRow.state == WindowState.UNSENT))
        return backlog_s, f"{radio.sent_bytes / 1e6:.1f} MB sent; {waiting} weak candidates still waiting"


def _has_all_backlog(station: Station, frames: int, confident_score: float) -> bool:
    urgent = (WindowRow.kind == WindowKind.AUDIT) | (WindowRow.score >= confident_score)
    with_overview = rows(station, FrameRow, FrameRow.overview.is_not(None))
    return len(with_overview) == frames and not rows(station, WindowRow, urgent, WindowRow.state == WindowState.UNSENT)
