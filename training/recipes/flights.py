"""Flights and orthomosaics with known animals, laid out from the validation tiles."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sites import Tile, for_training, other_camera, other_ground, read_ground, read_split, read_tile, transplanted

from benchmarks.patchwork.flight import Plan, write_flight
from benchmarks.patchwork.mosaic import in_degrees, write_mosaic
from skycount_training import datasets
from skycount_training.datasets.reading import list_pictures

# Each flight's lines, stills a line, metres between stills and between lines, share of ground that is occupied,
# and whether its site is new to the verifier.
FLIGHTS = {
    "colony": (3, 8, 18, 48, 0.3, False),
    "new-colony": (3, 8, 18, 48, 0.2, True),
    "line": (1, 24, 48, 0, 0.08, False),
    "new-line": (1, 24, 48, 0, 0.08, True),
    "sparse": (1, 40, 48, 0, 0.01, False),
    "new-sparse": (1, 40, 48, 0, 0.01, True),
}
# Each mosaic's share of ground that is occupied, its animals' size over their size in the tiles, whether it is
# reprojected to degrees, and whether its site is new.
MOSAICS = {
    "mosaic": (0.2, 1.0, False, False),
    "degrees": (0.2, 1.0, True, False),
    "small-degrees": (0.2, 0.7, True, False),
    "new-mosaic": (0.2, 1.0, False, True),
}
MOSAIC_SIDE_M, MOSAIC_CM_PER_PX = 230, 4
SURVEYS = [*FLIGHTS, *MOSAICS]
MADE_EMPTY_TILES = 800


def lay_out(data: Path, name: str, work: Path, seed: int) -> tuple[Path, Path]:
    """What is to be counted and its truth.json, which are written unless they are there."""
    folder = work / name / ("stills" if name in FLIGHTS else "mosaic")
    truth, seed = folder / "truth.json", seed * len(SURVEYS) + SURVEYS.index(name)
    species = list_pictures(data / "tiles", ["val"]).species
    if name in FLIGHTS:
        *plan, is_new = FLIGHTS[name]
        if not truth.exists():
            write_flight(Plan(*plan), species, _tiles(data, is_new, seed), folder, seed)
        return folder, truth
    share, size, is_reprojected, is_new = MOSAICS[name]
    if not truth.exists():
        write_mosaic(species, _tiles(data, is_new, seed, size), folder, seed, MOSAIC_SIDE_M, MOSAIC_CM_PER_PX, share)
    return in_degrees(folder) if is_reprojected else folder / "mosaic.tif", truth


def _tiles(data: Path, is_new: bool, seed: int, size: float = 1.0) -> list[datasets.Tile]:
    (occupied, empty), (_, ground), rng = read_split(data, "val"), read_ground(data), np.random.default_rng(seed)
    herds = [read_tile(path) for path in occupied]

    def other() -> Tile:
        return other_ground(ground if rng.random() < 0.5 else empty, rng)

    if is_new:
        herds = [other_camera(transplanted(herd, other(), rng), rng) for herd in herds]
    herds = [replace(herd, pixels=cv2.resize(herd.pixels, None, None, size, size, cv2.INTER_AREA)) for herd in herds]
    made = [other_camera(other(), rng) for _ in range(MADE_EMPTY_TILES)]
    return [for_training(tile) for tile in (*herds, *map(read_tile, empty + ground), *made)]
