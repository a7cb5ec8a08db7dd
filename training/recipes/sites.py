"""Tiles of sites that the verifier has never seen, made from those that it has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from skycount_training import datasets

SIDE_PX = 320
CELLS_ACROSS = 3


@dataclass(frozen=True)
class Tile:
    pixels: np.ndarray
    labels: np.ndarray  # rows of species, x, y, width and height, as shares of the side


def read_split(data: Path, split: str) -> tuple[list[Path], list[Path]]:
    """The occupied tiles and the empty ones."""
    paths = sorted((data / "tiles/images" / split).glob("*.jpg"))
    occupied = {path for path in paths if len(_labels(path))}
    return sorted(occupied), [path for path in paths if path not in occupied]


def read_ground(data: Path) -> tuple[list[Path], list[Path]]:
    """The earlier half of each site's photos for training, and the later half for validation."""
    paths = sorted((data / "ground").glob("*.jpg"))
    sites = [[path for path in paths if path.name.startswith(site)] for site in ("grass", "village", "wood")]
    training = [path for site in sites for path in site[: len(site) // 2]]
    return training, [path for path in paths if path not in training]


def read_tile(path: Path) -> Tile:
    return Tile(cv2.imread(str(path)), _labels(path))


def _labels(path: Path) -> np.ndarray:
    file = path.parents[2] / "labels" / path.parent.name / f"{path.stem}.txt"
    return np.array(file.read_text().split() if file.exists() else [], float).reshape(-1, 5)


def other_ground(paths: list[Path], rng: np.random.Generator) -> Tile:
    """Empty ground at another scale, so that other stones and bushes are of an animal's size."""
    across = rng.choice([1, 1, 2, 2, 3])
    pieces = [cv2.resize(read_tile(paths[k]).pixels, (SIDE_PX,) * 2) for k in rng.integers(len(paths), size=across**2)]
    whole = np.vstack([np.hstack(pieces[row::across]) for row in range(across)])
    side_px = round(len(whole) * rng.uniform(0.6, 1))
    pixels = cv2.resize(whole[:side_px, :side_px], (SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
    return Tile(np.ascontiguousarray(np.rot90(pixels, rng.integers(4))), np.empty((0, 5)))


def transplanted(tile: Tile, ground: Tile, rng: np.random.Generator) -> Tile:
    """The same herd on other ground, whose colour and some of whose texture it takes on."""
    side_px = len(tile.pixels)
    herd, under = tile.pixels.astype(np.float32), cv2.resize(ground.pixels, (side_px,) * 2).astype(np.float32)
    mask = np.zeros((side_px, side_px), np.float32)
    for x, y, width, height in (tile.labels[:, 1:] * side_px).tolist():
        cv2.ellipse(mask, ((x, y), (1.3 * width, 1.3 * height), 0), [1.0], -1)
    mask = cv2.GaussianBlur(mask, (0, 0), 2)[..., None]
    outside = 1.001 - mask
    tint = cv2.GaussianBlur((under - herd) * outside, (0, 0), 12) / cv2.GaussianBlur(outside, (0, 0), 12)[..., None]
    share = mask * rng.uniform(0.6, 1)
    return replace(tile, pixels=(share * (herd + tint) + (1 - share) * under).clip(0, 255).astype(np.uint8))


def strewn(ground: Tile, cutouts: Sequence[datasets.Tile], rng: np.random.Generator) -> Tile:
    """Empty ground with a cutout in each cell of a grid. Those that are animals are labelled."""
    pixels, labels, cell_px = ground.pixels.copy(), [np.empty((0, 5))], len(ground.pixels) // CELLS_ACROSS
    for cell in np.ndindex(CELLS_ACROSS, CELLS_ACROSS):
        cutout = cutouts[rng.integers(len(cutouts))]
        zoom = min(rng.uniform(0.8, 1.5), (cell_px - 1) / max(cutout.picture.shape[:2]))
        picture = cv2.resize(cutout.picture, None, None, zoom, zoom)
        (height, width), alpha = picture.shape[:2], picture[..., 3:] / 255
        x, y = np.multiply(cell, cell_px) + rng.integers([cell_px - width + 1, cell_px - height + 1])
        under = pixels[y : y + height, x : x + width]
        under[:] = alpha * picture[..., :3] + (1 - alpha) * under
        near, far = np.hsplit(cutout.xyxy_px * zoom + [x, y, x, y], 2)
        labels.append(np.column_stack([cutout.species, np.hstack([(near + far) / 2, far - near]) / len(pixels)]))
    return Tile(pixels, np.concatenate(labels))


def other_camera(tile: Tile, rng: np.random.Generator) -> Tile:
    pixels = tile.pixels.astype(np.float32)
    mean, grey = pixels.mean((0, 1)), pixels.mean(2, keepdims=True)
    pixels = mean + (grey + (pixels - grey) * rng.uniform(0.3, 1.3) - mean) * rng.uniform(0.6, 1.6)
    pixels = cv2.GaussianBlur(pixels * rng.uniform(0.7, 1.2) * rng.uniform(0.9, 1.1, 3), (0, 0), rng.uniform(0.2, 1))
    return replace(tile, pixels=pixels.clip(0, 255).astype(np.uint8))


def for_training(tile: Tile, name: str = "") -> datasets.Tile:
    centres, sizes = tile.labels[:, 1:3], tile.labels[:, 3:]
    xyxy_px = np.hstack([centres - sizes / 2, centres + sizes / 2]) * np.tile(tile.pixels.shape[1::-1], 2)
    return datasets.Tile(name, tile.pixels, xyxy_px.astype(np.float32), tile.labels[:, 0].astype(np.int64), name)
