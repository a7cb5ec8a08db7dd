"""Counts, positions and searched area on orthomosaics at 1, 2 and 4 cm, and reprojected to degrees."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyproj import Transformer
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks.harness import WORK_DIR, Figure, scratch, skycount
from benchmarks.patchwork.mosaic import in_degrees, write_mosaic
from benchmarks.real_data import real_data
from skycount_core.geometry import LocalPlane
from skycount_training.datasets import read_split

SAME_ANIMAL_M = 1.0


def mosaic(seed: int, cm_per_px: float = 2, side_m: float = 100) -> Path:
    """A folder with mosaic.tif, halves.geojson and truth.json. It is made of test tiles, so never tune on it."""
    folder = WORK_DIR / "mosaics" / f"{side_m:g}m-{cm_per_px:g}cm-{seed}"
    if not (folder / "truth.json").exists():
        write_mosaic(*read_split(real_data("tiles"), "test"), folder, seed, side_m, cm_per_px)
    return folder


def measure(seed: int) -> Iterator[Figure]:
    for cm_per_px in (1, 2, 4):
        folder = mosaic(seed, cm_per_px)
        yield from _figures(f"{cm_per_px} cm", folder / "mosaic.tif")
        yield from _figures(f"{cm_per_px} cm, in degrees", in_degrees(folder))


def _figures(name: str, path: Path) -> Iterator[Figure]:
    truth = json.loads(path.with_name("truth.json").read_text())
    with scratch() as work:
        result = skycount(
            "count", path, "--area", path.with_name("halves.geojson"), "--data-dir", work, "--json"
        ).json()
        skycount("export", "--out", work / "survey.gpkg", "--data-dir", work)
        meta, _, points, _ = pyogrio.raw.read(work / "survey.gpkg", "animals")
        counts, searched_km2 = pyogrio.raw.read(work / "survey.gpkg", "strata", columns=["count", "searched_km2"])[3]
    total = sum(result["counts"].values())
    counted = {"total": total} | {half: sum(own.values()) for half, own in result["strata"].items()}
    for part, true in ({"total": len(truth["animals"])} | truth["halves"]).items():
        note = f"{counted[part]} for {true}"
        yield Figure(f"{name}: error, {part}", abs(counted[part] - true), at_most=max(5, true / 10), note=note)
    yield Figure(f"{name}: the polygons' counts less the survey's", abs(counts.sum() - total), at_most=0)
    yield Figure(
        f"{name}: error in searched area", abs(1e8 * searched_km2.sum() / truth["area_m2"] - 100), "%", at_most=1
    )

    plane = LocalPlane.around(true_lat_lon := [animal["lat_lon"] for animal in truth["animals"]])
    to_lon_lat = Transformer.from_crs(meta["crs"], "EPSG:4326", always_xy=True).transform
    lat_lon = np.column_stack(to_lon_lat(*shapely.get_coordinates(shapely.from_wkb(points)).T))[:, ::-1]
    errors_m = position_errors_m(plane.to_metres(lat_lon), plane.to_metres(true_lat_lon))
    note = f"median {np.median(errors_m):.2f} m, most {errors_m.max():.2f} m; {len(lat_lon) - len(errors_m)} false"
    yield Figure(
        f"{name}: error in position, 95th percentile", np.quantile(errors_m, 0.95), "m", at_most=0.3, note=note
    )


def position_errors_m(found_m: np.ndarray, true_m: np.ndarray) -> np.ndarray:
    """Matched one to one, so that a false animal beside a real one is not taken for a misplaced one."""
    apart_m = cdist(found_m, true_m).clip(max=SAME_ANIMAL_M)
    errors_m = apart_m[linear_sum_assignment(apart_m)]
    return errors_m[errors_m < SAME_ANIMAL_M]
