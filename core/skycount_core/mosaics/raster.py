"""An open orthomosaic: its pieces, where each lies, and their pixels."""

import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np
import rasterio
import xxhash
from rasterio.crs import CRS
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from skycount_core.frames import Band, Camera, Frame, Ortho, Pose, Rect, piece_name, piece_rect
from skycount_core.mosaics.bands import Bands
from skycount_core.mosaics.coverage import Mask, large_patches
from skycount_core.mosaics.files import DAMAGED, MosaicError, fingerprint, is_vrt, remembered
from skycount_core.mosaics.grid import Grid
from skycount_core.mosaics.vrt import plain_vrt
from skycount_core.pictures import Pixels
from skycount_core.wire import MAX_CRS_CHARS

MAX_MOSAIC_PIXELS = 200_000_000_000
MAX_BLOCK_BYTES = 1 << 29
CACHE_BYTES = (128 << 20, 768 << 20)
STRIP_ROWS = 4500
MIN_BLANK_M2 = 4.0
SALVAGE_PX = 256
# Without this, GDAL would open overviews and masks that lie beside the file, in any format.
_NO_SIDECARS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}


@dataclass(frozen=True)
class Piece:
    pixels: Pixels  # where there is no data, the mean colour of the rest
    valid: Mask | None  # None if it all is
    lost: Rect | None  # bounds what could not be read, in the mosaic's pixels


class Mosaic:
    """For one thread at a time. Rectangles are in the mosaic's pixels."""

    def __init__(self, path: Path, within: Path | None = None) -> None:
        self.path = path
        with _faults(), ExitStack() as opened:
            text, self.tiffs = plain_vrt(path, within) if is_vrt(path) else (None, [path])
            self._cache_bytes = max(map(_cache_bytes, self.tiffs), default=CACHE_BYTES[0])
            source, driver = (text, "VRT") if text else (path, "GTiff")
            with rasterio.open(source, driver=driver) as placed, self._settings():  # a world file may place it
                file = opened.enter_context(rasterio.open(source, driver=driver))
                self.grid = Grid(file, placed.crs or _prj_beside(path), placed.transform)
                self.id = xxhash.xxh3_128(
                    b"".join(map(fingerprint, self.tiffs)) + repr(placed.bounds).encode()
                ).hexdigest()
                self._dataset = opened.enter_context(self.grid.dataset)
                self._bands = Bands(self._dataset, _levels_of(self.id))
            if self._dataset.width * self._dataset.height > MAX_MOSAIC_PIXELS:
                raise MosaicError(f"a mosaic may have at most {MAX_MOSAIC_PIXELS / 1e9:g} gigapixels")
            self.size_bytes = sum(tiff.stat().st_size for tiff in self.tiffs)
            self.time = _capture_time(file.tags())
            self.is_grey = self._bands.is_grey
            self.close = opened.pop_all().close

    def __enter__(self) -> "Mosaic":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _settings(self) -> rasterio.Env:
        """One thread, since with several GDAL caches the blocks that it failed to read as if they were blank."""
        return rasterio.Env(GDAL_CACHEMAX=self._cache_bytes, GDAL_NUM_THREADS=1, **_NO_SIDECARS)

    def frame(self, file_name: str, rect: Rect) -> Frame:
        """As if the piece had data all over."""
        (lat, lon), size_px, axes_m = self.grid.place(rect)
        band = Band.THERMAL if self.is_grey else Band.VISIBLE
        camera = Camera(*size_px, name="orthomosaic", band=band, ortho=Ortho(axes_m, crs=self.grid.crs_text))
        frame_id = xxhash.xxh3_128(f"{self.id} {rect}".encode()).hexdigest()
        return Frame(frame_id, piece_name(file_name, rect), self.time, Pose(lat, lon), camera)

    def rect_of(self, frame: Frame, part: Rect | None = None) -> Rect:
        """Where one of its frames lies, or a rectangle of that frame."""
        rect = piece_rect(frame.name)
        if rect is None or self.frame("", rect).id != frame.id:
            raise MosaicError(f"{self.path.name} is no longer the mosaic that was counted")
        if part is None:
            return rect
        size = np.subtract(rect[2:], rect[:2])
        near, far = (np.reshape(part, (2, 2)) * size / self.grid.frame_size_px(rect)).round().astype(int)
        near = np.minimum(near, size - 1)
        x1, y1, x2, y2 = (np.array([near, np.maximum(far, near + 1)]) + rect[:2]).ravel().tolist()
        return x1, y1, x2, y2

    def read(self, rect: Rect, factor: float = 1.0, *, from_overviews: bool = False) -> Piece:
        """In square pixels, at `factor` times the size of its frame.

        The coarsest overview that will do is quicker to read, but each program makes overviews in its own way, and may
        leave them stale. A count must depend on the mosaic's own pixels alone.
        """
        width, height = (max(1, round(side * factor)) for side in self.grid.frame_size_px(rect))
        window = Window(rect[0], rect[1], rect[2] - rect[0], rect[3] - rect[1])
        with self._settings():
            spare = 1.02 * min(window.width / width, window.height / height)
            steps = self._dataset.overviews(1) if from_overviews else []
            step = max((step for step in steps if step <= spare), default=1)
            shape, lost = (math.ceil(window.height / step), math.ceil(window.width / step)), None
            try:
                planes, valid, blank = self._bands.read(window, shape)
            except RasterioError:
                (planes, valid, blank), lost = self._salvage(rect)
            if valid is not None and not valid.any():
                return Piece(np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.uint8), lost)
            pixels = cv2.merge([_resampled(plane, width, height) for plane in self._bands.as_8_bits(planes)])

        def resized(mask: Mask) -> Mask:
            return np.asarray(cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)

        mask = np.full((height, width), 255, np.uint8) if valid is None else resized(valid)
        if blank is not None:
            mask &= ~large_patches(resized(blank), MIN_BLANK_M2 * (factor / self.grid.m_per_px) ** 2)
        if mask.all():
            return Piece(np.asarray(pixels, np.uint8), None, lost)
        return Piece(_filled(np.asarray(pixels, np.uint8), mask), mask, lost)

    def _salvage(self, rect: Rect) -> tuple[tuple[np.ndarray, Mask, Mask], Rect | None]:
        """Whatever can still be read, square by square along the usual blocks of a file."""
        left, top, right, bottom = rect
        planes = np.zeros((self._bands.count, bottom - top, right - left), self._dataset.dtypes[0])
        (valid, blank), lost = np.zeros((2, *planes.shape[1:]), np.uint8), []
        for (y1, y2), (x1, x2) in product(_cuts(top, bottom), _cuts(left, right)):
            part = np.s_[..., y1 - top : y2 - top, x1 - left : x2 - left]
            try:
                planes[part], shown, empty = self._bands.read(Window(x1, y1, x2 - x1, y2 - y1), (y2 - y1, x2 - x1))
                valid[part], blank[part] = 255 if shown is None else shown, 0 if empty is None else empty
            except RasterioError:
                lost.append((x1, y1, x2, y2))
        if not lost:
            return (planes, valid, blank), None
        lefts, tops, rights, bottoms = zip(*lost, strict=True)
        return (planes, valid, blank), (min(lefts), min(tops), max(rights), max(bottoms))


@remembered
def _cache_bytes(path: Path) -> int:
    """What reading a TIFF needs. One that may not be read is refused."""
    with rasterio.Env(**_NO_SIDECARS), rasterio.open(path, driver="GTiff") as tiff:
        if tiff.tags(ns="OVERVIEWS"):
            raise MosaicError("it keeps its overviews in another file; save it again as a GeoTIFF")
        (height, width), pixel_bytes = tiff.block_shapes[0], tiff.count * np.dtype(tiff.dtypes[0]).itemsize
        if height * width * pixel_bytes > MAX_BLOCK_BYTES:
            raise MosaicError("it is stored as one block, too large to read in parts; save it as a tiled GeoTIFF")
        row_of_pieces = STRIP_ROWS * width * pixel_bytes * (width == tiff.width)  # they all share its strips
    return int(np.clip(row_of_pieces, *CACHE_BYTES))


@lru_cache(64)
def _levels_of(mosaic_id: str) -> list[float]:
    """Empty until its bands have found them."""
    return []


def _prj_beside(path: Path) -> CRS | None:
    """The projection of a world file, as ArcGIS writes it."""
    with suppress(OSError, CRSError), path.with_suffix(".prj").open(encoding="latin-1") as file:
        return CRS.from_wkt(file.read(MAX_CRS_CHARS))
    return None


def _cuts(start: int, end: int) -> list[tuple[int, int]]:
    return list(pairwise([start, *range(start - start % SALVAGE_PX + SALVAGE_PX, end, SALVAGE_PX), end]))


def _resampled(plane: np.ndarray, width: int, height: int) -> np.ndarray:
    """Each side is halved while that fits, and a cubic does the rest.

    In degrees, one side may shrink while the other grows. Such a mosaic was interpolated once already, and the blur of
    a second, linear interpolation loses small animals.
    """
    while True:
        sides = zip(plane.shape[::-1], (width, height), strict=True)
        halved = [math.ceil(side / 2) if side >= 2 * wanted - 1 else side for side, wanted in sides]
        if tuple(halved) == plane.shape[::-1]:
            return cv2.resize(plane, (width, height), interpolation=cv2.INTER_CUBIC)
        plane = cv2.resize(plane, halved, interpolation=cv2.INTER_LINEAR)


def _filled(pixels: Pixels, valid: Mask) -> Pixels:
    """A hard edge against black would draw the screener's eye. Resizing has blurred that edge by a pixel."""
    inner = cv2.erode(valid, np.ones((3, 3), np.uint8))
    canvas = np.empty_like(pixels)
    cv2.rectangle(canvas, (0, 0), pixels.shape[1::-1], cv2.mean(pixels, inner), cv2.FILLED)
    return np.asarray(cv2.copyTo(pixels, inner, canvas), np.uint8)


def _capture_time(tags: dict[str, str]) -> datetime | None:
    """OpenDroneMap writes the mean time of the pictures. Other software writes when it saved the file, if anything."""
    try:
        written = datetime.strptime(tags["TIFFTAG_DATETIME"][:19] + "Z", "%Y:%m:%d %H:%M:%S%z")
        return written.astimezone(timezone.utc) if tags["TIFFTAG_SOFTWARE"].startswith("ODM") else None
    except (KeyError, ValueError):
        return None


@contextmanager
def _faults() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            yield
    except (RasterioError, CRSError):
        raise MosaicError(DAMAGED) from None
    except OSError as error:
        raise MosaicError(f"cannot be read: {error.strerror}") from None
