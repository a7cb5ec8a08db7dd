"""The machine's opinions, the draw and people's answers, set side by side for the estimator."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from sqlalchemy.orm import Session

from skycount_ground.animals.records.inventory import MIDDLE_AND_CORNERS, Inventory, survey_inventory
from skycount_ground.base.indices import NONE, find
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.statistics.difference import Observations
from skycount_ground.estimates.statistics.expectations import animal_shares
from skycount_ground.estimates.statistics.findings import Classifications, weigh
from skycount_ground.geometry.effort.design import LEAST_ANSWERS
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import WHOLE_SURVEY, Narrowing, survey_ground
from skycount_ground.review.samples.answers import Answers, answers_version
from skycount_ground.review.samples.draws import Kind
from skycount_ground.review.samples.frozen import Frozen, read_frozen
from skycount_ground.review.samples.sufficiency import DrawnSample, drawn_sample, unaudited_flights
from skycount_ground.surveys.service import asks_about, counted_species


@dataclass(frozen=True, eq=False)
class ReviewSample(DrawnSample):
    species: list[str]
    observations: Observations
    animals: np.ndarray  # for each of the observations' animals, its place in the inventory

    @property
    def has_interval(self) -> bool:
        """Until each kind has an answer, the variance is the prior's alone. That of a few windows is small enough."""
        pool = self.observations.pool
        units = np.bincount(pool.kind[pool.stratum != NONE], minlength=len(Kind))
        return bool(
            (pool.used & pool.answered).any()
            and pool.measured[units > 0].any()
            and pool.measured[units > LEAST_ANSWERS].all()
        )

    @property
    def is_census(self) -> bool:
        """A person has seen every animal, and searched all the searched ground."""
        pool = self.observations.pool
        inside, unfrozen = pool.stratum != NONE, len(self.unfrozen_animals) + len(self.unfrozen_windows)
        return bool(
            inside.any() and (pool.answered & (pool.sent == 1))[inside].all()
        ) and not unfrozen + unaudited_flights(self.inventory)


def read_sample(session: Session, survey: Survey, narrowing: Narrowing = WHOLE_SURVEY) -> ReviewSample:
    inventory = survey_inventory(session, survey, survey_ground(session, survey, narrowing))
    frozen = read_frozen(session, survey.id, inventory)
    version = frozen, answers_version(session, survey.id)
    return inventory.ground.keeps("sample", version, lambda: sample_of(session, survey, inventory, frozen))


def sample_of(session: Session, survey: Survey, inventory: Inventory, frozen: Frozen) -> ReviewSample:
    drawn = drawn_sample(session, survey.id, inventory, frozen)
    answers = drawn.answers
    named = {*counted_species(session, survey), *np.unique(answers.species).tolist()} - {""}
    species = sorted(name for name in named if asks_about(survey, name))
    names = np.array(species, "U")
    share, sent = animal_shares(inventory.cover)  # what came down of a unit's ground does not depend on the draw
    pool = replace(
        drawn.pool,
        species=find(names, frozen.units.species),
        share=np.where(frozen.units.kind == Kind.ANIMAL, np.append(share, 1.0)[frozen.animal], frozen.units.share),
        sent=frozen.of_units(sent, inventory.windows.sent, 1.0),
    )
    rows, animals = _animals(inventory, frozen, answers, names)
    findings = weigh(animals, inventory.cover.of(rows), frozen.window_unit)
    observations = Observations(
        pool, animals, findings, inventory.design.transect_strata, len(inventory.design.stratum_areas_m2)
    )
    return ReviewSample(inventory, frozen, answers, pool, species, observations, rows)


def _animals(
    inventory: Inventory, frozen: Frozen, answers: Answers, names: np.ndarray
) -> tuple[np.ndarray, Classifications]:
    """A row for each frozen animal, duplicates included, and for each other that could count; and each row's animal."""
    units, inside = frozen.units, np.append(inventory.transect != OUTSIDE, False)
    own = np.flatnonzero(inside[frozen.animal])
    others = np.flatnonzero(inside[:-1] & (frozen.animal_unit == NONE) & (inventory.drawable | (answers.species != "")))
    rows, unit = np.concatenate([frozen.animal[own], others]), np.concatenate([own, np.full(len(others), NONE)])
    taken_for = find(names, np.concatenate([units.species[own], inventory.species[others]]))
    machine = np.where(np.concatenate([units.counted[own], inventory.counted[others]]), taken_for, NONE)
    judged, unsure = answers.judged[rows], answers.unsure[rows]
    verdict = np.where(unsure, taken_for, find(names, answers.species[rows]))
    duplicate = frozen.animal_unit[rows] != unit
    return rows, Classifications(
        unit=unit,
        missed=(unit == NONE) & ~inventory.drawable[rows] & bool(len(units.key)),
        transect=inventory.transect[rows],
        machine=machine,
        person=np.where(judged, np.where(duplicate, NONE, verdict), machine),
        unsure=unsure,
        judged=judged,
    )


def ground_audited(inventory: Inventory, by_eye: np.ndarray) -> float | None:
    windows, frames, searched = inventory.windows, inventory.ground.frames, inventory.ground.effort.searched
    if not searched.area:
        return None
    own = np.flatnonzero(by_eye & frames.placed[windows.frame] & (inventory.window_stratum != NONE))
    corners_m = frames.on_ground(windows.frame[own, None], windows.points_px(MIDDLE_AND_CORNERS[1:])[own])
    return min((shapely.union_all(shapely.polygons(corners_m)) & searched).area / searched.area, 1.0)
