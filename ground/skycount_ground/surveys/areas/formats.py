"""From each format of area file to a drawing."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import shapely
from defusedxml import DefusedXmlException, ElementTree
from shapely.geometry import mapping

from skycount_ground.surveys.areas.drawing import STRATUM_KEYS, Drawing, Path, choose, listed
from skycount_ground.surveys.areas.layers import Layer, gis_files, open_layers, to_lon_lat
from skycount_ground.surveys.areas.shapes import AreaError

MAX_FILE_BYTES = 8 << 20
MAX_POINTS = 200_000
PLAN_KEY = "skycount"  # in a plan that `skycount plan` wrote, the strata and lines as GeoJSON
OWN_STRATA_LAYER = "strata"  # of the GeoPackage export
_CRS_NAME = re.compile(r"(EPSG|ESRI|OGC)(?:[:/][\d.]*)?[:/](\w+)$", re.IGNORECASE)


def read_drawing(data: bytes, layer: str | None = None, name_field: str | None = None) -> Drawing:
    drawing = Drawing(name_field)
    if files := gis_files(data):
        with open_layers(files) as layers:
            _add_layer(drawing, _chosen_layer(layers, layer))
    elif layer:
        raise AreaError("only a GeoPackage or zipped shapefiles have layers to choose from")
    elif len(data) > MAX_FILE_BYTES:
        raise AreaError(f"an area file may be at most {MAX_FILE_BYTES >> 20} MiB; simplify its outline")
    elif not data.strip():
        raise AreaError("the file is empty")
    elif data.startswith(b"PK"):
        _add_kml(drawing, _kml_in_kmz(data))
    elif b"<" in data.lstrip()[:4]:
        _add_kml(drawing, data)
    else:
        _add_json(drawing, data)
    drawing.check_name_field()
    return drawing


def _chosen_layer(layers: list[Layer], wanted: str | None) -> Layer:
    by_name = {layer.name: layer for layer in layers}
    if len(by_name) < len(layers):
        raise AreaError("the archive holds two layers of one name; give the one that you mean by itself")
    if wanted:
        return by_name[choose(wanted, by_name, "layer")]
    likely = [one for one in layers if re.search("Polygon|Surface|Unknown|Collection", one.geometry_type)] or layers
    if len(likely) > 1 and OWN_STRATA_LAYER not in by_name:
        raise AreaError(f"the file has several layers; choose one of {listed([layer.name for layer in likely])}")
    return likely[0] if len(likely) == 1 else by_name[OWN_STRATA_LAYER]


def _add_layer(drawing: Drawing, layer: Layer) -> None:
    """Without a field of a usual name, a sole field of text names the strata."""
    features = layer.read()
    if shapely.get_num_coordinates(features.geometries).sum() > MAX_POINTS:
        raise AreaError(f"an area may have at most {MAX_POINTS:,} points; simplify its outline")
    texts = [name for name, column in features.columns.items() if any(isinstance(value, str) for value in column)]
    if len(texts) == 1 and not {name.casefold() for name in features.columns} & {*STRATUM_KEYS}:
        drawing.name_field = drawing.name_field or texts[0]
    for row, geometry in enumerate(features.geometries):
        name = drawing.name_in({field: column[row] for field, column in features.columns.items()})
        if geometry:
            drawing.add_geojson(mapping(geometry), name)
    drawing.reproject(to_lon_lat(features.crs))


def _add_json(drawing: Drawing, data: bytes | str) -> None:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        if data.lstrip()[:1] in (b"{", "{") and not isinstance(error, RecursionError):
            cause = f"damaged at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "not UTF-8 text"
            raise AreaError(f"the GeoJSON is {cause}; save it again from the program that made it") from None
        raise AreaError("not GeoJSON, KML, KMZ, a GeoPackage, a shapefile or a QGroundControl plan") from None
    try:
        if document.get("fileType") == "Plan" and PLAN_KEY not in document:
            return _add_plan(drawing, document)
        drawing.add_geojson(document.get(PLAN_KEY, document))
        # GeoJSON lost its `crs` with RFC 7946, but GIS programs still write one.
        if code := _CRS_NAME.search(str((document.get("crs") or {}).get("properties", {}).get("name"))[:200]):
            drawing.reproject(to_lon_lat(f"{code[1].upper()}:{code[2]}"))
    except (AttributeError, KeyError, IndexError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a value is of the wrong type"
        raise AreaError(f"JSON, but not GeoJSON or a QGroundControl plan: {cause}") from None


def _add_plan(drawing: Drawing, plan: dict[str, Any]) -> None:
    """Its survey patterns, or else the fences that keep the aircraft in."""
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


def _kml_in_kmz(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".kml") and "__MACOSX" not in name]
            if not names:
                raise AreaError("the archive holds no .kml, .shp or .gpkg file")
            with archive.open(min(names, key=lambda name: name.count("/"))) as file:
                kml = file.read(MAX_FILE_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise AreaError("the KMZ is damaged or cut short") from None
    if len(kml) > MAX_FILE_BYTES:
        raise AreaError(f"the KML in a KMZ may be at most {MAX_FILE_BYTES >> 20} MiB; simplify its outline")
    return kml


def _add_kml(drawing: Drawing, data: bytes) -> None:
    try:
        root = ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, DefusedXmlException, LookupError, ValueError) as error:
        where = f" at line {error.position[0]}" if isinstance(error, ElementTree.ParseError) else ""
        raise AreaError(f"the KML cannot be read{where}; save it again from the program that made it") from None
    if own := root.findtext(f"{{*}}Document/{{*}}ExtendedData/{{*}}Data[@name='{PLAN_KEY}']/{{*}}value"):
        _add_json(drawing, own)
        return
    for placemark in root.iterfind(".//{*}Placemark"):
        if placemark.find(".//{*}Placemark") is not None:
            raise AreaError("the KML has a Placemark inside another")
        properties = {
            item.get("name", ""): "".join(item.itertext()).strip()
            for tag in ("Data", "SimpleData")
            for item in placemark.iterfind(f".//{{*}}{tag}")
        }
        name = drawing.name_in({"name": placemark.findtext("{*}name"), **properties})
        for polygon in placemark.iterfind(".//{*}Polygon"):
            rings = [*_paths(polygon, "{*}outerBoundaryIs/*"), *_paths(polygon, "{*}innerBoundaryIs/*")]
            drawing.polygons.append((name, rings or [[]]))
        drawing.lines += [(name, path) for path in _paths(placemark, ".//{*}LineString")]


def _paths(element: Element, parent: str) -> Iterator[Path]:
    for coordinates in element.iterfind(f"{parent}/{{*}}coordinates"):
        text = re.sub(r" ?, ?", ",", " ".join((coordinates.text or "").split()))
        points = [point.split(",") for point in text.split()]
        if wrong := next((point for point in points if len(point) > 3), None):
            raise AreaError(f"{','.join(wrong)[:60]!r} is not longitude,latitude; KML needs decimal points")
        yield points
