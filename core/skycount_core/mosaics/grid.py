"""A mosaic's georeference, and the overlapping pieces that it is searched in."""

import math
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, Resampling
from rasterio.io import DatasetReader
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

from skycount_core.frames import Rect
from skycount_core.geometry import Floats, LocalPlane, transform_points
from skycount_core.mosaics.files import MosaicError, NoGeoreferenceError

PIECE_PX = 4096
# Neighbours share a strip wider than an animal, so that each animal is whole in one piece at least.
OVERLAP_M, OVERLAP_PX = 5.0, (224, 1024)
MAX_SHEAR = 0.05
M_PER_PX = (0.0005, 10.0)
WGS84 = CRS.from_epsg(4326)

Span = tuple[int, int]


class Grid:
    """The pixels that pieces are cut from: the file's own, or a redrawing of one that is mirrored or sheared."""

    def __init__(self, file: DatasetReader, crs: CRS | None, transform: Affine) -> None:
        if not crs or not (crs.is_geographic or crs.is_projected) or transform.is_identity:
            raise NoGeoreferenceError("it does not say where on Earth it lies, or in which projection")
        code = crs.to_authority(confidence_threshold=100)
        self.crs_text = ":".join(code) if code else crs.to_wkt()
        self.file_size_px = file.width, file.height
        self._file_crs, self._file_transform = crs, transform
        self._crs, self._transform, self.size_px = crs, transform, self.file_size_px
        self.dataset: AbstractContextManager[DatasetReader] = nullcontext(file)
        (lat, lon), axes_m = self._local_axes((0, 0, *self.size_px))
        (across, down), m2_per_px = axes_m.T, -float(np.linalg.det(axes_m))
        self.m_per_px = math.sqrt(abs(m2_per_px))
        if not M_PER_PX[0] <= self.m_per_px <= M_PER_PX[1]:
            raise MosaicError(f"its georeference gives pixels of {self.m_per_px:.2g} m; is its projection right?")
        if m2_per_px < 0 or abs(across @ down) > MAX_SHEAR * m2_per_px:
            self._redraw(file, CRS.from_dict(proj="aeqd", lat_0=lat, lon_0=lon, datum="WGS84"))
            axes_m = self._local_axes((0, 0, *self.size_px))[1]
        self.squaring = np.linalg.norm(axes_m, axis=0) / self.m_per_px  # from its pixels to square ones

    def _redraw(self, file: DatasetReader, crs: CRS) -> None:
        corners = transform_points(
            _matrix(self._transform), np.multiply([(0, 0), (1, 0), (1, 1), (0, 1)], self.size_px)
        )
        east, north = _reproject(corners, self._crs, crs).T
        self._crs = crs
        self._transform = Affine(self.m_per_px, 0, east.min(), 0, -self.m_per_px, north.max())
        self.size_px = math.ceil(np.ptp(east) / self.m_per_px), math.ceil(np.ptp(north) / self.m_per_px)
        self.dataset = WarpedVRT(
            file,
            src_crs=self._file_crs,
            src_transform=self._file_transform,
            crs=crs,
            transform=self._transform,
            width=self.size_px[0],
            height=self.size_px[1],
            resampling=Resampling.nearest if ColorInterp.palette in file.colorinterp else Resampling.cubic,
            add_alpha=ColorInterp.alpha not in file.colorinterp and file.nodata is None,
        )

    def pieces(self) -> list[Rect]:
        """Row by row, and all of one size, since runtimes spend long on each shape that is new to them."""
        return _rects(*self._columns_and_rows())

    def cores(self) -> list[Rect]:
        """Each piece without its half of the overlaps."""
        return _rects(*map(_without_overlaps, self._columns_and_rows()))

    def _columns_and_rows(self) -> list[list[Span]]:
        overlap_px = np.clip(OVERLAP_M / self.m_per_px, *OVERLAP_PX)
        return [
            _spans(side, round(PIECE_PX / squaring), round(overlap_px / squaring))
            for side, squaring in zip(self.size_px, self.squaring, strict=True)
        ]

    def frame_size_px(self, rect: Rect) -> tuple[int, int]:
        width, height = (np.subtract(rect[2:], rect[:2]) * self.squaring).round().clip(1).astype(int).tolist()
        return width, height

    def place(self, rect: Rect) -> tuple[tuple[float, float], tuple[int, int], tuple[float, ...]]:
        """The middle of a piece, the size of its frame, and that frame's `Ortho.axes_m`."""
        middle, axes_m = self._local_axes(rect)
        size_px = self.frame_size_px(rect)
        return middle, size_px, tuple((axes_m * np.subtract(rect[2:], rect[:2]) / size_px).ravel().tolist())

    def to_file_px(self, points_px: ArrayLike) -> Floats:
        """The same points, unless the file was redrawn."""
        points = _reproject(transform_points(_matrix(self._transform), points_px), self._crs, self._file_crs)
        return transform_points(_matrix(~self._file_transform), points)

    def from_file_px(self, points_px: ArrayLike) -> Floats:
        points = _reproject(transform_points(_matrix(self._file_transform), points_px), self._file_crs, self._crs)
        return transform_points(_matrix(~self._transform), points)

    def _local_axes(self, rect: Rect) -> tuple[tuple[float, float], Floats]:
        """The latitude and longitude of a rectangle's middle, and the matrix from pixels to true metres there."""
        middle, half = np.add(rect[:2], rect[2:]) / 2, np.subtract(rect[2:], rect[:2]) / 2
        points_px = middle + half * [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)]
        lat_lon = _reproject(transform_points(_matrix(self._transform), points_px), self._crs, WGS84)[:, ::-1]
        if not (np.abs(lat_lon) <= (90, 540)).all():
            raise MosaicError("its georeference lies off the Earth; is its projection right?")
        lat, lon = float(lat_lon[0, 0]), float((lat_lon[0, 1] + 180) % 360 - 180)
        metres = LocalPlane(lat, lon).to_metres(lat_lon)
        return (lat, lon), (metres[1:3] - metres[3:]).T / (2 * half)


def _spans(length_px: int, most_px: int, overlap_px: int) -> list[Span]:
    count = max(1, math.ceil((length_px - overlap_px) / (most_px - overlap_px)))
    side_px = math.ceil((length_px + (count - 1) * overlap_px) / count)
    return [(start, start + side_px) for start in np.linspace(0, length_px - side_px, count).astype(int).tolist()]


def _without_overlaps(spans: list[Span]) -> list[Span]:
    seams = [(end + start) // 2 for (_, end), (start, _) in pairwise(spans)]
    return list(pairwise([0, *seams, spans[-1][1]]))


def _rects(columns: list[Span], rows: list[Span]) -> list[Rect]:
    return [(x1, y1, x2, y2) for y1, y2 in rows for x1, x2 in columns]


def _matrix(transform: Affine) -> Floats:
    return np.reshape(tuple(transform), (3, 3))


def _reproject(points: Floats, source: CRS, target: CRS) -> Floats:
    if source == target or not points.size:
        return points
    try:
        return np.column_stack(warp.transform(source, target, *points.reshape(-1, 2).T)).reshape(points.shape)
    except CPLE_BaseError:
        raise MosaicError("its georeference lies off the Earth; is its projection right?") from None
