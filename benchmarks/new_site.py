"""The screener on ground unlike any that it was trained on."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED, Figure, scratch, skycount

TILES = SHARED / "data/tiles"


def window_masks(split: str, *options: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each tile: which pixels lie in a window, and its animals' centres as shares of its sides."""
    with scratch() as work:
        skycount("screen", TILES / "images" / split, "--scale", 1, "--out", work / "windows.json", *options)
        images = json.loads((work / "windows.json").read_text())["images"]
    for image in images:
        size_px = image["width"], image["height"]
        mask = np.zeros(size_px[::-1], bool)
        for window in image["detections"]:
            x, y, width, height = (np.array(window["bbox"]) * (size_px * 2)).round().astype(int)
            mask[y : y + height, x : x + width] = True
        labels = (TILES / "labels" / split / Path(image["file"]).with_suffix(".txt")).read_text()
        yield mask, np.array(labels.split(), float).reshape(-1, 5)[:, 1:3]


def recall(tiles: list[tuple[np.ndarray, np.ndarray]]) -> float:
    cells = [(mask, (centres[:, ::-1] * mask.shape).astype(int).clip(0, len(mask) - 1)) for mask, centres in tiles]
    return float(np.concatenate([mask[tuple(centres.T)] for mask, centres in cells]).mean())


def measure(seed: int) -> Iterator[Figure]:
    for name, options, targets in (("all", (), (0.9, 0.15)), ("confident", ("--confident",), (None, None))):
        new, test = (list(window_masks(split, *options)) for split in ("newsite", "test"))
        empty_area = float(np.mean([mask.mean() for mask, centres in test if not len(centres)]))
        yield Figure(f"{name}: the new site's seals in windows", recall(new), at_least=targets[0])
        yield Figure(f"{name}: the test tiles' animals in windows", recall(test))
        yield Figure(f"{name}: the empty test tiles' area in windows", empty_area, at_most=targets[1])
