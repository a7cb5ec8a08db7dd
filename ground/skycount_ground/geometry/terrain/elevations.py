"""Elevations from a GeoTIFF (OGC 19-008r4), which turn heights above take-off into heights above the ground."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from skycount_core.frames import Frame
from skycount_core.geometry import Floats, transform_points
from skycount_ground.base.errors import StationError, TooLargeError

MAX_TERRAIN_CELLS = 64_000_000
ELEVATIONS_M = (-500.0, 9000.0)  # anything else marks a cell without data
Unit = Literal["metres", "feet"]
UNITS_M = {"metres": 1.0, "feet": 0.3048}
# GDAL leaves a band's unit as free text.
_BAND_UNITS_M = {
    "ft|foot|feet": UNITS_M["feet"],
    r"\bcm\b|centimet": 0.01,
    r"\bdm\b|decimet": 0.1,
    r"\bmm\b|millimet": 0.001,
    r"\bm\b|\bmet(re|er)": 1.0,
}
SAME_UNIT = 1e-3  # the US survey foot is a foot
USUAL_VOIDS = (-9999, -32767, -32768)  # often undeclared, and in a small unit they would pass for ground
MAX_FILL_VALUES = 2  # such as 9999
SAY_UNIT = "give the terrain again, saying whether it is in metres or feet (in a command, with --terrain-unit)"


@dataclass(frozen=True)
class Terrain:
    cells_m: NDArray[np.float32]  # NaN without data
    from_lon_lat: Callable[[list[float], list[float]], tuple[list[float], list[float]]]
    to_cell: NDArray[np.floating]  # from the file's coordinates to a column and a row, whole at a cell's middle
    unit_assumed: bool = False  # nothing named it, so it was taken as metres
    unit_doubt: str | None = None  # why the unit that was taken may well be wrong

    def check_unit(self) -> None:
        """Reading does not refuse such a file, since a survey that already holds one must still open."""
        if self.unit_doubt:
            raise StationError(
                f"the unit of the terrain's elevations is not clear, since {self.unit_doubt}; {SAY_UNIT}"
            )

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


def read_terrain(content: bytes, unit: Unit | None = None) -> Terrain:
    """`unit` is that of the elevations, for a file that leaves it open."""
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
                cells[np.isin(cells, USUAL_VOIDS)] = np.nan
                cells = cells * raster.scales[0] + raster.offsets[0]
                band_unit = raster.units[0] or ""
        from_lon_lat = pyproj.Transformer.from_crs(4326, crs.to_2d(), always_xy=True)
    except pyproj.exceptions.ProjError:
        raise StationError("the terrain's coordinate system is not known; reproject it to WGS84 or UTM") from None
    except (rasterio.errors.RasterioError, ValueError, TypeError):
        raise StationError("the terrain is not a GeoTIFF of elevations, or is cut short") from None
    named_m = [axis.unit_conversion_factor for axis in crs.axis_info if axis.direction == "up"]
    named_m += [metres for words, metres in _BAND_UNITS_M.items() if re.search(words, band_unit, re.IGNORECASE)][:1]
    if unit and named_m and not np.isclose(named_m, UNITS_M[unit], rtol=SAME_UNIT).any():
        raise StationError(f"the terrain says itself that its elevations are not in {unit}; leave the unit out")
    across_m = crs.axis_info[0].unit_conversion_factor if crs.is_projected else 1.0
    doubt = None if unit else _unit_doubt(named_m, across_m, cells)
    cells_m = cells * (UNITS_M[unit] if unit else named_m[0] if named_m else 1.0)
    cells_m[(cells_m < ELEVATIONS_M[0]) | (cells_m > ELEVATIONS_M[1])] = np.nan
    to_cell = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ to_corner
    return Terrain(cells_m, from_lon_lat.transform, to_cell, not (unit or named_m), doubt)


def _unit_doubt(named_m: list[float], across_m: float, cells: NDArray[np.float32]) -> str | None:
    """Maps in feet come with elevations in either unit, so they settle nothing."""
    if named_m:
        return None if np.allclose(named_m, named_m[0], rtol=SAME_UNIT) else "the file names two different ones"
    if not np.isclose(across_m, 1, rtol=SAME_UNIT):
        return "the file names none, and its map is not in metres"
    too_high = cells[(cells > ELEVATIONS_M[1]) & (cells < ELEVATIONS_M[1] / UNITS_M["feet"])]
    if len(np.unique(too_high)) > MAX_FILL_VALUES:
        return f"the file names none, and they reach {too_high.max():,.0f}"
    return None


def with_unit(content: bytes, unit: Unit) -> bytes:
    """A copy of a readable terrain that names this unit, and no other."""
    import pyproj
    import rasterio

    with rasterio.MemoryFile(content) as file, file.open(driver="GTiff") as raster, rasterio.MemoryFile() as copy:
        flat = pyproj.CRS(raster.crs.to_wkt()).to_2d().to_wkt()
        with copy.open("GTiff", *raster.shape[::-1], 1, flat, raster.transform, "float32", compress="deflate") as named:
            named.scales, named.offsets, named.units = raster.scales, raster.offsets, [unit]
            named.write(raster.read(1, out_dtype="float32", masked=True).filled(np.nan), 1)
        return bytes(copy.read())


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
