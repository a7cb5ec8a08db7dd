"""A person's points: a table of pixels or of positions, a DotDotGoose file, or a GIS layer."""

from contextlib import suppress

from pydantic import BaseModel, FiniteFloat

from skycount_core.points import ALIASES, points_by_file
from skycount_core.tables import Table, TableError, column_key, parse_table
from skycount_ground.base.errors import StationError
from skycount_ground.intake.imports.labels import Labels, Picture, point, read_json, shaped

COLUMNS = ALIASES | {"lat": ("latitude",), "lon": ("longitude", "long", "lng")}
NAME_COLUMNS = "species", *ALIASES["species"]
TALLY_COLUMNS = "count", "group_size"


class _Dot(BaseModel):
    x: FiniteFloat
    y: FiniteFloat


class _DotDotGoose(BaseModel):
    classes: list[str]
    points: dict[str, dict[str, list[_Dot]]]


def read_point_file(data: bytes, name: str, layer: str | None = None) -> Labels:
    from skycount_ground.surveys.areas.layers import gis_files

    if files := gis_files(data):
        return _layer(files, name, layer)
    if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return _dots(shaped(read_json(data, name), _DotDotGoose, name, "a DotDotGoose file"))
    table = _table(data, name)
    for column in filter(table.has, TALLY_COLUMNS):
        for row, animals in enumerate(table.optional_numbers(column)):
            if animals not in (None, 1):
                raise table.error(row, f"{column} is {animals:g}, but each point must be one animal")
    return _pixels(table) if all(map(table.has, ("file", "x", "y"))) else _positions(table)


def _table(data: bytes, name: str) -> Table:
    try:
        return parse_table(data, name, ["file", "x", "y"], COLUMNS)
    except TableError:
        with suppress(TableError):
            return parse_table(data, name, ["lat", "lon"], COLUMNS)
        raise


def _texts(table: Table, column: str) -> list[str]:
    return table.texts(column) if table.has(column) else [""] * len(table)


def _pixels(table: Table) -> Labels:
    classes = _texts(table, "class")
    pictures = [
        Picture(file, [point(*one, classes[row]) for one, row in points.items()])
        for file, points in points_by_file(table).items()
    ]
    return Labels(sorted({label.name for picture in pictures for label in picture.labels}), pictures)


def _positions(table: Table) -> Labels:
    names, classes = _texts(table, "species"), _texts(table, "class")
    points = [point(*row) for row in zip(table.numbers("lon"), table.numbers("lat"), names, classes, strict=True)]
    for row, one in enumerate(points):
        if abs(one.x1) > 180 or abs(one.y1) > 90:
            raise table.error(row, f"{one.y1:g}, {one.x1:g} is no latitude and longitude in degrees")
    return Labels(sorted(set(names)), positions=points)


def _dots(document: _DotDotGoose) -> Labels:
    """DotDotGoose also lists a picture that was only opened, so one without points may not have been searched."""
    pictures = [
        Picture(file, [point(dot.x, dot.y, name) for name, dots in classes.items() for dot in dots])
        for file, classes in document.points.items()
    ]
    names = dict.fromkeys([*document.classes, *(name for classes in document.points.values() for name in classes)])
    opened = [picture.file for picture in pictures if not picture.labels]
    return Labels(list(names), [picture for picture in pictures if picture.labels], unsearched=opened)


def _layer(files: dict[str, bytes], name: str, wanted: str | None) -> Labels:
    import shapely

    from skycount_ground.surveys.areas.layers import open_layers, to_lon_lat

    with open_layers(files) as layers:
        layers = [one for one in layers if "Point" in one.geometry_type or one.geometry_type == "Unknown"]
        chosen = [one for one in layers if wanted is None or one.name.casefold() == wanted.casefold()]
        if len(chosen) != 1:
            choices = f"name its layer, one of {', '.join(one.name for one in layers)}"
            raise StationError(f"{name}: {choices if layers else 'it has no layer of points'}")
        features = chosen[0].read()
    if (shapely.get_dimensions(features.geometries) > 0).any():
        raise StationError(f"{name}: the layer holds lines or polygons; each animal must be a point")
    columns = {column_key(column): values for column, values in features.columns.items()}
    if any(animals not in (None, 1, "1") for column in TALLY_COLUMNS for animals in columns.get(column, ())):
        raise StationError(f"{name}: some of its points stand for groups, but each must be one animal")
    places, feature = shapely.get_coordinates(features.geometries, return_index=True)

    def texts(column: str) -> list[str]:
        written = columns.pop(column, None)
        return ["" if written is None or written[one] is None else str(written[one]) for one in feature.tolist()]

    names, classes = texts(next((column for column in NAME_COLUMNS if column in columns), "")), texts("class")
    lon_lat = to_lon_lat(features.crs)(places).tolist()
    points = [point(lon, lat, *said) for (lon, lat), *said in zip(lon_lat, names, classes, strict=True)]
    return Labels(sorted(set(names)), positions=points)
