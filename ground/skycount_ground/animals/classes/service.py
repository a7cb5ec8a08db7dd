"""A survey's classes are worked out from its reviews when they are asked for, so nothing else has to keep them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from skycount_core.geometry import Floats
from skycount_ground.animals.classes.proposals import class_chances
from skycount_ground.animals.counts.standing import stands
from skycount_ground.animals.scoring.features import LENGTH_SCALE, LIKENESS, LOG_ODDS, WIDTH
from skycount_ground.base.cache import cache_of
from skycount_ground.base.indices import NONE, find
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.tables import Animal, Review, Sighting, Status, Survey
from skycount_ground.geometry.plane import Indices

NO_FEATURES = np.full(WIDTH, -np.inf, "<f2").tobytes()


@dataclass(frozen=True, eq=False)
class Classing:
    """Parallel arrays, with an added last row for an animal that is not known."""

    names: list[str]
    animal_ids: np.ndarray
    given: Indices  # by a person, or NONE
    chances: Floats  # (animal, class); zeros where nothing is proposed

    def rows(self, animal_ids: Sequence[str] | np.ndarray) -> Indices:
        return find(self.animal_ids, np.array(animal_ids, "S"))

    def classes(self, rows: Indices) -> Indices:
        """A person's, or else the likeliest, or else NONE."""
        proposed = np.where(self.chances[rows].any(1), self.chances[rows].argmax(1), NONE)
        return np.where(self.given[rows] == NONE, proposed, self.given[rows])


def animal_classes(session: Session, survey: Survey, animal_ids: Sequence[str]) -> list[tuple[str | None, bool | None]]:
    """Each animal's class, and whether a person gave it. Both are None where it has none."""
    if not survey.classes:
        return [(None, None)] * len(animal_ids)
    classing = survey_classing(session, survey)
    rows = classing.rows(animal_ids)
    pairs = zip(classing.classes(rows).tolist(), (classing.given[rows] != NONE).tolist(), strict=True)
    return [(None, None) if index == NONE else (classing.names[index], given) for index, given in pairs]


def classed_animals(survey: Survey) -> Select[str | None]:
    """The animal of each standing review that gives one of the survey's classes."""
    query = select(Sighting.animal_id).join(Review).where(Review.survey_id == survey.id, ~Review.blind, stands())
    return query.where(Review.class_name.in_(survey.classes), Sighting.animal_id.is_not(None))


def survey_classing(session: Session, survey: Survey) -> Classing:
    """For a survey that has classes."""
    animals = session.scalar(select(func.count()).where(Animal.survey_id == survey.id))
    last_review = session.scalar(select(func.max(Review.id)).where(Review.survey_id == survey.id))
    version = survey.revision, survey.linked_revision, animals, last_review, *survey.classes
    return cache_of(session).get("classing", survey.id, version, lambda: _classing(session, survey))


def _classing(session: Session, survey: Survey) -> Classing:
    columns = Animal.species, Animal.status == Status.REJECTED, Animal.length_m
    query = select(Animal.id, *columns, func.coalesce(Animal.features, NO_FEATURES))
    ids, species, rejected, length_m, packed = read_columns(
        session, query.where(Animal.survey_id == survey.id), "S", "U", bool, float, f"V{2 * WIDTH}"
    )
    features = packed.view("<f2").reshape(-1, WIDTH).astype(float)
    features[np.isneginf(features[:, LOG_ODDS])] = np.nan  # only a person saw it
    scaled_length, looks = features[:, LIKENESS][:, 0], features[:, LIKENESS][:, 1:]
    length_m = np.where(np.isnan(length_m), np.exp(scaled_length * LENGTH_SCALE), length_m)

    reviews = session.execute(classed_animals(survey).add_columns(Review.class_name).order_by(Review.id))
    latest = {animal_id: survey.classes.index(name) for animal_id, name in reviews}
    given, chances = np.full(len(ids) + 1, NONE), np.zeros((len(ids) + 1, len(survey.classes)))
    given[find(ids, np.array(list(latest), "S"))] = list(latest.values())
    given[np.append(rejected, True)] = NONE
    for name in np.unique(species):
        own = np.flatnonzero(species == name)
        chances[own] = class_chances(length_m[own], looks[own], given[own], len(survey.classes))
    return Classing(list(survey.classes), ids, given, chances)
