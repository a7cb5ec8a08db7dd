"""The outlines and lines of an area file, unchecked, as (lon, lat)."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skycount_ground.surveys.areas.shapes import AreaError

STRATUM_KEYS = ("stratum", "strata", "name")

Path = list[Any]


@dataclass
class Drawing:
    name_field: str | None = None  # the one that names the strata, if the user chose it
    polygons: list[tuple[str, list[Path]]] = field(default_factory=list)  # a name, then the outer ring and the holes
    lines: list[tuple[str, Path]] = field(default_factory=list)
    fields: dict[str, None] = field(default_factory=dict)  # those met, in order

    def name_in(self, properties: Mapping[str, Any]) -> str:
        self.fields |= dict.fromkeys(properties)
        named = {_folded(key): value for key, value in properties.items() if value not in (None, "")}
        keys = (_folded(self.name_field),) if self.name_field else STRATUM_KEYS
        return next((str(named[key]) for key in keys if key in named), "")

    def check_name_field(self) -> None:
        if self.name_field:
            choose(self.name_field, self.fields, "field")

    def add_geojson(self, node: Mapping[str, Any], name: str = "") -> None:
        kind = node["type"].strip().lower()
        if kind == "feature":
            if node["geometry"]:
                self.add_geojson(node["geometry"], self.name_in(node.get("properties") or {}))
        elif kind in ("featurecollection", "geometrycollection"):
            for child in node["features" if kind == "featurecollection" else "geometries"]:
                self.add_geojson(child, name)
        elif kind in ("polygon", "multipolygon"):
            polygons = node["coordinates"] if kind == "multipolygon" else [node["coordinates"]]
            self.polygons += [(name, list(rings)) for rings in polygons if rings]
        elif kind in ("linestring", "multilinestring"):
            paths = node["coordinates"] if kind == "multilinestring" else [node["coordinates"]]
            self.lines += [(name, path) for path in paths]
        elif kind not in ("point", "multipoint"):
            raise AreaError(f"{node['type'][:40]!r} is not a GeoJSON type")

    def reproject(self, to_lon_lat: Callable[[np.ndarray], np.ndarray]) -> None:
        def moved(path: Path) -> Path:
            return to_lon_lat(points_of(path)).tolist()

        self.polygons = [(name, list(map(moved, rings))) for name, rings in self.polygons]
        self.lines = [(name, moved(line)) for name, line in self.lines]


def points_of(path: Path) -> np.ndarray:
    try:
        points = np.array([(float(point[0]), float(point[1])) for point in path if not isinstance(point, str)])
    except (IndexError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise AreaError(
            f"a position is not a longitude and a latitude in decimal degrees ({str(error)[:80]})"
        ) from None
    if not np.isfinite(points).all():
        raise AreaError("a position is not a finite number")
    return points.reshape(-1, 2)


def choose(wanted: str, names: Iterable[str], what: str) -> str:
    """The name that the user means, in whatever letter case."""
    names = list(names)
    if found := next((name for name in [*{wanted} & {*names}, *names] if _folded(name) == _folded(wanted)), None):
        return found
    raise AreaError(f"the file has no {what} named {wanted!r}; it has {listed(names) or 'none'}")


def listed(names: list[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:30]) + ", ..." * (len(names) > 30)


def _folded(name: str) -> str:
    return name.strip().casefold()
