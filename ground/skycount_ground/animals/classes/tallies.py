"""The count of each class."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from skycount_ground.animals.classes.service import survey_classing
from skycount_ground.base.indices import NONE
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.tables import Animal, Status, Survey


class ClassCount(BaseModel):
    counts: dict[str, int] = Field(description="By class. With `unclassed`, they add up to the species' count")
    given: dict[str, int] = Field(description="Those whose class a person gave. Learning proposed the others'")
    unclassed: int = Field(description="Too few of the species have a class to propose one for these")
    waiting: int = Field(description="A person confirmed these without giving a class")


def count_classes(session: Session, survey: Survey, conditions: Sequence[ColumnElement[bool]]) -> dict[str, ClassCount]:
    """For each species that has counted animals."""
    if not survey.classes:
        return {}
    query = select(Animal.id, Animal.species, Animal.status == Status.CONFIRMED)
    query = query.where(Animal.survey_id == survey.id, Animal.counted, *conditions)
    ids, species, confirmed = read_columns(session, query, "S", "U", bool)
    classing = survey_classing(session, survey)
    rows = classing.rows(ids)
    named, given = classing.classes(rows), classing.given[rows]

    def by_class(indices: np.ndarray) -> dict[str, int]:
        return {name: int(np.count_nonzero(indices == index)) for index, name in enumerate(classing.names)}

    def tally(own: np.ndarray) -> ClassCount:
        unclassed, waiting = (int(mask[own].sum()) for mask in (named == NONE, confirmed & (given == NONE)))
        return ClassCount(counts=by_class(named[own]), given=by_class(given[own]), unclassed=unclassed, waiting=waiting)

    return {name: tally(species == name) for name in np.unique(species).tolist()}
