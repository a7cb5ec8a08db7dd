"""Elevations from a GeoTIFF (OGC 19-008r4), which turn heights above take-off into heights above the ground."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skycount_core.frames import Frame
from skycount_core.geometry import Floats, transform_points
from skycount_ground.base.errors import StationError, TooLargeError

MAX_TERRAIN_CELLS = 64_000_000
ELEVATIONS_M = (-500.0, 9000.0)  # anything else marks a cell without data

_PIXEL_SCALE, _TIE_POINT, _TRANSFORMATION, _GEO_KEYS, _NO_DATA = 33550, 33922, 34264, 34735, 42113
_RASTER_TYPE, _GEOGRAPHIC_CRS, _PROJECTED_CRS, _VERTICAL_CRS, _VERTICAL_UNITS = 1025, 2048, 3072, 4096, 4099
_PIXEL_IS_POINT, _USER_DEFINED = 2, 32767
_METRES_PER_UNIT = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}


@dataclass(frozen=True)
class Terrain:
    cells_m: NDArray[np.float32]  # NaN without data
    from_lon_lat: Callable[[list[float], list[float]], tuple[list[float], list[float]]]
    to_cell: NDArray[np.floating]  # from the file's coordinates to a column and a row, whole at a cell's middle

    def elevation_m(self, lat_lon: Floats) -> Floats:
        """Interpolated. NaN outside the file, and where it has no data."""
        projected = np.column_stack(self.from_lon_lat(lat_lon[:, 1].tolist(), lat_lon[:, 0].tolist()))
        cell = transform_points(self.to_cell, np.where(np.isfinite(projected), projected, np.nan))
        last = np.array(self.cells_m.shape[::-1]) - 1
        covered = ((cell >= -0.5) & (cell <= last + 0.5)).all(1)
        cell = np.nan_to_num(cell).clip(0, last)
        (left, top), (right, bottom), (across, down) = (
            np.floor(cell).astype(int).T,
            np.ceil(cell).astype(int).T,
            cell.T % 1,
        )
        upper, lower = (
            self.cells_m[row, left] * (1 - across) + self.cells_m[row, right] * across for row in (top, bottom)
        )
        return np.where(covered, upper * (1 - down) + lower * down, np.nan)


def read_terrain(content: bytes) -> Terrain:
    import pyproj  # slow to import, and most surveys have no terrain

    try:
        header = Image.open(io.BytesIO(content), formats=["TIFF"])
    except (OSError, ValueError, Image.DecompressionBombError):
        raise StationError("the terrain is not a GeoTIFF of 16- or 32-bit elevations, or is cut short") from None
    if header.width * header.height > MAX_TERRAIN_CELLS:
        raise TooLargeError(f"a terrain may have at most {MAX_TERRAIN_CELLS:,} cells; crop it or make it coarser")
    if len(header.getbands()) > 1 or header.mode in ("1", "P"):
        raise StationError("the terrain is a coloured picture; it must be one band of elevations")
    tags = dict(header.getexif())
    try:
        keys = {key: value for key, place, _, value in np.reshape(tags[_GEO_KEYS], (-1, 4))[1:].tolist() if not place}
        to_cell = np.linalg.inv(_cell_to_coordinates(tags, keys.get(_RASTER_TYPE) == _PIXEL_IS_POINT))
        no_data = float(tags.get(_NO_DATA, "nan"))
    except (KeyError, TypeError, ValueError):
        raise StationError("the terrain is a TIFF that does not say where it lies; export it as a GeoTIFF") from None
    try:
        crs = pyproj.CRS.from_epsg(keys.get(_PROJECTED_CRS) or keys.get(_GEOGRAPHIC_CRS, _USER_DEFINED))
        from_lon_lat, metres_per_unit = pyproj.Transformer.from_crs(4326, crs, always_xy=True), _metres_per_unit(keys)
    except pyproj.exceptions.ProjError:
        raise StationError("the terrain's coordinate system has no EPSG code; reproject it to WGS84 or UTM") from None
    cells = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if cells is None or cells.ndim != 2:
        raise StationError("the terrain is cut short, or compressed with something other than LZW or Deflate")
    cells_m = cells.astype(np.float32) * np.float32(metres_per_unit)
    cells_m[(cells == no_data) | (cells_m < ELEVATIONS_M[0]) | (cells_m > ELEVATIONS_M[1])] = np.nan
    return Terrain(cells_m, from_lon_lat.transform, to_cell)


def _metres_per_unit(keys: Mapping[int, int]) -> float:
    import pyproj

    if keys.get(_VERTICAL_UNITS) in _METRES_PER_UNIT:
        return _METRES_PER_UNIT[keys[_VERTICAL_UNITS]]
    if keys.get(_VERTICAL_CRS, _USER_DEFINED) not in range(5600, _USER_DEFINED):
        return 1.0
    return pyproj.CRS.from_epsg(keys[_VERTICAL_CRS]).axis_info[-1].unit_conversion_factor


def _cell_to_coordinates(tags: Mapping[int, tuple[float, ...]], pixel_is_point: bool) -> Floats:
    if _TRANSFORMATION in tags:
        raster_to_coordinates = np.reshape(tags[_TRANSFORMATION], (4, 4))[np.ix_([0, 1, 3], [0, 1, 3])]
    else:
        (width, height), (column, row, _, x, y) = tags[_PIXEL_SCALE][:2], tags[_TIE_POINT][:5]
        raster_to_coordinates = np.array([[width, 0, x - column * width], [0, -height, y + row * height], [0, 0, 1]])
    middle = 0.0 if pixel_is_point else 0.5
    return raster_to_coordinates @ np.array([[1, 0, middle], [0, 1, middle], [0, 0, 1]])


def above_ground(
    terrain: Terrain, frames: Sequence[Frame], flights: Sequence[str], take_offs: Mapping[str, tuple[float, float]]
) -> list[Frame]:
    """The frames, in the order flown, with their heights corrected wherever the terrain has both elevations.

    A flight that is not in `take_offs` is taken to have left from under its first frame with a position.
    """
    starts = dict(take_offs)
    for frame, flight in zip(frames, flights, strict=True):
        if frame.pose.lat is not None and frame.pose.lon is not None:
            starts.setdefault(flight, (frame.pose.lat, frame.pose.lon))
    under = np.array([(frame.pose.lat, frame.pose.lon) for frame in frames], float).reshape(-1, 2)
    start = np.array([starts.get(flight, (None, None)) for flight in flights], float).reshape(-1, 2)
    drops_m = (terrain.elevation_m(start) - terrain.elevation_m(under)).tolist()
    return [
        frame
        if frame.pose.height_m is None or frame.pose.above_ground or np.isnan(drop_m)
        else replace(frame, pose=replace(frame.pose, height_m=frame.pose.height_m + drop_m, above_ground=True))
        for frame, drop_m in zip(frames, drops_m, strict=True)
    ]
