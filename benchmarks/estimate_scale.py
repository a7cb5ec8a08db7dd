"""10,000 frames, 500,000 sightings and 210,000 windows linked, drawn from and estimated, beside a tenth of that."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy import select

from benchmarks.harness import Figure, Run, run, scratch
from skycount_core.frames import Window, WindowKind
from skycount_ground.animals.association.service import associate_survey
from skycount_ground.base.settings import Settings
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import insert_new
from skycount_ground.base.store.tables import FrameRow, WindowRow, WindowState
from skycount_ground.estimates.population.service import survey_estimate
from skycount_ground.estimates.sampling.rounds import draw_round
from skycount_ground.operations.opening import open_station
from skycount_ground.publishing.exports.formats import FORMATS, REPORT, export_survey
from skycount_ground.surveys.frames.rows import window_values

WINDOWS_PER_FRAME, WINDOW_PX = 20, 384


def measure(seed: int) -> Iterator[Figure]:
    (tenth, _), (whole, exports) = _estimated(10, seed), _estimated(100, seed)
    steps = ", ".join(f"{name} {seconds:.1f}" for name, seconds in whole.json().items())
    note = f"{whole.cpu_seconds:.1f} CPU s; {steps}"
    yield Figure("10,000 frames: linked and estimated", whole.seconds, "s", at_most=120, note=note)
    yield Figure("10,000 frames: peak memory", whole.peak_mb, "MB", at_most=2000)
    note = f"{tenth.seconds:.1f} s for 1,000; {whole.cpu_seconds / tenth.cpu_seconds:.1f} times the CPU"
    yield Figure("ten times the frames take", whole.seconds / tenth.seconds, "times", at_most=13, note=note)
    for name, seconds in exports.json().items():
        yield Figure(f"10,000 frames: {name}", seconds, "s", note=f"{exports.peak_mb:.0f} MB at most")


def _estimated(lines: int, seed: int) -> tuple[Run, Run]:
    """Each step has its own process, so that making the survey does not count towards the memory."""
    with scratch() as data_dir:
        made = run(sys.executable, "-m", "benchmarks.association_scale", data_dir, "make", lines, seed)
        step = partial(run, sys.executable, "-m", "benchmarks.estimate_scale", data_dir, made.stdout.split()[0])
        step("windows")
        return step("estimate"), step("export")


def _add_windows(station: Station, survey_id: str) -> None:
    rng = np.random.default_rng(0)
    with station.write() as session:
        for frame_id in session.scalars(select(FrameRow.id)).all():
            rows = []
            for number, (x, y) in enumerate(rng.integers(0, 3000 - WINDOW_PX, (WINDOWS_PER_FRAME, 2)).tolist()):
                kind, box = (
                    WindowKind.AUDIT if number < 7 else WindowKind.CANDIDATE,
                    (x, y, x + WINDOW_PX, y + WINDOW_PX),
                )
                window = Window(kind, box, box, probability=0.1 if kind == WindowKind.AUDIT else 1.0)
                rows.append({**window_values(survey_id, frame_id, window), "state": WindowState.VERIFIED})
            insert_new(session, WindowRow, rows)


def _estimate(station: Station, survey_id: str) -> None:
    def estimate() -> None:
        with station.read() as session:
            assert survey_estimate(session, survey_id).total.count

    def draw() -> None:
        with station.write() as session:
            assert draw_round(session, survey_id, "benchmark", 200) == 200

    _timed(
        {"link": lambda: associate_survey(station, survey_id), "estimate": estimate, "draw": draw, "again": estimate}
    )


def _export(station: Station, survey_id: str) -> None:
    """All but the YOLO data set, which is made of pictures, and this survey has none."""
    exports = {f"{name} export": form for name, form in FORMATS.items() if name != "yolo"}
    forms = {"report, with the first reading": REPORT, **exports}
    out = station.settings.data_dir / "out"
    _timed({name: partial(export_survey, station, survey_id, form, out) for name, form in forms.items()})


def _timed(steps: dict[str, Callable[[], object]]) -> None:
    seconds = {}
    for name, step in steps.items():
        started = time.perf_counter()
        step()
        seconds[name] = time.perf_counter() - started
    print(json.dumps(seconds))


if __name__ == "__main__":
    with open_station(Settings(data_dir=Path(sys.argv[1]), database_url=None)) as opened:
        {"windows": _add_windows, "estimate": _estimate, "export": _export}[sys.argv[3]](opened, sys.argv[2])
