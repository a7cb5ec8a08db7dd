"""Areas as shapes: in degrees as (lon, lat), the order of GeoJSON and KML, or in metres on a local plane."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from skycount_core.geometry import LocalPlane
from skycount_ground.base.errors import StationError

STEP_DEG = 0.01  # an edge that is straight in degrees is followed on the plane in steps of this
DEGREE_DIGITS = 8
M2_PER_KM2 = 1e6


class AreaError(StationError):
    pass


@dataclass(frozen=True)
class PlannedLine:
    path: BaseGeometry
    stratum: str | None = None  # None: it samples whichever strata it crosses


@dataclass(frozen=True)
class Area:
    """In degrees. Longitudes run on past 180, so that a shape across the antimeridian is in one piece."""

    strata: dict[str, BaseGeometry]
    lines: Sequence[PlannedLine] = ()

    @cached_property
    def plane(self) -> LocalPlane:
        west, south, east, north = shapely.total_bounds(list(self.strata.values()))
        return LocalPlane(float(south + north) / 2, float((west + east) / 2 + 180) % 360 - 180)

    def strata_m(self, plane: LocalPlane | None = None) -> dict[str, BaseGeometry]:
        return {name: to_metres(outline, plane or self.plane) for name, outline in self.strata.items()}

    def to_geojson(self) -> dict[str, Any]:
        strata_m = self.strata_m()
        features = [
            feature(cut_at_antimeridian(outline), stratum=name, area_km2=strata_m[name].area / M2_PER_KM2)
            for name, outline in self.strata.items()
        ]
        features += [
            feature(wrapped(line.path), line=number, stratum=line.stratum) for number, line in enumerate(self.lines, 1)
        ]
        return collection(features)

    def to_json(self) -> dict[str, Any]:
        strata = [[name, mapping(outline)] for name, outline in self.strata.items()]
        return {"strata": strata, "lines": [[line.stratum, mapping(line.path)] for line in self.lines]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Area":
        lines = [PlannedLine(shape(path), stratum) for stratum, path in stored["lines"]]
        return cls({name: shape(outline) for name, outline in stored["strata"]}, lines)


def unwrapped(lon_lat: np.ndarray, near_lon: float) -> np.ndarray:
    """With each longitude within half a turn of `near_lon`."""
    return lon_lat - np.stack([360 * np.round((lon_lat[..., 0] - near_lon) / 360), 0 * lon_lat[..., 1]], -1)


def wrapped(degrees: BaseGeometry) -> BaseGeometry:
    return shapely.transform(degrees, lambda lon_lat: unwrapped(lon_lat, 0.0))


def to_metres(degrees: BaseGeometry, plane: LocalPlane) -> BaseGeometry:
    metres = shapely.transform(shapely.segmentize(degrees, STEP_DEG), lambda lon_lat: plane.to_metres(lon_lat[:, ::-1]))
    return metres if metres.is_valid else polygons_of(shapely.make_valid(metres))


def to_degrees(metres: BaseGeometry, plane: LocalPlane) -> BaseGeometry:
    return shapely.transform(
        metres, lambda points: unwrapped(plane.to_lat_lon(points)[:, ::-1], plane.lon).round(DEGREE_DIGITS)
    )


def polygons_of(geometry: BaseGeometry) -> BaseGeometry:
    """Without the stray points and lines that cutting shapes can leave."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([part for part in parts if part.geom_type == "Polygon" and not part.is_empty])


def cut_at_antimeridian(degrees: BaseGeometry) -> BaseGeometry:
    """As RFC 7946 asks: in pieces that do not cross it, with outer rings anticlockwise."""
    west, _, east, _ = degrees.bounds
    if west < -180 or east > 180:
        whole = shapely.make_valid(degrees)
        pieces = [translate(whole, turn) & shapely.box(-180, -90, 180, 90) for turn in (0, -360, 360)]
        degrees = polygons_of(shapely.GeometryCollection(pieces))
    parts = [shapely.geometry.polygon.orient(part) for part in shapely.get_parts(polygons_of(degrees))]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def ground_feature(metres: BaseGeometry, plane: LocalPlane, **properties: Any) -> dict[str, Any]:
    return feature(None if metres.is_empty else cut_at_antimeridian(to_degrees(metres, plane)), **properties)


def feature(degrees: BaseGeometry | None, **properties: Any) -> dict[str, Any]:
    return {"type": "Feature", "geometry": None if degrees is None else mapping(degrees), "properties": properties}


def collection(features: list[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "features": features}
