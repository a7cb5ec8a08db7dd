"""Elevations from a GeoTIFF (OGC 19-008r4), which turn heights above take-off into heights above the ground."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skycount_core.frames import Frame
from skycount_core.geometry import Floats, transform_points
from skycount_ground.base.errors import StationError, TooLargeError

MAX_TERRAIN_CELLS = 64_000_000
ELEVATIONS_M = (-500.0, 9000.0)  # anything else marks a cell without data
FEET, FOOT_M = re.compile("ft|foot|feet", re.IGNORECASE), 0.3048  # GDAL leaves a band's unit as free text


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
    import pyproj  # both are slow to import, and most surveys have no terrain
    import rasterio

    try:
        with warnings.catch_warnings(), rasterio.Env(GTIFF_REPORT_COMPD_CS=True), rasterio.MemoryFile(content) as file:
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with file.open(driver="GTiff") as raster:
                if raster.width * raster.height > MAX_TERRAIN_CELLS:
                    limit = f"{MAX_TERRAIN_CELLS:,} cells"
                    raise TooLargeError(f"a terrain may have at most {limit}; crop it or make it coarser")
                if raster.count > 1 or raster.colorinterp[0].name == "palette":
                    raise StationError("the terrain is a coloured picture; it must be one band of elevations")
                if not raster.crs or raster.transform.is_identity or raster.transform.is_degenerate:
                    raise StationError("the terrain is a TIFF that does not say where it lies; export it as a GeoTIFF")
                crs, to_corner = pyproj.CRS(raster.crs.to_wkt()), np.reshape(~raster.transform, (3, 3))
                cells = raster.read(1, out_dtype="float32", masked=True).filled(np.nan)
                cells = cells * raster.scales[0] + raster.offsets[0]
                band_unit_m = FOOT_M if FEET.search(raster.units[0] or "") else 1.0
        from_lon_lat = pyproj.Transformer.from_crs(4326, crs.to_2d(), always_xy=True)
    except pyproj.exceptions.ProjError:
        raise StationError("the terrain's coordinate system is not known; reproject it to WGS84 or UTM") from None
    except (rasterio.errors.RasterioError, ValueError, TypeError):
        raise StationError("the terrain is not a GeoTIFF of elevations, or is cut short") from None
    cells_m = cells * next(
        (axis.unit_conversion_factor for axis in crs.axis_info if axis.direction == "up"), band_unit_m
    )
    cells_m[(cells_m < ELEVATIONS_M[0]) | (cells_m > ELEVATIONS_M[1])] = np.nan
    return Terrain(cells_m, from_lon_lat.transform, np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ to_corner)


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
