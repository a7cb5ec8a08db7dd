"""Crops like the windows that a verifier meets, from training pictures alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sites import other_camera, other_ground, read_ground, read_split, read_tile

from skycount.simulator.scene import paint_scene

ROUNDS = 16
SIDES_PX = (64, 128, 224)
FIRST_SHORE_SEED = 1000  # the demo flies over scenes with smaller seeds


def typical_crops(data: Path, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Batches of one: herds as they are and as another camera shows them, empty ground, and generated shores."""
    (occupied, empty), (ground, _) = read_split(data, "train"), read_ground(data)
    for number, side_px in enumerate(SIDES_PX * ROUNDS):
        herd, other = (read_tile(occupied[k]) for k in rng.integers(len(occupied), size=2))
        shore = paint_scene(FIRST_SHORE_SEED + number, side_px, side_px, 4.0, seals=side_px // 64, clutter=2)
        tiles = herd, other_camera(other, rng), other_ground(empty + ground, rng)
        for pixels in (*(tile.pixels for tile in tiles), shore.pixels_bgr):
            yield np.ascontiguousarray(pixels[None, :side_px, :side_px])
