"""The screener on ground unlike any that it was trained on."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure, scratch, skycount
from benchmarks.real_data import real_data
from benchmarks.scorers import images, in_windows, window_mask
from skycount_training.datasets import read_split


def screened(split: str, *options: str) -> tuple[float, list[float]]:
    """The share of the animals whose centre lies in a window, and the share of each empty tile that does."""
    with scratch() as work:
        skycount("screen", real_data(f"tiles/images/{split}"), "--scale", 1, "--out", work / "windows.json", *options)
        windows = images(work / "windows.json")
    kept, empty = [], []
    for tile in read_split(real_data("tiles"), split)[1]:
        mask = window_mask(windows[tile.name])
        kept.extend(in_windows(mask, tile.xyxy_px.reshape(-1, 2, 2).mean(1)))
        empty += [] if len(tile.species) else [mask.mean()]
    return float(np.mean(kept)), empty


def measure(seed: int) -> Iterator[Figure]:
    for name, options, targets in (("all", (), (0.9, 0.15)), ("confident", ("--confident",), (None, None))):
        (new, _), (test, empty) = (screened(split, *options) for split in ("newsite", "test"))
        yield Figure(f"{name}: the new site's seals in windows", new, at_least=targets[0])
        yield Figure(f"{name}: the test tiles' animals in windows", test)
        yield Figure(f"{name}: the empty test tiles' area in windows", float(np.mean(empty)), at_most=targets[1])
