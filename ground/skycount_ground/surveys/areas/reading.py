"""From a file to a checked area."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from skycount_core.geometry import LocalPlane
from skycount_ground.surveys.areas.drawing import points_of
from skycount_ground.surveys.areas.formats import MAX_POINTS, read_drawing
from skycount_ground.surveys.areas.layers import read_gis_file
from skycount_ground.surveys.areas.shapes import Area, AreaError, PlannedLine, polygons_of, unwrapped

MAX_STRATA = 200
MAX_LINES = 5000
MAX_SPAN_KM = 600  # within this, areas on one plane are true to about 1 in 1,000
MAX_LATITUDE_DEG = 89.0
KM_PER_DEG = 111.3
MIN_AREA_M2 = 1.0
SLIVER_SHARE = 0.005  # neighbours drawn by hand overlap a little
UNNAMED = "Area"
SWAPPED = "latitudes and longitudes are swapped; GeoJSON and KML give longitude first"


def read_area_file(path: Path, layer: str | None = None, name_field: str | None = None) -> Area:
    try:
        return read_area(read_gis_file(path), layer, name_field)
    except AreaError as error:
        raise AreaError(f"{path}: {error}") from None


def read_area(data: bytes, layer: str | None = None, name_field: str | None = None) -> Area:
    """Polygons with one name are one stratum. Lines beside them are planned transects; a line alone is an outline."""
    drawing = read_drawing(data, layer, name_field)
    polygons = [(_tidy(name), [points_of(ring) for ring in rings]) for name, rings in drawing.polygons]
    lines = [(_tidy(name), points_of(line)) for name, line in drawing.lines]
    if not polygons:
        polygons, lines = [(UNNAMED, [line]) for _, line in lines if len(np.unique(line, axis=0)) > 2], []
    if not polygons:
        raise AreaError("the file holds no polygon; draw the outline of the area to survey")
    if len(lines) > MAX_LINES:
        raise AreaError(f"an area may have at most {MAX_LINES:,} lines")
    near_lon = _check_extent(
        np.concatenate([ring for _, rings in polygons for ring in rings] + [line for _, line in lines])
    )
    parts, spellings = defaultdict(list), dict[str, str]()
    for name, rings in polygons:
        outline = _polygon(name, [unwrapped(ring, near_lon) for ring in rings])
        parts[spellings.setdefault(name.casefold(), name)].append(outline)
    if len(parts) > MAX_STRATA:
        raise AreaError(f"an area may have at most {MAX_STRATA} strata; give polygons of one stratum the same name")
    strata = _disjoint({name: shapely.union_all(outlines) for name, outlines in parts.items()})
    paths = [(name, shapely.LineString(unwrapped(line, near_lon))) for name, line in lines if len(line) > 1]
    area = Area(strata, [PlannedLine(path, spellings.get(name.casefold())) for name, path in paths if path.length])
    for name, outline in area.strata_m().items():
        if outline.area < MIN_AREA_M2:
            raise AreaError(f"{name!r} has no area")
    return area


def check_near(area: Area, flown: LocalPlane) -> None:
    """Refuse an area that lies far from where the survey was flown, and say if its coordinates look swapped."""

    def near(lat: float, lon: float) -> bool:
        return _span_km(unwrapped(np.array([[lon, lat], [flown.lon, flown.lat]]), flown.lon)) <= MAX_SPAN_KM

    if near(area.plane.lat, area.plane.lon):
        return
    if near(area.plane.lon, area.plane.lat):
        raise AreaError(f"the area's {SWAPPED}")
    raise AreaError(f"the area lies more than {MAX_SPAN_KM} km from the survey's frames; is it another site's?")


def _tidy(name: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", name))
    return " ".join(printable.split())[:200] or UNNAMED


def _check_extent(lon_lat: np.ndarray) -> float:
    """The longitude that the others are taken near."""
    if not 2 < len(lon_lat) <= MAX_POINTS:
        raise AreaError(f"an area needs from 3 to {MAX_POINTS:,} points, and this has {len(lon_lat):,}")
    widest_lon, widest_lat = np.abs(lon_lat).max(0)
    if widest_lon > 360 or widest_lat > 180:
        raise AreaError(
            "the positions are not degrees, and the file names no projection; save it as a GeoPackage or in WGS84"
        )
    if widest_lat > 90:
        raise AreaError(f"a latitude is {widest_lat:g}, so {SWAPPED}")
    if widest_lat > MAX_LATITUDE_DEG:
        raise AreaError(f"an area may reach no nearer to a pole than {MAX_LATITUDE_DEG:g} degrees of latitude")
    near_lon = float(unwrapped(lon_lat[0], 0.0)[0])
    if (span_km := _span_km(unwrapped(lon_lat, near_lon))) > MAX_SPAN_KM:
        raise AreaError(f"the area spans {span_km:,.0f} km, and the limit is {MAX_SPAN_KM}; is one point misplaced?")
    return near_lon


def _span_km(lon_lat: np.ndarray) -> float:
    across_deg, along_deg = np.ptp(lon_lat, axis=0)
    return KM_PER_DEG * float(max(across_deg * np.cos(np.radians(np.abs(lon_lat[:, 1]).min())), along_deg))


def _polygon(name: str, rings: list[np.ndarray]) -> BaseGeometry:
    if any(len(np.unique(ring, axis=0)) < 3 for ring in rings):
        raise AreaError(f"an outline of {name!r} has fewer than three corners")
    polygon = shapely.Polygon(rings[0], rings[1:])
    if polygon.is_valid:
        return polygon
    reason, lon, lat = re.split(r"[\[ ](?=[-\d])|\]", shapely.is_valid_reason(polygon))[:3]
    problem = (
        "crosses itself" if "self-intersection" in reason.lower() else f"is not a valid polygon ({reason.lower()})"
    )
    raise AreaError(f"the outline of {name!r} {problem} near latitude {float(lat):.5f}, longitude {float(lon):.5f}")


def _disjoint(strata: dict[str, BaseGeometry]) -> dict[str, BaseGeometry]:
    """A sliver that two strata share goes to the first."""
    done: dict[str, BaseGeometry] = {}
    for name, outline in strata.items():
        for other, taken in done.items():
            if (shared := (outline & taken).area) > SLIVER_SHARE * min(outline.area, taken.area):
                raise AreaError(f"the strata {other!r} and {name!r} overlap; part them, or give them one name")
            outline = polygons_of(outline - taken) if shared else outline
        done[name] = outline
    return done
