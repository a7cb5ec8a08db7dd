"""Visits to a site can be compared only if they searched the same ground, or the difference held few animals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from skycount_ground.surveys.areas.shapes import unwrapped

MOST_ASTRAY = 0.05  # of the animals


@dataclass(frozen=True)
class Searched:
    """One visit's ground and a sample of its animals, in degrees as (lon, lat)."""

    outline: BaseGeometry
    animals: np.ndarray
    count: int  # that the sample stands for


def mismatches(visits: Sequence[Searched]) -> list[str | None]:
    """For each visit, why its count is not one of the site's usual ground: that which half the visits searched."""
    if len(visits) < 2:
        return [None] * len(visits)
    sizes = [len(one.animals) for one in visits]
    points, owner = np.concatenate([one.animals for one in visits]), np.repeat(np.arange(len(visits)), sizes)
    weight = np.array([one.count / max(len(one.animals), 1) for one in visits])[owner]
    inside = np.array([_holds(one.outline, points) for one in visits])
    usual = 2 * inside.sum(0) >= len(visits)
    reasons: list[str | None] = []
    for number, holds in enumerate(inside):
        own, others = weight * (owner == number), weight * (owner != number) * usual
        missed, beyond = others[~holds].sum() / max(others.sum(), 1), own[~usual].sum() / max(own.sum(), 1)
        if missed > MOST_ASTRAY:
            reasons.append(
                f"It did not search ground that held {missed:.0%} of the animals on the site's other visits."
            )
        elif beyond > MOST_ASTRAY:
            reasons.append(f"{beyond:.0%} of its animals were on ground that most visits to the site did not search.")
        else:
            reasons.append(None)
    return reasons


def _holds(outline: BaseGeometry, lon_lat: np.ndarray) -> np.ndarray:
    shapely.prepare(outline)
    return shapely.intersects_xy(outline, *unwrapped(lon_lat, outline.bounds[0]).T)
