"""`count` on a colony flight whose height tags are wrong, against its count with true tags."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, Run, flight, scratch, skycount

# The tag over the truth, at the first still and at the last.
ERRORS = [(0.2, 0.2), (0.5, 0.5), (0.87, 0.87), (1.14, 1.14), (1.5, 1.5), (3, 3), (1, 2), (1, 0.5)]
HEIGHT = re.compile(rb'(?<=RelativeAltitude=")[^"]+')


def measure(seed: int) -> Iterator[Figure]:
    stills = sorted(path for path in flight("colony", seed).iterdir() if path.suffix.lower() == ".jpg")
    true = _count(stills, 1, 1)
    total = sum(true.json()["counts"].values())
    for first, last in ERRORS:
        run = _count(stills, first, last)
        counted = sum(run.json()["counts"].values())
        name = f"tags {first:g}{f' to {last:g}' * (last != first)} times the truth"
        note = f"{counted} for {total}; {run.cpu_seconds / true.cpu_seconds:.1f} times the CPU time"
        yield Figure(name, 100 * (counted / total - 1), "%", -5, 5, note)


def _count(stills: list[Path], first: float, last: float) -> Run:
    with scratch() as folder:
        (folder / "card").mkdir()
        for still, error in zip(stills, np.linspace(first, last, len(stills)), strict=True):
            (folder / "card" / still.name).write_bytes(_retagged(still.read_bytes(), error))
        return skycount("count", folder / "card", "--data-dir", folder / "station", "--json")


def _retagged(jpeg: bytes, error: float) -> bytes:
    """The tag keeps its length, and so does the segment that holds it."""
    return HEIGHT.sub(lambda tag: (b"%.9f" % (float(tag[0]) * error))[: len(tag[0])], jpeg, count=1)
