"""What the machine made of a survey, as arrays. Reviews change it only by adding sightings or by teaching."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.indices import NONE, find
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.tables import Animal, Exclusion, Rescoring, Sighting, Survey
from skycount_ground.geometry.effort.cover import Cover
from skycount_ground.geometry.effort.design import Design
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import Ground
from skycount_ground.geometry.effort.views import (
    Views,
    Windows,
    cover_of,
    find_frames,
    frames_of,
    read_windows,
    views_of,
)
from skycount_ground.surveys.service import counted_species

MIDDLE_AND_CORNERS = np.array([[0.5, 0.5], [0, 0], [1, 0], [1, 1], [0, 1]])


@dataclass(frozen=True, eq=False)
class Inventory:
    """Animals and sightings are in the order of their ids."""

    ground: Ground
    design: Design
    windows: Windows
    window_stratum: np.ndarray  # NONE off the searched ground

    sighting_ids: np.ndarray
    sighting_animal: np.ndarray
    sighting_size_px: np.ndarray

    animal_ids: np.ndarray
    best_sighting: np.ndarray
    position_m: np.ndarray
    transect: np.ndarray  # OUTSIDE off the searched ground, and for an animal of a repeat visit
    species: np.ndarray  # names
    score: np.ndarray
    threshold: np.ndarray  # infinite for a species that the survey does not ask about
    counted: np.ndarray
    views: Views
    cover: Cover

    @cached_property
    def drawable(self) -> np.ndarray:
        """Animals that the machine does not count are not drawn. They raise the chances of their windows."""
        return self.counted & (self.transect != OUTSIDE)

    def animals_of(self, sighting_ids: np.ndarray) -> np.ndarray:
        return np.append(self.sighting_animal, NONE)[find(self.sighting_ids, sighting_ids)]

    def strata_of(self, transects: np.ndarray) -> np.ndarray:
        return np.append(self.design.transect_strata, NONE)[transects]


def survey_inventory(session: Session, survey: Survey, ground: Ground) -> Inventory:
    """Each page of verdicts scores the animals again, but moves none, so only the scores are then read afresh."""
    rescored = session.scalar(select(Rescoring.revision).where(Rescoring.survey_id == survey.id))
    rescored_then, first = ground.keeps(
        "inventory", (survey.model_id, *survey.species), lambda: (rescored, _read_inventory(session, survey, ground))
    )
    if rescored == rescored_then:
        return first
    return ground.keeps("scores", (first, rescored), lambda: _with_present_scores(session, survey, first))


def _with_present_scores(session: Session, survey: Survey, inventory: Inventory) -> Inventory:
    query = select(Animal.id, Animal.score, Animal.machine_counted).where(Animal.survey_id == survey.id)
    animal_ids, score, counted = read_columns(session, query, "S", float, bool)
    if not np.array_equal(animal_ids, inventory.animal_ids):
        return _read_inventory(session, survey, inventory.ground)
    return replace(inventory, score=score, counted=counted)


def _read_inventory(session: Session, survey: Survey, ground: Ground) -> Inventory:
    frames, effort = ground.frames, ground.effort
    columns = (
        Animal.id,
        Animal.sighting_id,
        Animal.machine_species,
        Animal.score,
        Animal.machine_counted,
        Animal.excluded.is_not_distinct_from(Exclusion.REPEAT),
        Animal.lat,
        Animal.lon,
    )
    animal_ids, best_ids, species, score, counted, repeat, *lat_lon = read_columns(
        session,
        select(*columns).where(Animal.survey_id == survey.id),
        "S",
        "S",
        "U",
        float,
        bool,
        bool,
        float,
        float,
    )
    boxes = select(
        Sighting.id, Sighting.animal_id, Sighting.frame_id, Sighting.x1, Sighting.y1, Sighting.x2, Sighting.y2
    )
    linked = boxes.where(Sighting.frame_id.in_(frames_of(survey.id)), Sighting.animal_id.is_not(None))
    sighting_ids, owner_ids, frame_ids, *edges = read_columns(
        session, linked, "S", "S", "S", float, float, float, float
    )
    corners_px, owner = np.stack(edges, 1).reshape(-1, 2, 2), find(animal_ids, owner_ids)
    frame = find_frames(frames, frame_ids)
    usable = np.flatnonzero((owner != NONE) & (frame != NONE))
    given = Views(owner, frame, corners_px.mean(1), np.arange(len(owner)))

    # Until association catches up with a new verifier, an animal's best sighting may be gone.
    best = np.full(len(animal_ids), NONE)
    best[owner[usable]] = usable
    named = usable[sighting_ids[usable] == best_ids[owner[usable]]]
    best[owner[named]] = named
    position_m = frames.plane.to_metres(np.column_stack(lat_lon))
    position_m[~np.append(frames.placed, False)[np.append(frame, NONE)[best]]] = np.nan
    views = views_of(frames, ground.chosen, np.where(repeat[:, None], np.nan, position_m), given[usable])
    seen = np.bincount(views.point[views.sighting != NONE], minlength=len(animal_ids)) > 0
    transect = effort.locate(position_m)

    windows = read_windows(session, survey.id, frames)
    design = Design(
        transect_strata=np.array([one.stratum for one in effort.transects], int),
        transect_areas_m2=np.array([one.ground.area for one in effort.transects]),
        stratum_areas_m2=np.array([outline.area for outline in effort.strata.values()]),
        sampled=effort.sampled,
    )
    thresholds = {name: one.threshold for name, one in counted_species(session, survey).items()}
    names, named_as = np.unique(species, return_inverse=True)
    return Inventory(
        ground=ground,
        design=design,
        windows=windows,
        window_stratum=np.append(design.transect_strata, NONE)[_window_transects(ground, windows)],
        sighting_ids=sighting_ids,
        sighting_animal=owner,
        sighting_size_px=corners_px[:, 1] - corners_px[:, 0],
        animal_ids=animal_ids,
        best_sighting=best,
        position_m=position_m,
        transect=np.where(seen & ~repeat, transect, OUTSIDE),
        species=species,
        score=score,
        threshold=np.array([thresholds.get(name, np.inf) for name in names.tolist()])[named_as],
        counted=counted,
        views=views,
        cover=cover_of(views, windows, len(animal_ids)),
    )


def _window_transects(ground: Ground, windows: Windows) -> np.ndarray:
    """A window on the edge of the searched ground goes with the transect that one of its corners lies in.

    One that repeats an earlier visit's ground is OUTSIDE.
    """
    frames, transect = ground.frames, np.full(len(windows), OUTSIDE)
    for points_px in np.moveaxis(windows.points_px(MIDDLE_AND_CORNERS), 1, 0):
        left = np.flatnonzero((transect == OUTSIDE) & ground.chosen[windows.frame])
        points_m = frames.on_ground(windows.frame[left], points_px[left])
        transect[left] = np.where(
            frames.on_new_ground(windows.frame[left], points_m), ground.effort.locate(points_m), OUTSIDE
        )
    return transect
