"""The report's map, as SVG paths. It carries no coordinates: its origin is its own corner."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from skycount_ground.animals.maps.density import round_up
from skycount_ground.geometry.effort.service import Ground
from skycount_ground.geometry.effort.summary import gaps_of

WIDTH, MAX_HEIGHT, MIN_HEIGHT, MARGIN = 720, 440, 120, 28
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#222222")  # apart for colour-blind readers too


@dataclass(frozen=True)
class Map:
    width: int
    height: int
    strata: list[tuple[str, str, list[float]]]  # the name, the path, and where its number goes
    searched: str
    gaps: str
    unflown: str
    animals: list[tuple[str, str, str]]  # the species, its colour, and a path of dots
    scale: tuple[float, str]  # a bar's length, and what it stands for


def draw_map(ground: Ground, animals_m: dict[str, np.ndarray]) -> Map | None:
    effort = ground.effort
    whole = shapely.GeometryCollection(list(effort.strata.values()))
    if not whole.area:
        return None
    west, south, east, north = whole.bounds
    per_m = min((WIDTH - 2 * MARGIN) / (east - west), (MAX_HEIGHT - 2 * MARGIN) / (north - south))
    height = max(round((north - south) * per_m) + 2 * MARGIN, MIN_HEIGHT)

    def on_page(points_m: np.ndarray) -> np.ndarray:
        return (points_m - [(west + east) / 2, (south + north) / 2]) * [per_m, -per_m] + [WIDTH / 2, height / 2]

    def path(*geometries: BaseGeometry) -> str:
        parts = shapely.get_parts(shapely.simplify(np.array(geometries, object), 0.2 / per_m))
        lines = [*shapely.get_rings(parts), *parts[shapely.get_dimensions(parts) == 1]]
        return "".join(
            "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in on_page(shapely.get_coordinates(line))) for line in lines
        )

    def dots(points_m: np.ndarray) -> str:
        spots = np.unique(on_page(points_m[np.isfinite(points_m[:, 0])]).round().astype(int), axis=0)
        return "".join(f"M{x},{y}h0" for x, y in spots.tolist())

    bar_m = round_up(WIDTH / 12 / per_m)
    return Map(
        width=WIDTH,
        height=height,
        strata=[
            (name, path(outline), on_page(np.array(outline.point_on_surface().coords[0])).round(1).tolist())
            for name, outline in effort.strata.items()
            if outline.area
        ],
        searched=path(*(transect.ground for transect in effort.transects)),
        gaps=path(*gaps_of(ground)),
        unflown=path(*effort.unflown),
        animals=[(name, COLOURS[n % len(COLOURS)], dots(points)) for n, (name, points) in enumerate(animals_m.items())],
        scale=(round(bar_m * per_m, 1), f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m"),
    )
