"""What the whole of `fly` costs beside `screen`, and how soon the commands start."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Run, flight, scratch, skycount
from skycount_ground.base.settings import Settings
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import counting

ROUNDS = 2


def fly(stills: Path) -> Run:
    """To a station in this process, so that its verifying is not charged to the aircraft."""
    with scratch() as work, open_station(Settings(data_dir=work / "station")) as station, counting(station) as ground:
        link = "--ground", ground.enrolment.to_url(), "--survey", "benchmark"
        return skycount("fly", stills, *link, "--outbox", work / "outbox")


def screen(stills: Path) -> Run:
    with scratch() as work:
        return skycount("screen", stills, "--out", work / "windows.json")


def measure(seed: int) -> Iterator[Figure]:
    help_s = statistics.median(skycount("--help").seconds for _ in range(5))
    yield Figure("skycount --help", help_s, "s", at_most=0.3)
    for plan in ("sparse", "colony"):
        stills = sorted(flight(plan, seed).glob("*.JPG"))
        with scratch() as first:
            shutil.copy(stills[0], first)
            runs = {
                (command, folder): [command(folder) for _ in range(ROUNDS)]
                for command in (fly, screen)
                for folder in (first, stills[0].parent)
            }
        fly_one, fly_all, screen_one, screen_all = (min(run.cpu_seconds for run in rounds) for rounds in runs.values())
        fly_ms, screen_ms = (
            1000 * spent_s / (len(stills) - 1) for spent_s in (fly_all - fly_one, screen_all - screen_one)
        )
        note = f"{fly_ms:.1f} CPU-ms a still against {screen_ms:.1f}; {runs[fly, stills[0].parent][0].peak_mb:.0f} MB"
        yield Figure(f"{plan}: fly over screen, for each still", fly_ms / screen_ms, "times", at_most=1.5, note=note)
        note = f"{fly_all:.2f} CPU-s against {screen_all:.2f}"
        yield Figure(
            f"{plan}: fly over screen, start-up included", fly_all / screen_all, "times", at_most=1.5, note=note
        )
        whole_s = statistics.median(run.seconds for run in runs[fly, first])
        yield Figure(f"{plan}: fly started, one still verified, and ended", whole_s, "s", at_most=3)
