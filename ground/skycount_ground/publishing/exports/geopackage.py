"""A GeoPackage with a layer for each kind of feature, in the mosaic's own projection if the survey has one."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape
from sqlalchemy import select

from skycount_ground.base.store.tables import FrameRow
from skycount_ground.estimates.population.results import StratumFigures
from skycount_ground.geometry.effort.summary import effort_geojson
from skycount_ground.publishing.source import Source
from skycount_ground.surveys.areas.formats import OWN_STRATA_LAYER
from skycount_ground.surveys.areas.shapes import cut_at_antimeridian, ground_feature

MEDIA_TYPE = "application/geopackage+sqlite3"
WGS84 = "EPSG:4326"
UTC_FLAG = 100  # in GDAL, for which 0 is an unknown zone
NO_STRATUM = "(no place)"
LAYER_OF_KIND = {"searched": "searched", "gap": "gaps", "planned": "planned", "unflown": "unflown"}
LAYERS = {"animals", OWN_STRATA_LAYER, *LAYER_OF_KIND.values()}
GEOMETRY_TYPES = defaultdict(lambda: "MultiPolygon", animals="Point", planned="LineString", unflown="LineString")
ANIMAL_COLUMNS = ("animal_id", "species", "status")  # of a layer with no animal in it

Row = dict[str, Any]  # with a `geometry` in degrees, or None


def write_geopackage(source: Source, path: Path) -> None:
    animals = [{**vars(animal), "geometry": None} for animal in source.animals()]
    points = shapely.points(np.array([(row["lon"], row["lat"]) for row in animals], float).reshape(-1, 2))
    for row, point in zip(animals, points, strict=True):
        row["geometry"] = None if row["lat"] is None else point
    layers = defaultdict(list, {"animals": animals, OWN_STRATA_LAYER: list(_strata(source, animals))})
    for row in [] if source.blurred else _ground(source):
        layers[LAYER_OF_KIND[row.pop("kind")]].append(row)
    about = {"SURVEY": source.survey.name, "PROVISIONAL": source.estimate.provisional, "BLURRED": source.blurred}
    crs = _projection(source)
    with TemporaryDirectory() as folder:
        whole = Path(folder, "survey.gpkg")  # GDAL goes by the suffix, and would add to a file that exists
        for name, rows in layers.items():
            _write_layer(whole, name, rows, crs, {key: str(value) for key, value in about.items()})
        shutil.copyfile(whole, path)


def _projection(source: Source) -> str:
    """A projection of the mosaic's own may be centred on the site, and give it away."""
    pieces = select(FrameRow.ortho).where(FrameRow.survey_id == source.survey.id, FrameRow.ortho.is_not(None))
    first = source.session.scalar(pieces.order_by(FrameRow.name).limit(1))
    return first["crs"] or WGS84 if first and not source.blurred else WGS84


def _strata(source: Source, animals: list[Row]) -> Iterator[Row]:
    """Their counts add up to the survey's: animals that lie in none have a row without a shape."""
    estimate, ground = source.estimate, source.inventory.ground
    totals = Counter(row["stratum"] for row in animals)
    counts = Counter((row["stratum"], row["species"]) for row in animals)
    species = sorted({str(one.species) for one in source.listed} | {name for _, name in counts})

    def counted(stratum: str | None) -> Row:
        by_species = {f"{name}_count": counts[stratum, name] for name in species}
        return {"stratum": stratum or NO_STRATUM, "count": totals[stratum], **by_species}

    for number, (name, outline) in enumerate(ground.effort.strata.items()):
        effort = estimate.effort.strata[number]
        row = counted(name) | _figures("", estimate.total.strata[number])
        for one in source.listed:
            row |= _figures(f"{one.species}_", one.strata[number])
        drawn = ground.area.strata.get(name) if ground.area else _shape(ground_feature(outline, ground.frames.plane))
        row |= {"area_km2": effort.area_km2, "searched_km2": effort.searched_km2, "provisional": estimate.provisional}
        yield row | {"geometry": None if source.blurred or drawn is None else cut_at_antimeridian(drawn)}
    if totals[None]:
        yield counted(None) | {"provisional": estimate.provisional, "geometry": None}


def _figures(prefix: str, figures: StratumFigures) -> Row:
    population = figures.population
    values = {"estimate": population.estimate, "se": population.se, "low": population.low, "high": population.high}
    values["density_per_km2"] = figures.density_per_km2
    return {prefix + name: np.nan if value is None else float(value) for name, value in values.items()}


def _ground(source: Source) -> Iterator[Row]:
    ground = source.inventory.ground
    lines = [one for one in ground.area.to_geojson()["features"] if "line" in one["properties"]] if ground.area else []
    for feature in [*effort_geojson(ground)["features"], *lines]:
        yield {"kind": "planned", **feature["properties"], "geometry": _shape(feature)}


def _shape(feature: dict[str, Any]) -> shapely.Geometry | None:
    return feature["geometry"] and shape(feature["geometry"])


def _write_layer(path: Path, name: str, rows: list[Row], crs: str, about: dict[str, str]) -> None:
    import pyogrio
    import pyproj

    to_crs = pyproj.Transformer.from_crs(WGS84, crs, always_xy=True).transform
    geometries = np.array([row["geometry"] for row in rows], object)
    geometries = shapely.transform(geometries, lambda points: np.column_stack(to_crs(*points.T.tolist())))
    names = [column for column in (rows[0] if rows else ANIMAL_COLUMNS) if column != "geometry"]
    columns = [_column(name, [row.get(name) for row in rows]) for name in names]
    zoned = np.array([bool(row.get("time") and row["time"].tzinfo) for row in rows])
    pyogrio.raw.write(
        path,
        shapely.to_wkb(geometries),
        [values for values, _ in columns],
        names,
        field_mask=[missing for _, missing in columns],
        layer=name,
        driver="GPKG",
        geometry_type=GEOMETRY_TYPES[name],
        promote_to_multi=GEOMETRY_TYPES[name].startswith("Multi"),
        crs=crs,
        gdal_tz_offsets={"time": UTC_FLAG * zoned} if "time" in names else None,
        layer_metadata=about,
        dataset_options={"VERSION": "1.2"},  # which older QGIS and ArcGIS open without a warning
    )


def _column(name: str, values: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which are missing."""
    missing = np.array([value is None for value in values], bool)
    if name == "time":
        return np.array([value and value.replace(tzinfo=None) for value in values], "datetime64[ms]"), missing
    kind = next((type(value) for value in values if value is not None), str)
    if kind not in (bool, int, float):
        return np.array([None if value is None else str(value) for value in values], object), missing
    return np.array([value or kind() for value in values]), missing
