"""What every benchmark shares: flights with known truth, timed commands, and figures with their targets.

A benchmark is a module here with a one-line docstring and `measure(seed)`, which yields Figures.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.real_data import real_data

if TYPE_CHECKING:
    from skycount.simulator.flight import Plan
    from skycount_training.datasets import Tile

    Labelled = tuple[tuple[str, ...], list[Tile]]  # species, and tiles

ROOT = Path(__file__).resolve().parents[1]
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


def flight(plan: str, seed: int, split: str = "test") -> Path:
    """The `colony` or `sparse` flight, with its truth.json. Over the test tiles it is for scoring, never for tuning."""
    from skycount_training.datasets import read_split

    name = plan if split == "test" else f"{split}-{plan}"
    return _flown(name, plan, seed, lambda: read_split(real_data("tiles"), split))


def reef_flight(seed: int) -> Path:
    """`colony` over the new site's tiles. It has no empty ones, so those are the validation set's."""
    from skycount_training.datasets import read_split

    def tiles() -> "Labelled":
        (species, reef), (_, val) = (read_split(real_data("tiles"), split) for split in ("newsite", "val"))
        return species, reef + [tile for tile in val if not len(tile.species)]

    return _flown("reef", "colony", seed, tiles)


def _flown(name: str, plan: str, seed: int, tiles: Callable[[], "Labelled"]) -> Path:
    from benchmarks.patchwork.flight import PLANS, write_flight

    folder = WORK_DIR / "flights" / f"{name}{seed}"
    if not (folder / "truth.json").exists():
        write_flight(PLANS[plan], *tiles(), folder, seed)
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
