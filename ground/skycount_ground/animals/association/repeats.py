"""Animals are associated visit by visit. Those that a later visit finds on searched ground are its repeat count."""

from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from skycount_core.scale import MAX_FACTOR
from skycount_ground.animals.association.judging import AssociatedAnimals
from skycount_ground.geometry.effort.visits import (
    find_visits,
    new_ground,
    scouting_m_per_px,
    with_mosaics_apart,
    with_scouting_last,
)
from skycount_ground.geometry.mosaics import ground_with_data
from skycount_ground.geometry.placement.placement import Placement
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.plane import Flags, Indices, Points, as_xy, mapped
from skycount_ground.geometry.tags import Tags

DATUMS_APART_M = 1e7


def visit_by_visit(tags: Tags, placement: Placement) -> Placement:
    """With a datum for each visit, since nothing is associated across datums."""
    visit = _visits(tags, placement, _footprints(tags, placement))
    return replace(placement, datum=placement.datum + visit * (placement.datum.max() + 1))


def find_repeats(
    tags: Tags, placement: Placement, sightings: Sightings, animals: AssociatedAnimals
) -> tuple[Indices, Flags]:
    """Each frame's visit, and whether each animal is of a repeat count.

    An animal across the edge of the searched ground may have its middle on either side. It is new unless it is the
    nearest to one that was counted before.
    """
    footprints = _footprints(tags, placement)
    visit, repeat = _visits(tags, placement, footprints), np.zeros(len(animals.score), bool)
    if not visit.any():
        return visit, repeat
    first = np.full(len(repeat), visit.max())  # an operator may have merged the animals of two visits
    np.minimum.at(first, animals.of_sighting, visit[sightings.frame])
    frame, box_px = sightings.frame[animals.best_sighting], sightings.xyxy_px[animals.best_sighting].reshape(-1, 2, 2)
    ends_m = _on_one_plane(placement, frame, box_px)
    middle_m, length_m = as_xy(ends_m.mean(1)), np.abs(ends_m[:, 1] - ends_m[:, 0])
    for number, added in new_ground(footprints, visit).items():
        own, before = np.flatnonzero(first == number), np.flatnonzero((first < number) & animals.counted & ~repeat)
        if not number or not len(own):
            continue
        shapely.prepare(added)
        repeat[own] = ~shapely.dwithin(added, shapely.points(middle_m[own]), length_m[own] / 2)
        if len(own := own[animals.counted[own]]):
            apart_m, nearest = KDTree(middle_m[own]).query(middle_m[before])
            repeat[own[nearest[apart_m < length_m[own[nearest]] / 2]]] = True
    return visit, repeat


def find_scouting(
    tags: Tags, placement: Placement, sightings: Sightings, animals: AssociatedAnimals, training_cm_per_px: float
) -> tuple[Flags, Flags]:
    """The frames that are too coarse both for the survey and for its model, and the animals that only they show."""
    m_per_px = _m_per_px(tags, placement)
    scouting = m_per_px > max(scouting_m_per_px(m_per_px), MAX_FACTOR * training_cm_per_px / 100)
    return scouting, np.bincount(animals.of_sighting, ~scouting[sightings.frame], len(animals.score)) == 0


def _visits(tags: Tags, placement: Placement, footprints: np.ndarray) -> Indices:
    visit = with_mosaics_apart(find_visits(footprints, tags.time_s), footprints, tags.mosaics.of_frame)
    return with_scouting_last(visit, footprints, _m_per_px(tags, placement))


def _m_per_px(tags: Tags, placement: Placement) -> np.ndarray:
    whole = shapely.polygons(as_xy(mapped(placement.to_ground[:, None], tags.corners_px)))
    return np.where(placement.placed, np.sqrt(shapely.area(whole) / tags.size_px.prod(1)), np.nan)


def _footprints(tags: Tags, placement: Placement) -> np.ndarray:
    footprints = shapely.polygons(as_xy(_on_one_plane(placement, np.arange(len(tags)), tags.corners_px)))
    for frame, outline_px in tags.mosaics.outlines_px.items():
        if placement.placed[frame]:
            footprints[frame] = ground_with_data(placement.to_ground[frame], outline_px)
    return footprints


def _on_one_plane(placement: Placement, frame: Indices, points_px: np.ndarray) -> Points:
    return mapped(placement.to_ground[frame, None], points_px) + DATUMS_APART_M * placement.datum[frame, None]
