"""A disc of patchwork as an orthomosaic: a tiled GeoTIFF with an alpha band, written a cell at a time."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import rasterio
import rasterio.shutil
import shapely
from pyproj import Transformer
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from benchmarks.patchwork.ground import CELL_M, M_PER_PX, Patchwork
from skycount_training.datasets import Tile

CRS, CORNER_M = "EPSG:32630", np.array([510_000.0, 6_200_000.0])  # the north-west one, in UTM zone 30 N
STORAGE = {"tiled": True, "compress": "deflate", "zlevel": 1, "predictor": 2, "bigtiff": "if_safer"}


def write_mosaic(
    species: Sequence[str],
    tiles: Sequence[Tile],
    folder: Path,
    seed: int,
    side_m: float,
    cm_per_px: float,
    occupied_share: float = 0.2,
) -> None:
    """Writes mosaic.tif, halves.geojson with the areas West and East, and last truth.json."""
    rng, radius = np.random.default_rng(seed), round(side_m / 2 / CELL_M)  # in cells
    from_middle = np.arange(-radius, radius) + 0.5
    disc = np.hypot(from_middle[:, None], from_middle) < radius
    ground = Patchwork(tiles, disc & (rng.random(disc.shape) < occupied_share), rng, repeat=True)
    folder.mkdir(parents=True, exist_ok=True)
    _write_raster(ground, disc, folder / "mosaic.tif", round(100 * CELL_M / cm_per_px))

    radius_m, centres_m = radius * CELL_M, ground.centres_px * M_PER_PX
    halves = {"West": shapely.box(0, 0, radius_m, 2 * radius_m)}
    halves["East"] = shapely.box(radius_m, 0, 2 * radius_m, 2 * radius_m)
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": shapely.transform(half, _lon_lat).__geo_interface__,
        }
        for name, half in halves.items()
    ]
    (folder / "halves.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    lengths_m = M_PER_PX * (ground.xyxy_px[:, 2:] - ground.xyxy_px[:, :2]).max(1)
    sides = np.where(centres_m[:, 0] < radius_m, "West", "East").tolist()
    animals = [
        {"species": species[kind], "lat_lon": [lat, lon], "length_m": length_m, "half": half}
        for kind, (lon, lat), length_m, half in zip(ground.species, _lon_lat(centres_m), lengths_m, sides, strict=True)
    ]
    truth = {
        "counts": Counter(animal["species"] for animal in animals),
        "halves": Counter(animal["half"] for animal in animals),
        "area_m2": disc.sum() * CELL_M**2,
        "animals": animals,
    }
    (folder / "truth.json").write_text(json.dumps(truth))


def in_degrees(folder: Path) -> Path:
    """The folder's mosaic as a GIS reprojects it: blurred a little, with pixels that are oblong on the ground."""
    if not (warped := folder / "degrees.tif").exists():
        with rasterio.open(folder / "mosaic.tif") as file:
            view = WarpedVRT(file, crs="EPSG:4326", resampling=Resampling.bilinear)
            rasterio.shutil.copy(view, partial := warped.with_suffix(".part"), "GTiff", **STORAGE)
        partial.rename(warped)
    return warped


def _lon_lat(east_south_m: np.ndarray) -> np.ndarray:
    to_degrees = Transformer.from_crs(CRS, "EPSG:4326", always_xy=True)
    return np.column_stack(to_degrees.transform(*(CORNER_M + east_south_m * [1, -1]).T))


def _write_raster(ground: Patchwork, disc: np.ndarray, path: Path, cell_px: int) -> None:
    side_px, (west_m, north_m) = len(disc) * cell_px, CORNER_M
    transform = rasterio.Affine(CELL_M / cell_px, 0, west_m, 0, -CELL_M / cell_px, north_m)
    bands = {"count": 4, "dtype": "uint8", "photometric": "rgb", "alpha": "yes"}
    with rasterio.open(path, "w", "GTiff", side_px, side_px, crs=CRS, transform=transform, **bands, **STORAGE) as file:
        for row, column in np.argwhere(disc).tolist():
            pixels = cv2.resize(ground.cell(row, column), (cell_px, cell_px), interpolation=cv2.INTER_CUBIC)
            planes = np.moveaxis(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGBA), 2, 0)
            file.write(planes, window=Window(column * cell_px, row * cell_px, cell_px, cell_px))
