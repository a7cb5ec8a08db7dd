"""What each queue holds, and in what order."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, false, func, select
from sqlalchemy.orm import Session

from skycount_core.frames import WindowKind
from skycount_ground.animals.classes.service import classed_animals
from skycount_ground.animals.counts.standing import stands
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, Drawn, Review, Sighting, Status, Survey, WindowRow, WindowSearch
from skycount_ground.review.samples.draws import Kind
from skycount_ground.review.samples.queue import pending

DECIDED = Status.CONFIRMED, Status.REJECTED, Status.UNSURE


class Queue(str, Enum):
    COUNTED = "counted"
    FAINT = "faint"
    UNSURE = "unsure"
    UNCLASSED = "unclassed"
    BLIND = "blind"
    DRAWN_ANIMALS = "drawn_animals"
    DRAWN_WINDOWS = "drawn_windows"
    AUDITS = "audits"

    @property
    def stage(self) -> str:
        return self.value if self in (Queue.UNSURE, Queue.UNCLASSED, Queue.BLIND) else "first"

    @property
    def is_drawn(self) -> bool:
        return self in (Queue.DRAWN_ANIMALS, Queue.DRAWN_WINDOWS)

    @property
    def is_of_windows(self) -> bool:
        return self in (Queue.DRAWN_WINDOWS, Queue.AUDITS)


def waiting(session: Session, survey_id: str, queue: Queue, operator: str) -> Select[Any]:
    """In order, the ids of the sightings or windows to show."""
    if queue.is_drawn:
        is_animal = Drawn.kind == int(Kind.ANIMAL)
        drawn = pending(session, survey_id).where(~is_animal if queue.is_of_windows else is_animal)
        return drawn.with_only_columns(Drawn.subject_id).order_by(Drawn.position)
    if queue == Queue.AUDITS:
        searched = exists().where(WindowSearch.window_id == WindowRow.id, WindowSearch.undone_at.is_(None))
        held = WindowRow.survey_id == survey_id, WindowRow.kind == WindowKind.AUDIT, WindowRow.picture.is_not(None)
        return select(WindowRow.id).where(*held, ~searched).order_by(WindowRow.id)
    animals = select(Animal.sighting_id).where(Animal.survey_id == survey_id)
    if queue == Queue.COUNTED:
        return animals.where(Animal.status == Status.UNREVIEWED, Animal.counted).order_by(Animal.score, Animal.id)
    if queue == Queue.FAINT:
        faint = animals.where(
            Animal.status == Status.UNREVIEWED, ~Animal.counted, Animal.score > 0, Animal.excluded.is_(None)
        )
        return faint.order_by(Animal.score.desc(), Animal.id.desc())
    if queue == Queue.UNSURE:
        return animals.where(Animal.status == Status.UNSURE).order_by(Animal.id)
    if queue == Queue.UNCLASSED:
        survey = fetch(session, Survey, survey_id)
        wanting = Animal.id.not_in(classed_animals(survey)) if survey.classes else false()
        return animals.where(Animal.status == Status.CONFIRMED, Animal.counted, wanting).order_by(Animal.id)
    own = select(Sighting.animal_id).join(Review).where(Review.survey_id == survey_id, Review.operator == operator)
    unseen = Animal.id.not_in(own.where(stands(), Sighting.animal_id.is_not(None)))
    return animals.where(Animal.status.in_(DECIDED), unseen).order_by(Animal.id)  # an order that tells no opinion


def among(queue: Queue, subject_ids: Select[Any] | Sequence[str]) -> ColumnElement[bool]:
    """A condition on `waiting`: the item is one of these, or is the same animal as one of them."""
    if queue.is_of_windows:
        return (Drawn.subject_id if queue.is_drawn else WindowRow.id).in_(subject_ids)
    animal_ids = select(Sighting.animal_id).where(Sighting.id.in_(subject_ids), Sighting.animal_id.is_not(None))
    if queue.is_drawn:
        views = Sighting.__table__.alias()
        return Drawn.subject_id.in_(select(views.c.id).where(views.c.animal_id.in_(animal_ids)))
    return Animal.id.in_(animal_ids)


def size_of(session: Session, items: Select[Any]) -> int:
    counting = items.order_by(None).with_only_columns(func.count(), maintain_column_froms=True)
    return session.scalar(counting) or 0
