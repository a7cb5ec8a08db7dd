"""`learn` on three species that the shipped models lack, scored on test tiles as a verifier and as a screener."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, Run, scratch, skycount
from benchmarks.real_data import real_data
from benchmarks.scorers import images, in_windows, score_points, window_mask
from skycount_core.points import read_points

LENGTHS_PX = {"warm": 14, "penguin": 7, "elephant": 32}
LEAST_F1 = {"warm": 0.89, "penguin": 0.78, "elephant": 0.60}


def learn_set(name: str, model: Path, *options: object) -> Run:
    folder = real_data(f"species/{name}")
    marks = "--points", folder / "teach.csv", "--length-px", LENGTHS_PX[name]
    return skycount("learn", folder / "teach", *marks, "--out", model, "--json", *options)


def screened(folder: Path, model: Path, report: Path) -> tuple[float, float]:
    """The share of the test animals that lie in a window, and the share of the empty tiles' area that does."""
    skycount("screen", folder / "test", "--screener", model, "--scale", 1, "--out", report)
    windows, kept, empty = images(report), [], []
    for tile in read_points(folder / "test.csv", folder / "test"):
        mask = window_mask(windows[tile.path.name])
        kept.extend(in_windows(mask, np.array([point[:2] for point in tile.points(*mask.shape[::-1])])))
        empty += [] if tile.rows else [mask.mean()]
    return float(np.mean(kept)), float(np.mean(empty))


def measure(seed: int) -> Iterator[Figure]:
    for name, least_f1 in LEAST_F1.items():
        with scratch() as work:
            folder, model, found = real_data(f"species/{name}"), work / "model.onnx", work / "found.json"
            run = learn_set(name, model)
            skycount("detect", folder / "test", "--model", model, "--scale", 1, "--out", found)
            scores = score_points(found, folder / "test.csv", folder / "test", LENGTHS_PX[name])
            recall, area = screened(folder, model, work / "windows.json")
        note = f"{scores.best_f1:.3f} at the best threshold; it expected {run.json()['accuracy']['f1']}"
        yield Figure(f"{name}: F1", scores.f1, at_least=least_f1, note=note)
        limits = (None, None) if name == "elephant" else (-10, 10)
        yield Figure(f"{name}: error of the count", 100 * scores.count_error, "%", *limits)
        yield Figure(f"{name}: learning", run.seconds, "s", at_most=60, note=f"{run.cpu_seconds:.0f} CPU-s")
        yield Figure(f"{name}: peak memory", run.peak_mb, "MB", at_most=2000)
        yield Figure(f"{name}: animals in the screener's windows", recall, at_least=0.97 if name == "warm" else None)
        yield Figure(f"{name}: empty tiles' area in them", area, at_most=0.15 if name == "warm" else None)
