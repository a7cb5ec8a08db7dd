"""A screener's view of a picture: the chance of an animal in each cell, from a gate or from a detector."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skycount_core.candidates import MARGIN_PX
from skycount_core.detector import Detector
from skycount_core.learnt_screener import screener_of
from skycount_core.model_file import DEFAULT_SCREENER, ModelFile, read_model
from skycount_core.pictures import Pixels
from skycount_core.runtimes import open_session
from skycount_core.runtimes.session import MAX_SIDE_PX
from skycount_core.tiling import crop, padded_batch, round_up, tile_cores, with_margin

Heat = NDArray[np.float32]  # (rows, columns)

GATE_MARGIN_PX = 64
GATE_TILE_PX = MAX_SIDE_PX - 2 * GATE_MARGIN_PX
DETECTOR_CELL_PX = 16
STEADY_PICTURES = 10  # of one size in a row, after which it pays to prepare for that size


class GateHeat:
    def __init__(self, model: ModelFile, runtime: str | None) -> None:
        self.info = model.info
        self.cell_px = model.info.stride_px
        self._session = open_session(model, runtime)
        self.runtime, self.workers = self._session.runtime, self._session.workers
        self._last_size_px, self._repeats = (0, 0), 0

    def prepare(self, width_px: int, height_px: int) -> None:
        """Get ready for many pictures of this size."""
        if max(width_px, height_px) <= GATE_TILE_PX:
            self._session.prepare((1, round_up(height_px), round_up(width_px), 3))

    def __call__(self, pixels: Pixels, min_score: float) -> Heat:
        height, width = pixels.shape[:2]
        self._repeats = self._repeats + 1 if (width, height) == self._last_size_px else 0
        self._last_size_px = width, height
        if self._repeats == STEADY_PICTURES:
            self.prepare(width, height)
        heat = np.empty((round_up(height) // self.cell_px, round_up(width) // self.cell_px), np.float32)
        for core in tile_cores(width, height, GATE_TILE_PX):
            shown = with_margin(core, GATE_MARGIN_PX, width, height)
            tile_heat = self._session.run(padded_batch([crop(pixels, shown)]))["heat"][0]
            x1, y1, x2, y2, left, top = (math.ceil(edge / self.cell_px) for edge in (*core, *shown[:2]))
            heat[y1:y2, x1:x2] = tile_heat[y1 - top : y2 - top, x1 - left : x2 - left]
        return heat[: math.ceil(height / self.cell_px), : math.ceil(width / self.cell_px)]


class DetectorHeat:
    cell_px = DETECTOR_CELL_PX

    def __init__(self, model: ModelFile, runtime: str | None) -> None:
        self.info = model.info
        self._detector = Detector(model, runtime)
        self.runtime, self.workers = self._detector.runtime, self._detector.workers

    def prepare(self, width_px: int, height_px: int) -> None:
        """A detector's tiles differ in size, so there is nothing to get ready."""

    def __call__(self, pixels: Pixels, min_score: float) -> Heat:
        heat = np.zeros([math.ceil(side / self.cell_px) for side in pixels.shape[:2]], np.float32)
        [found] = self._detector.detect([pixels], min_score)
        reach_px = (found.sizes_px / 2 - MARGIN_PX).clip(0)  # a window's margin holds the rest of the animal
        cells = (np.hstack([found.centres_px - reach_px, found.centres_px + reach_px]) // self.cell_px).astype(int)
        for (x1, y1, x2, y2), score in zip(cells[::-1].tolist(), found.scores[::-1].tolist(), strict=True):
            heat[y1 : y2 + 1, x1 : x2 + 1] = score
        return heat


def open_heat(model: ModelFile | str | Path = DEFAULT_SCREENER, runtime: str | None = None) -> GateHeat | DetectorHeat:
    """A callable that takes a picture at the model's scale. Cells that score under `min_score` may be given as 0."""
    model = model if isinstance(model, ModelFile) else read_model(model)
    model = screener_of(model) or model
    return GateHeat(model, runtime) if model.info.kind == "gate" else DetectorHeat(model, runtime)
