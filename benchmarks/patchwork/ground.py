"""Flat ground that is a grid of cells. Each shows an empty tile, and some have a tile of animals laid over that."""

from collections.abc import Sequence

import numpy as np

from skycount_training.datasets import TILE_PX, Tile

M_PER_PX = 0.04
CELL_M = TILE_PX * M_PER_PX
MOST_PADDING = 0.05  # of a tile, in pure white or black


class Patchwork:
    """Pixels run east and south from the north-west corner. They are put together only when they are asked for.

    `occupied` marks the cells that are to hold animals. No tile of animals is used twice, so cells stay empty once
    those run out, unless `repeat` is set.
    """

    def __init__(self, tiles: Sequence[Tile], occupied: np.ndarray, rng: np.random.Generator, repeat: bool = False):
        tiles = [tile for tile in tiles if _padding(tile.picture) <= MOST_PADDING]
        herds = [tile for tile in tiles if len(tile.species)]
        self._empty = [tile for tile in tiles if not len(tile.species) and tile.picture.shape[:2] == (TILE_PX, TILE_PX)]
        if not herds or not self._empty:
            raise ValueError(f"a patchwork needs tiles with animals, and empty tiles of {TILE_PX} x {TILE_PX} px")
        self._under = _deal(len(self._empty), occupied.size, rng).reshape(occupied.shape)
        self._orientation = rng.integers(8, size=occupied.shape)
        cells = rng.permutation(np.argwhere(occupied))[: None if repeat else len(herds)]
        dealt = [herds[number] for number in _deal(len(herds), len(cells), rng)]
        self._herds = dict(zip(map(tuple, cells.tolist()), dealt, strict=True))
        boxes = [herd.xyxy_px + TILE_PX * np.array([column, row] * 2) for (row, column), herd in self._herds.items()]
        self.xyxy_px = np.concatenate([np.empty((0, 4)), *boxes])
        self.centres_px = self.xyxy_px.reshape(-1, 2, 2).mean(1)
        self.species = np.concatenate([np.empty(0, np.int64), *(herd.species for herd in dealt)])

    def cell(self, row: int, column: int) -> np.ndarray:
        mirrored, turns = divmod(self._orientation[row, column], 4)
        empty = self._empty[self._under[row, column]].picture
        pixels = np.rot90(empty[:, ::-1] if mirrored else empty, turns).copy()
        if herd := self._herds.get((row, column)):
            pixels[: herd.picture.shape[0], : herd.picture.shape[1]] = herd.picture
        return pixels

    def around(self, points_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The block of cells that holds these points, and where its corner lies."""
        (left, top), (right, bottom) = np.array([points_px.min(0), points_px.max(0)]).astype(int) // TILE_PX
        rows = [np.hstack([self.cell(y, x) for x in range(left, right + 1)]) for y in range(top, bottom + 1)]
        return np.vstack(rows), TILE_PX * np.array([left, top])


def _padding(picture: np.ndarray) -> float:
    blue, green, red = picture.transpose(2, 0, 1)
    return float(np.mean((blue > 250) & (green > 250) & (red > 250) | (blue < 3) & (green < 3) & (red < 3)))


def _deal(size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cards from a pack of this size, which is shuffled again whenever it runs out."""
    return rng.permuted(np.tile(np.arange(size), (count // size + 1, 1)), axis=1).ravel()[:count]
