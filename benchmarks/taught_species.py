"""`learn` on each set of ../shared/data/species, scored on its test tiles as a verifier and as a screener."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED, Figure, Run, scratch, skycount, tool
from skycount_core.points import read_points

SETS = SHARED / "data/species"
LENGTHS_PX = {"warm": 14, "penguin": 7, "elephant": 32}
LEAST_F1 = {"warm": 0.89, "penguin": 0.78, "elephant": 0.60}


def learn_set(name: str, model: Path, *options: object) -> Run:
    marks = "--points", SETS / name / "teach.csv", "--length-px", LENGTHS_PX[name]
    return skycount("learn", SETS / name / "teach", *marks, "--out", model, "--json", *options)


def screened(name: str, model: Path, report: Path) -> tuple[float, float]:
    """The share of the test animals that lie in a window, and the share of the empty tiles' area that does."""
    skycount("screen", SETS / name / "test", "--screener", model, "--scale", 1, "--out", report)
    images = {image["file"]: image for image in json.loads(report.read_text())["images"]}
    kept, empty = [], []
    for tile in read_points(SETS / name / "test.csv", SETS / name / "test"):
        image = images[tile.path.name]
        size_px = image["width"], image["height"]
        sent = np.zeros(size_px[::-1], bool)
        for window in image["detections"]:
            x, y, width, height = (np.array(window["bbox"]) * (size_px * 2)).round().astype(int)
            sent[y : y + height, x : x + width] = True
        kept += [sent[min(int(y), size_px[1] - 1), min(int(x), size_px[0] - 1)] for x, y, _ in tile.points(*size_px)]
        empty += [] if tile.rows else [sent.mean()]
    return float(np.mean(kept)), float(np.mean(empty))


def measure(seed: int) -> Iterator[Figure]:
    for name, least_f1 in LEAST_F1.items():
        with scratch() as work:
            run = learn_set(name, work / "model.onnx")
            skycount(
                "detect",
                SETS / name / "test",
                "--model",
                work / "model.onnx",
                "--scale",
                1,
                "--out",
                work / "found.json",
            )
            scores = tool("score_points.py", work / "found.json", SETS / name).json()
            recall, area = screened(name, work / "model.onnx", work / "windows.json")
        note = f"{scores['best_f1']} at the best threshold; it expected {run.json()['accuracy']['f1']}"
        yield Figure(f"{name}: F1", scores["f1"], at_least=least_f1, note=note)
        limits = (None, None) if name == "elephant" else (-10, 10)
        yield Figure(f"{name}: error of the count", 100 * scores["count_error"], "%", *limits)
        yield Figure(f"{name}: learning", run.seconds, "s", at_most=60, note=f"{run.cpu_seconds:.0f} CPU-s")
        yield Figure(f"{name}: peak memory", run.peak_mb, "MB", at_most=2000)
        yield Figure(f"{name}: animals in the screener's windows", recall, at_least=0.97 if name == "warm" else None)
        yield Figure(f"{name}: empty tiles' area in them", area, at_most=0.15 if name == "warm" else None)
