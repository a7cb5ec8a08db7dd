"""The vector layers of a GeoPackage or a shapefile, zipped or not, in any projection.

GDAL never sees the user's own file, only a copy that cannot make it read anything else.
"""

import io
import sqlite3
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import shapely

from skycount_ground.surveys.areas.shapes import AreaError

MAX_GIS_BYTES = 128 << 20  # also once unzipped
MAX_LAYERS = 200
MAX_FEATURES = 500_000
GEOPACKAGE_START, SHAPEFILE_START = b"SQLite format 3\0", b"\0\0\x27\x0a"
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")

Files = dict[str, bytes]  # by name


@dataclass(frozen=True)
class Features:
    geometries: np.ndarray  # in the layer's own projection; None where a feature has none
    columns: dict[str, list[Any]]  # None where a value is missing
    crs: str


@dataclass(frozen=True)
class Layer:
    name: str
    geometry_type: str  # such as MultiPolygon, or Unknown for a mixture
    _path: Path
    _inner_name: str

    def read(self) -> Features:
        import pyogrio

        if self._path.suffix == ".shp" and not self._path.with_suffix(".prj").exists():
            raise AreaError(f"{self.name}.shp comes without its .prj file, which says its projection")
        with _faults():
            meta, _, shapes, values = pyogrio.raw.read(
                self._path, self._inner_name, force_2d=True, max_features=MAX_FEATURES + 1, datetime_as_string=True
            )
            geometries = shapely.from_wkb(shapes, on_invalid="fix")
        if len(geometries) > MAX_FEATURES:
            raise AreaError(f"a layer may have at most {MAX_FEATURES:,} features")
        if self._path.suffix == ".shp" and len(geometries) and self._is_cut_short():
            raise AreaError(f"{self.name}.shp is cut short")
        if not meta["crs"] or "Undefined" in meta["crs"][:40]:
            raise AreaError(f"the layer {self.name!r} has no projection; assign its projection in your GIS")
        return Features(geometries, dict(zip(meta["fields"], map(_plain, values), strict=True)), meta["crs"])

    def _is_cut_short(self) -> bool:
        """GDAL gives the lost shapes as features without geometry."""
        with self._path.open("rb") as file:
            return 2 * int.from_bytes(file.read(28)[24:], "big") > self._path.stat().st_size


def _plain(column: np.ndarray) -> list[Any]:
    """Whole numbers come as floats where some are missing."""
    values = column.tolist()
    if column.dtype.kind == "f":
        return [None if value != value else int(value) if value.is_integer() else value for value in values]
    return values


def gis_files(data: bytes) -> Files:
    """The GeoPackages and shapefiles in a file. Empty if it is of another kind."""
    if len(data) > MAX_GIS_BYTES:
        raise AreaError(f"a GIS file may be at most {MAX_GIS_BYTES >> 20} MiB; save the layer by itself")
    if data.startswith(GEOPACKAGE_START):
        return {"layers.gpkg": data}
    if data.startswith(SHAPEFILE_START):
        raise AreaError("a shapefile is several files; zip the .shp together with its .shx, .dbf and .prj")
    return _unzipped(data) if data.startswith(b"PK") else {}


def read_gis_file(path: Path) -> bytes:
    """A file's bytes, up to just past the limit. A shapefile comes zipped with its other parts."""

    def limited(part: Path) -> bytes:
        with part.open("rb") as file:
            return file.read(MAX_GIS_BYTES + 1)

    if path.suffix.lower() == ".gpkg" and Path(f"{path}-wal").is_file():
        return _with_latest_edits(path)
    if path.suffix.lower() not in SHAPEFILE_PARTS or not path.is_file():
        return limited(path)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        for part in path.absolute().parent.iterdir():
            if part.stem.lower() == path.stem.lower() and part.suffix.lower() in SHAPEFILE_PARTS:
                archive.writestr(part.name, limited(part))
    return zipped.getvalue()


def _with_latest_edits(path: Path) -> bytes:
    """While QGIS has a GeoPackage open, saved edits lie in SQLite's log beside it."""
    with TemporaryDirectory() as folder, _faults():
        copy = Path(folder, "copy")
        uri = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as original, closing(sqlite3.connect(copy)) as whole:
            original.backup(whole)
        return read_gis_file(copy)


def _unzipped(data: bytes) -> Files:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith((".gpkg", *SHAPEFILE_PARTS))
                and not PurePosixPath(member.filename).name.startswith("._")
            ]
            if sum(member.file_size for member in members) > MAX_GIS_BYTES or len(members) > 5 * MAX_LAYERS:
                raise AreaError(f"an archive may hold at most {MAX_GIS_BYTES >> 20} MiB and {MAX_LAYERS} layers")
            return {member.filename: archive.open(member).read(member.file_size) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise AreaError(f"the archive is damaged or cut short ({error})") from None


@contextmanager
def open_layers(files: Files) -> Iterator[list[Layer]]:
    import pyogrio

    layers = []
    parts = {name.lower(): data for name, data in files.items()}
    with TemporaryDirectory() as folder:
        for number, (name, data) in enumerate(sorted(files.items())):
            stem, suffix = name.rsplit(".", 1)
            copy = Path(folder, f"{number}.{suffix.lower()}")
            if copy.suffix == ".gpkg":
                _write_plain_geopackage(data, copy)
            elif copy.suffix == ".shp":
                _write_shapefile(name, {part: parts.get(stem.lower() + part) for part in SHAPEFILE_PARTS}, copy)
            else:
                continue
            with _faults():
                for inner, kind in pyogrio.list_layers(copy):
                    if kind:
                        layers.append(
                            Layer(PurePosixPath(stem).name if copy.suffix == ".shp" else inner, kind, copy, inner)
                        )
        if not layers:
            raise AreaError("the file holds no layer with shapes; a shapefile needs its .shp")
        yield layers


def _write_shapefile(name: str, parts: dict[str, bytes | None], copy: Path) -> None:
    if not (parts[".shp"] or b"").startswith(SHAPEFILE_START):
        raise AreaError(f"{name} is not a shapefile")
    if parts[".shx"] is None:
        raise AreaError(f"{name} comes without its .shx file, which is its index")
    for suffix, data in parts.items():
        if data is not None:
            copy.with_suffix(suffix).write_bytes(data)


def _write_plain_geopackage(data: bytes, copy: Path) -> None:
    """Ordinary tables alone. Views, virtual tables and computed columns can call functions that open files."""
    copy.write_bytes(data)
    with _faults():
        with closing(sqlite3.connect(copy)) as database, database:
            database.execute("PRAGMA writable_schema = ON")
            database.execute("DELETE FROM sqlite_master WHERE coalesce(rootpage, 0) = 0 OR sql LIKE 'CREATE VI%'")
        with closing(sqlite3.connect(copy)) as database:
            kinds = "SELECT t.name, t.type, hidden FROM sqlite_master AS t, pragma_table_xinfo(t.name)"
            columns = database.execute(kinds).fetchall()
            if not any(table == "gpkg_contents" for table, _, _ in columns):
                raise AreaError("an SQLite database, but not a GeoPackage")
            if odd := next((table for table, kind, hidden in columns if hidden or kind != "table"), None):
                raise AreaError(f"{odd[:60]!r} has computed columns, which are not read; export the layer by itself")


def to_lon_lat(crs: str) -> Callable[[np.ndarray], np.ndarray]:
    """For points (n, 2) with east first, as GIS files hold them whatever their projection says."""
    import pyproj

    try:
        source = pyproj.CRS.from_user_input(crs)
        transformer = pyproj.Transformer.from_crs(source, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise AreaError(f"the projection {crs[:60]!r} is unknown, or is not tied to the Earth") from None

    def transform(points: np.ndarray) -> np.ndarray:
        moved = np.column_stack(transformer.transform(*points.T.tolist()))
        if not np.isfinite(moved).all():
            raise AreaError(f"a position lies outside the file's projection, {source.name}; is that the right one?")
        return moved

    return transform


@contextmanager
def _faults() -> Iterator[None]:
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GDAL's, of what was left out of the copy
            yield
    except (sqlite3.Error, DataLayerError, DataSourceError, shapely.errors.ShapelyError, ValueError):
        raise AreaError("the file is damaged or cut short") from None
