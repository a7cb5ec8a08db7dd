"""From a raster's bands, whatever their number, order and depth, to 8-bit colour and a mask."""

import math
from contextlib import suppress
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from skycount_core.deep_pixels import find_levels, to_8_bits
from skycount_core.mosaics.coverage import Mask
from skycount_core.mosaics.files import MosaicError
from skycount_core.pictures import Pixels

SAMPLES_ACROSS, SAMPLE_PX = 16, 64
COLLAR_CORNERS = 2


class Bands:
    def __init__(self, dataset: DatasetReader, levels: list[float]) -> None:
        """`levels` holds black and white, or is filled in when they are first needed."""
        self._dataset, self._levels = dataset, levels
        if any("complex" in dtype for dtype in dataset.dtypes):
            raise MosaicError("its bands hold complex numbers, not colours")
        kinds = dict(zip(dataset.indexes, dataset.colorinterp, strict=True))
        self._alpha = [band for band, kind in kinds.items() if kind == ColorInterp.alpha][:1]
        others = [band for band in kinds if band not in self._alpha]
        named = {kinds[band].name: band for band in others}
        named |= {(dataset.descriptions[band - 1] or "").strip().lower(): band for band in others}
        if {"red", "green", "blue"} <= named.keys():
            self._colours = [named["blue"], named["green"], named["red"]]
        else:
            self._colours = others[2::-1] if len(others) >= 3 else others[:1]
        self._palette = self._read_palette() if "palette" in named else None
        self._has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        self._no_data = dataset.nodata
        if self._no_data is None and not (self._alpha or self._has_mask or "palette" in named):
            self._no_data = self._collar()
        self.count = len(self._colours)

    @property
    def is_grey(self) -> bool:
        return self.count == 1 and self._palette is None

    def read(self, window: Window, shape: tuple[int, int]) -> tuple[NDArray, Mask | None, Mask | None]:
        """The planes; where the file says that it has data; and where the planes hold the no-data value."""
        planes = self._dataset.read(self._colours + self._alpha, window=window, out_shape=shape)
        planes, valid, blank = planes[: self.count], planes[-1] if self._alpha else None, None
        if valid is None and self._has_mask:
            valid = self._dataset.read_masks(1, window=window, out_shape=shape)
        if valid is not None:
            valid = _as_mask(valid > 0)
        if planes.dtype.kind == "f":  # such values are never the ground's
            missing = ~np.isfinite(planes).all(0) | (planes == self._no_data).all(0) * (self._no_data != 0)
            valid = _as_mask(~missing) if valid is None else valid & _as_mask(~missing)
        if self._no_data is not None and not math.isnan(self._no_data):
            blank = _as_mask((planes == planes.dtype.type(self._no_data)).all(0))
        return planes, valid, blank

    def as_8_bits(self, planes: NDArray) -> list[NDArray[np.uint8]]:
        """Blue, green and red. Every piece gets the same levels, so an animal looks the same in all."""
        if self._palette is not None:
            return [channel.take(planes[0], mode="clip") for channel in self._palette]
        if planes.dtype != np.uint8:
            black, white = self._levels[:] = self._levels or find_levels(self._sample(planes))
            return [to_8_bits(plane, (black, white)) for plane in planes] * (3 // len(planes))
        return list(planes) * (3 // len(planes))

    def _read_palette(self) -> Pixels:
        colours = self._dataset.colormap(self._colours[0])
        return np.array([colours[index][2::-1] for index in range(len(colours))], np.uint8).T

    def _collar(self) -> float:
        """Software that writes no mask leaves black round the mosaic, or white, which shows in its corners."""
        dtype, white_corners = np.dtype(self._dataset.dtypes[0]), 0
        white = np.iinfo(dtype).max if dtype.kind == "u" else math.nan
        for column, row in product((0, self._dataset.width - 1), (0, self._dataset.height - 1)):
            with suppress(RasterioError):
                white_corners += (self._dataset.read(self._colours, window=Window(column, row, 1, 1)) == white).all()
        return white if white_corners >= COLLAR_CORNERS else 0

    def _sample(self, fallback: NDArray) -> NDArray:
        """Patches of data from all over the mosaic, as one picture."""
        height, width = (min(SAMPLE_PX, side) for side in self._dataset.shape)
        rows = np.linspace(0, self._dataset.height - height, SAMPLES_ACROSS).astype(int)
        columns = np.linspace(0, self._dataset.width - width, SAMPLES_ACROSS).astype(int)
        patches = []
        for row, column in product(rows.tolist(), columns.tolist()):
            with suppress(RasterioError):
                planes, valid, blank = self.read(Window(column, row, width, height), (height, width))
                if (valid is None or valid.all()) and (blank is None or not blank.any()):
                    patches.append(planes)
        planes = np.concatenate(patches or [fallback], 1)
        return planes[0] if len(planes) == 1 else np.moveaxis(planes, 0, -1)


def _as_mask(flags: NDArray[np.bool_]) -> Mask:
    return np.asarray(cv2.multiply(flags.view(np.uint8), (255,)), np.uint8)
