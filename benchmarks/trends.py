"""The trend against TRIM's own figures, and its interval's coverage over 1,000 simulated programmes."""

import csv
from collections.abc import Iterator

from benchmarks.harness import SKYCOUNT, Figure, run
from benchmarks.real_data import real_data
from tests.simulated_programme import coverage

RUNS = 1000


def measure(seed: int) -> Iterator[Figure]:
    done = run(*SKYCOUNT, "trend", real_data("skylark/counts.csv"), "--json")
    found, expected = done.json(), list(csv.DictReader(real_data("skylark/expected.csv").read_text().splitlines()))
    for name, most in (("total", 1), ("se", 2)):
        off = max(abs(own[name] - float(trims[name])) for own, trims in zip(found["totals"], expected, strict=True))
        yield Figure(f"skylark: furthest {name} from TRIM's", off, at_most=most, note=f"{done.cpu_seconds:.2f} CPU s")
    yield Figure("skylark: slope", found["slope"], at_least=0.04845, at_most=0.04855)
    yield Figure("skylark: its error", found["slope_se"], at_least=0.01235, at_most=0.01245)
    for name, rate, design, least in (
        ("no trend", 0.0, {}, 93),
        ("a decline of 5% a year", -0.05, {}, 93),
        ("the peak of two visits", 0.05, {"summary": "peak"}, 93),
        ("one visit, with its own error of 15%", 0.05, {"visits": 1, "day_cv": 0.0, "own_cv": 0.15}, 93),
        ("one visit, and 15% from day to day", 0.05, {"visits": 1}, None),
    ):
        yield Figure(f"coverage: {name}", 100 * coverage(RUNS, rate, seed=seed, **design), "%", at_least=least)
