"""What people have said about a survey's animals and windows."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, and_, func, select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.standing import VERDICT_COLUMNS, in_force, stands
from skycount_ground.animals.records.inventory import Inventory
from skycount_ground.base.indices import NONE, find
from skycount_ground.base.store.tables import Review, Verdict, WindowSearch


@dataclass(frozen=True)
class Answers:
    """By the inventory's animals, and its windows."""

    judged: np.ndarray
    unsure: np.ndarray
    species: np.ndarray  # what it was confirmed as; empty otherwise
    searched: np.ndarray


def is_verdict() -> ColumnElement[bool]:
    """A condition on Review: a person saw the animal, and what they said is in force."""
    return and_(Review.seen, ~Review.blind, stands())


def answers_version(session: Session, survey_id: str) -> tuple:
    """It changes with every review and search, since both are only ever added or undone."""
    searches = select(func.count(), func.count(WindowSearch.undone_at)).where(WindowSearch.survey_id == survey_id)
    return session.scalar(select(func.max(Review.id)).where(Review.survey_id == survey_id)), *session.execute(
        searches
    ).one()


def read_answers(session: Session, survey_id: str, inventory: Inventory) -> Answers:
    query = select(*VERDICT_COLUMNS).where(Review.survey_id == survey_id, is_verdict()).order_by(Review.id)
    rows = session.connection().execute(query).all()
    owners = inventory.animals_of(np.array([row.sighting_id for row in rows], "S")).tolist()
    deciding = in_force((animal, row) for animal, row in zip(owners, rows, strict=True) if animal != NONE)
    animals, names = list(deciding), np.array([row.species or "" for row in deciding.values()], "U")
    judged, unsure = np.zeros((2, len(inventory.animal_ids)), bool)
    species = np.zeros(len(inventory.animal_ids), names.dtype)
    judged[animals], species[animals] = True, names
    unsure[animals] = [row.verdict == Verdict.UNSURE for row in deciding.values()]
    searches = session.scalars(
        select(WindowSearch.window_id).where(WindowSearch.survey_id == survey_id, WindowSearch.undone_at.is_(None))
    )
    searched = np.zeros(len(inventory.windows) + 1, bool)
    searched[find(inventory.windows.ids, np.array(searches.all(), "S"))] = True
    return Answers(judged, unsure, species, searched[:-1])
