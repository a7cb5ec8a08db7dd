"""Association alone: true boxes on the colony flights, still and moved, and the tie points of a real flight."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Figure, flight
from benchmarks.real_data import real_data
from tests.ground.geometry.known import Known, flight_with_tie_points, flight_with_truth, wrongly_joined

FLIGHTS = 3
STILLS_PER_LINE = 10
MOVED_SHARE, MOVED_LENGTHS = 0.2, 2.0


def measure(seed: int) -> Iterator[Figure]:
    for number in range(seed, seed + FLIGHTS):
        known = flight_with_truth(flight("colony", number))
        moved = _moved(known, np.random.default_rng(number))
        yield _error(f"colony {number}: true boxes", known, 1)
        yield _error(f"colony {number}: no positions", known.with_pose(lat=None, lon=None), 1)
        yield _error(f"colony {number}: no positions, shuffled", known.shuffled(number), 1)
        yield _error(f"colony {number}: a fifth moved", moved, 3)
        yield _error(f"colony {number}: a fifth moved, no overviews", moved.without_overviews(), 3)
    yield from _real_flight()


def _error(name: str, known: Known, limit_percent: float) -> Figure:
    started_s = time.process_time()
    _, animals = known.associate()
    counted, (split, mixed) = int(animals.counted.sum()), known.mistakes(animals)
    note = f"{counted} for {known.animals}: {split} split, {mixed} mixed; {time.process_time() - started_s:.1f} CPU s"
    return Figure(name, 100 * (counted / known.animals - 1), "%", -limit_percent, limit_percent, note)


def _moved(known: Known, rng: np.random.Generator) -> Known:
    """Between each line and the next, a fifth of the animals move up to two lengths. Some leave the picture."""
    frame, animal = known.boxes[:, :2].astype(int).T
    line = frame // STILLS_PER_LINE
    shape = (line.max() + 1, animal.max() + 1)
    steps = rng.uniform(0, MOVED_LENGTHS, shape) * np.exp(2j * np.pi * rng.random(shape))
    offsets = (steps * (rng.random(shape) < MOVED_SHARE)).cumsum(0)[line, animal]
    # Every other line is flown the other way.
    offsets_px = offsets * (known.boxes[:, 4:] - known.boxes[:, 2:4]).max(1) * (-1) ** line
    boxes = known.boxes.copy()
    boxes[:, 2:] += np.tile(np.column_stack([offsets_px.real, offsets_px.imag]), 2)
    camera, centres_px = known.frames[0].camera, (boxes[:, 2:4] + boxes[:, 4:]) / 2
    return replace(known, boxes=boxes[((centres_px >= 0) & (centres_px < [camera.width_px, camera.height_px])).all(1)])


def _real_flight() -> Iterator[Figure]:
    folder = real_data("flight")
    known, pairs = flight_with_tie_points(folder)
    _, animals = known.associate()
    joined = np.equal(*animals.of_sighting[pairs].T)
    across = np.not_equal(*(known.boxes[pairs, 0] < len(known.frames) / 2).T)
    yield Figure("real flight: pairs associated", 100 * joined.mean(), "%", 90, note=f"of {len(pairs)}")
    yield Figure(
        "real flight: pairs associated across lines", 100 * joined[across].mean(), "%", 90, note=f"of {across.sum()}"
    )
    wrong = wrongly_joined(known, animals, folder)
    yield Figure(
        "real flight: points joined to a wrong one", 100 * wrong.mean(), "%", at_most=2, note=f"of {len(wrong)}"
    )
    wrong = wrongly_joined(known, replace(known, appearance=None).associate()[1], folder)
    yield Figure("real flight: the same, with colour withheld", 100 * wrong.mean(), "%")
