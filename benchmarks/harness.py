"""What every benchmark shares: flights with known truth, timed commands, and figures with their targets.

A benchmark is a module here with a one-line docstring and `measure(seed)`, which yields Figures.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skycount.simulator.flight import Plan

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
WORK_DIR = Path(os.environ.get("SKYCOUNT_BENCH_DIR", ROOT / ".bench"))  # flights and peers, kept between runs
SKYCOUNT = (sys.executable, "-m", "skycount")


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""  # the raw times behind a ratio, and peak memory

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and not self.value >= self.at_least
        return not too_low and (self.at_most is None or self.value <= self.at_most)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    stdout: str

    def json(self) -> Any:
        return json.loads(self.stdout)


def run(*command: object, env: Mapping[str, str] | None = None) -> Run:
    """Run a command to its end. If it fails, so does the benchmark, with the command's own message."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as report:
        timed = [sys.executable, "-I", "-S", ROOT / "benchmarks/stopwatch.py", report.name, *words]
        done = subprocess.run(timed, capture_output=True, text=True, env={**os.environ, **(env or {})})
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
        return Run(*map(float, report.read().split()), done.stdout)


def skycount(*arguments: object) -> Run:
    return run(*SKYCOUNT, *arguments)


def tool(name: str, *arguments: object) -> Run:
    """One of the scripts in ../shared/tools."""
    return run(sys.executable, SHARED / "tools" / name, *arguments)


def flight(plan: str, seed: int) -> Path:
    """The `colony` or `sparse` flight over the test tiles, with its truth.json. It is for scoring, never for tuning."""
    folder = WORK_DIR / "flights" / f"{plan}{seed}"
    if not (folder / "truth.json").exists():
        tool("make_flight.py", plan, folder, "--seed", seed)
    return folder


def reef_flight(seed: int) -> Path:
    """`colony` over the new site's tiles. It has no empty ones, so those are the validation set's."""
    folder, tiles = WORK_DIR / "flights" / f"reef{seed}", SHARED / "data/tiles"
    if not (folder / "truth.json").exists():
        empty = [labels for labels in (tiles / "labels/val").iterdir() if not labels.read_text().strip()]
        with scratch() as work:
            for part, suffix in (("images", ".jpg"), ("labels", ".txt")):
                (work / part / "reef").mkdir(parents=True)
                for labels in [*(tiles / "labels/newsite").iterdir(), *empty]:
                    shutil.copy(tiles / part / labels.parent.name / (labels.stem + suffix), work / part / "reef")
            tool("make_flight.py", "colony", folder, "--seed", seed, "--tiles", work / "images/reef")
    return folder


def simulated(plan: "Plan", seed: int) -> Path:
    """Stills of a simulated shore, with their truth.json."""
    from skycount.simulator.card import write_stills
    from skycount.simulator.flight import SimulatedFlight

    folder = WORK_DIR / "simulated" / "-".join(map(str, (*astuple(plan), seed)))
    if not (folder / "truth.json").exists():
        write_stills(SimulatedFlight(plan, seed), folder)
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder on the same disk as the flights."""
    WORK_DIR.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK_DIR) as folder:
        yield Path(folder)
