"""Decoding labelled pictures, and cutting full-size frames into tiles."""

import heapq
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skycount_core.detections import areas
from skycount_core.picture_files import LabelError
from skycount_core.pictures import PictureError, Pixels, decode
from skycount_training.datasets.labels import DatasetError, Faults, LabelledPicture, number
from skycount_training.datasets.splitting import source_photo

TILE_PX = 320
MIN_OVERLAP_PX = 32
MIN_VISIBLE_SHARE = 0.3  # of an animal that a tile's edge cuts, for it to stay labelled
MIN_EMPTY_TILES = 200
MAX_TILE_BYTES = 16 << 30
ASPECT_TOLERANCE = 0.03


@dataclass(frozen=True, eq=False)
class Tile:
    name: str
    picture: Pixels
    xyxy_px: NDArray[np.float32]  # (n, 4)
    species: NDArray[np.int64]  # (n,), places in the data set's `species`
    group: str  # the source photo


def stated_or_real_size(path: Path, width: object, height: object) -> tuple[float, float]:
    """Labelling tools leave the size out, or write zeros, often enough."""
    stated = number(width or 0), number(height or 0)
    if min(stated) > 0:
        return stated
    try:
        real_height, real_width = decode(path.read_bytes()).shape[:2]
    except PictureError as error:
        raise LabelError(f"its picture {path}: {error}") from None
    return real_width, real_height


def load_picture(labelled: LabelledPicture, species: Sequence[str], factor: float = 1.0) -> Tile:
    """The whole upright picture with its sides multiplied by `factor`. A label that is written twice counts once."""
    picture = decode(labelled.path.read_bytes(), factor)
    height, width = picture.shape[:2]
    if labelled.stated_size_px:
        stated_width, stated_height = labelled.stated_size_px
        if abs(height * stated_width / stated_height - width) > 1 + ASPECT_TOLERANCE * width:
            raise PictureError(
                f"its labels are for {stated_width:g} x {stated_height:g} px, but upright it is "
                f"{width / factor:.0f} x {height / factor:.0f}; was it turned or cropped after labelling?"
            )
    labels = dict.fromkeys(labelled.labels)
    xyxy_px = np.array([box for _, box in labels]).reshape(-1, 4) * [width, height, width, height]
    kinds = np.array([species.index(name) for name, _ in labels], np.int64)
    return Tile(labelled.path.name, picture, xyxy_px.astype(np.float32), kinds, source_photo(labelled.path))


def cut_tiles(whole: Tile, tile_px: int = TILE_PX) -> Iterator[Tile]:
    """Views of the picture that overlap enough to show each animal whole, if it is at most half a tile long."""
    height, width = whole.picture.shape[:2]
    if max(height, width) <= tile_px:
        yield whole
        return
    longest_px = float((whole.xyxy_px[:, 2:] - whole.xyxy_px[:, :2]).max(initial=0))
    overlap_px = min(max(MIN_OVERLAP_PX, math.ceil(longest_px)), tile_px // 2)
    for top in _starts(height, tile_px, overlap_px):
        in_row = (whole.xyxy_px[:, 3] > top) & (whole.xyxy_px[:, 1] < top + tile_px)
        boxes, species = whole.xyxy_px[in_row], whole.species[in_row]
        for left in _starts(width, tile_px, overlap_px):
            inside = (boxes - np.array([left, top, left, top], np.float32)).clip(0, tile_px)
            kept = areas(inside) >= MIN_VISIBLE_SHARE * np.clip(areas(boxes), 1e-6, tile_px**2)
            view = whole.picture[top : top + tile_px, left : left + tile_px]
            yield Tile(f"{whole.name}@{left},{top}", view, inside[kept], species[kept], whole.group)


def _starts(side_px: int, tile_px: int, overlap_px: int) -> list[int]:
    steps = max(0, math.ceil((side_px - tile_px) / (tile_px - overlap_px)))
    return [step * (side_px - tile_px) // max(steps, 1) for step in range(steps + 1)]


def load_tiles(
    pictures: Sequence[LabelledPicture], species: Sequence[str], factor: float, tile_px: int, faults: Faults
) -> list[Tile]:
    """Frames are mostly empty ground, so of their empty tiles a seeded draw is kept: about one for each other tile."""
    tiles: list[Tile] = []
    drawn: list[tuple[float, Tile]] = []
    most_drawn = max(MIN_EMPTY_TILES, sum(len(picture.labels) for picture in pictures))
    lots, total_bytes = random.Random(0), 0
    for labelled in pictures:
        try:
            whole = load_picture(labelled, species, factor)
        except PictureError as error:
            faults.add(labelled.path, None, error)
            continue
        for tile in cut_tiles(whole, tile_px):
            owned = replace(tile, picture=np.ascontiguousarray(tile.picture))
            if tile is whole or len(tile.species):
                tiles.append(owned)
            elif len(drawn) < most_drawn:
                heapq.heappush(drawn, (lots.random(), owned))
            else:
                heapq.heappushpop(drawn, (lots.random(), owned))
                continue
            total_bytes += owned.picture.nbytes
        if total_bytes > MAX_TILE_BYTES:
            raise DatasetError(f"a split's tiles may take at most {MAX_TILE_BYTES >> 30} GiB; use fewer pictures")
    return tiles + [tile for _, tile in heapq.nlargest(max(MIN_EMPTY_TILES, len(tiles)), drawn)]
