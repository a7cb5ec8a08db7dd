"""Association alone, on true boxes: a herd that walks over bare ground, filmed without tags by a swinging camera."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Figure
from tests.ground.geometry.steppe import Steppe

FLIGHTS = 5
HARDER = {
    "ground that registers, herd at 2.5 lengths a frame": Steppe(walk=2.5, contrast=0.6),
    "dense herd": Steppe(spacing=1.3, animals_per_frame=150),
    "few animals": Steppe(animals_per_frame=15, spacing=5),
    "straying animals": Steppe(stray=0.35, standing=0.15),
    "groups walking opposite ways": Steppe(opposed=True),
    "a tenth of the boxes missing": Steppe(missed=0.1, box_error=0.05),
    "heading changing by up to 45 degrees": Steppe(yaw_change_deg=45),
    "camera 25 to 55 degrees from straight down": Steppe(tilts_deg=(25, 55)),
}


def measure(seed: int) -> Iterator[Figure]:
    yield _error("walking herd", Steppe(), seed, 5)
    for name, steppe in HARDER.items():
        yield _error(name, steppe, seed, None)


def _error(name: str, steppe: Steppe, seed: int, limit_percent: float | None) -> Figure:
    errors, seconds = [], 0.0
    for number in range(seed, seed + FLIGHTS):
        known, started_s = replace(steppe, seed=number).fly(), time.process_time()
        errors.append(100 * (known.associate()[1].counted.sum() / known.animals - 1))
        seconds += time.process_time() - started_s
    note = f"mean {np.mean(errors):+.1f}% over {FLIGHTS} flights; {seconds / FLIGHTS / steppe.frames:.2f} CPU s a frame"
    return Figure(f"{name}: worst error", float(np.abs(errors).max()), "%", at_most=limit_percent, note=note)
