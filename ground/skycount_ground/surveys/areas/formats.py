"""The outlines and lines in a GeoJSON, KML, KMZ or QGroundControl file, unchecked, as (lon, lat)."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from skycount_ground.surveys.areas.shapes import AreaError

MAX_FILE_BYTES = 8 << 20
PLAN_KEY = "skycount"  # in a plan that `skycount plan` wrote, the strata and lines as GeoJSON
STRATUM_KEYS = ("stratum", "strata", "name")

Path = list[Any]


@dataclass
class Drawing:
    polygons: list[tuple[str, list[Path]]] = field(default_factory=list)  # a name, then the outer ring and the holes
    lines: list[tuple[str, Path]] = field(default_factory=list)


def read_drawing(data: bytes) -> Drawing:
    if len(data) > MAX_FILE_BYTES:
        raise AreaError(f"an area file may be at most {MAX_FILE_BYTES >> 20} MiB; simplify its outline")
    if not data.strip():
        raise AreaError("the file is empty")
    if data.startswith(b"PK"):
        return _from_kml(_kml_in_kmz(data))
    if b"<" in data.lstrip()[:4]:
        return _from_kml(data)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise AreaError(f"not GeoJSON, KML, KMZ or a QGroundControl plan ({error})") from None
    try:
        if document.get("fileType") == "Plan" and PLAN_KEY not in document:
            return _from_plan(document)
        drawing = Drawing()
        _add_geojson(drawing, document.get(PLAN_KEY, document), "")
    except (AttributeError, KeyError, IndexError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a value is of the wrong type"
        raise AreaError(f"JSON, but not GeoJSON or a QGroundControl plan: {cause}") from None
    return drawing


def _add_geojson(drawing: Drawing, node: dict[str, Any], name: str) -> None:
    kind = node["type"].strip().lower()
    if kind == "feature":
        if node["geometry"]:
            _add_geojson(drawing, node["geometry"], _stratum_name(node.get("properties") or {}))
    elif kind in ("featurecollection", "geometrycollection"):
        for child in node["features" if kind == "featurecollection" else "geometries"]:
            _add_geojson(drawing, child, name)
    elif kind in ("polygon", "multipolygon"):
        polygons = node["coordinates"] if kind == "multipolygon" else [node["coordinates"]]
        drawing.polygons += [(name, list(rings)) for rings in polygons if rings]
    elif kind in ("linestring", "multilinestring"):
        paths = node["coordinates"] if kind == "multilinestring" else [node["coordinates"]]
        drawing.lines += [(name, path) for path in paths]
    elif kind not in ("point", "multipoint"):
        raise AreaError(f"{node['type'][:40]!r} is not a GeoJSON type")


def _stratum_name(properties: dict[str, Any]) -> str:
    named = {key.strip().lower(): value for key, value in properties.items() if value not in (None, "")}
    return next((str(named[key]) for key in STRATUM_KEYS if key in named), "")


def _from_plan(plan: dict[str, Any]) -> Drawing:
    """Its survey patterns, or else the fences that keep the aircraft in."""
    drawing = Drawing()
    for item in plan["mission"]["items"]:
        if item.get("complexItemType") == "survey":
            drawing.polygons.append(("", [[point[1::-1] for point in item["polygon"]]]))
            pattern = item.get("TransectStyleComplexItem", {})
            points = [point[1::-1] for point in pattern.get("VisualTransectPoints", [])]
            # With a turnaround, a line has a point before its entry and one after its exit.
            first, step = (1, 4) if pattern.get("TurnAroundDistance") else (0, 2)
            if not pattern.get("HoverAndCapture") and len(points) % step == 0:
                drawing.lines += [("", points[start : start + 2]) for start in range(first, len(points), step)]
    if not drawing.polygons:
        fences = [fence["polygon"] for fence in plan.get("geoFence", {}).get("polygons", []) if fence["inclusion"]]
        drawing.polygons = [("", [[point[1::-1] for point in fence]]) for fence in fences]
    return drawing


def _kml_in_kmz(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".kml") and "__MACOSX" not in name]
            if not names:
                raise AreaError("the archive holds no .kml file; save a shapefile as GeoJSON or KML")
            with archive.open(min(names, key=lambda name: name.count("/"))) as file:
                kml = file.read(MAX_FILE_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise AreaError(f"the KMZ is damaged or cut short ({error})") from None
    if len(kml) > MAX_FILE_BYTES:
        raise AreaError(f"the KML in a KMZ may be at most {MAX_FILE_BYTES >> 20} MiB; simplify its outline")
    return kml


def _from_kml(data: bytes) -> Drawing:
    try:
        root = ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise AreaError(f"the KML cannot be read ({error})") from None
    drawing = Drawing()
    for placemark in root.iterfind(".//{*}Placemark"):
        if placemark.find(".//{*}Placemark") is not None:
            raise AreaError("the KML has a Placemark inside another")
        properties = {
            item.get("name", ""): "".join(item.itertext()).strip()
            for tag in ("Data", "SimpleData")
            for item in placemark.iterfind(f".//{{*}}{tag}")
        }
        name = _stratum_name({"name": placemark.findtext("{*}name"), **properties})
        for polygon in placemark.iterfind(".//{*}Polygon"):
            rings = [*_paths(polygon, "{*}outerBoundaryIs/*"), *_paths(polygon, "{*}innerBoundaryIs/*")]
            drawing.polygons.append((name, rings or [[]]))
        drawing.lines += [(name, path) for path in _paths(placemark, ".//{*}LineString")]
    return drawing


def _paths(element: Element, parent: str) -> Iterator[Path]:
    for coordinates in element.iterfind(f"{parent}/{{*}}coordinates"):
        text = re.sub(r" ?, ?", ",", " ".join((coordinates.text or "").split()))
        points = [point.split(",") for point in text.split()]
        if wrong := next((point for point in points if len(point) > 3), None):
            raise AreaError(f"{','.join(wrong)[:60]!r} is not longitude,latitude; KML needs decimal points")
        yield points
