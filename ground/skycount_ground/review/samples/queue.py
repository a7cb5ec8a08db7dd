"""The drawn units that still want an answer, and the record of windows that were searched."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Select, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from skycount_ground.animals.records.inventory import survey_inventory
from skycount_ground.animals.records.neighbours import Box, Found, Neighbour, neighbours
from skycount_ground.base.errors import ConflictError, NotFoundError
from skycount_ground.base.indices import NONE
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Drawn, Review, Sighting, Survey, WindowRow, WindowSearch
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.review.samples.answers import is_verdict
from skycount_ground.review.samples.draws import Kind
from skycount_ground.review.samples.frozen import Frozen, read_frozen
from skycount_ground.review.verdicts.service import add_missed
from skycount_ground.surveys.series import latest_round
from skycount_ground.surveys.service import edit_survey

NEIGHBOURHOOD_LENGTHS = 2.0  # round an animal, in its own lengths

KindName = Literal["animal", "candidate", "audit"]


class Item(BaseModel):
    position: int
    round: int
    kind: KindName
    probability: float
    frame_id: str
    xyxy_px: Box = Field(description="The animal's box, or the ground whose animals the window answers for")
    context_xyxy_px: Box = Field(description="What to show, from /frames/{id}/picture")
    animal_id: str | None = None
    sighting_id: str | None = Field(None, description="Answer with an ordinary review of this sighting")
    species: str | None = None
    window_id: str | None = Field(None, description="Answer with a look")
    marks: list[Neighbour] = Field(description="An animal's neighbours, or the animals already known in a window")


class Round(BaseModel):
    drawn: int = Field(description="Fewer than asked for once nothing is left to draw")
    pending: int


def pending(session: Session, survey_id: str) -> Select[Drawn]:
    """The drawn units with no answer. They are to be served in the order of `Drawn.position`."""
    subject, other = aliased(Sighting), aliased(Sighting)
    judged = (
        select(Review.id)
        .select_from(subject)
        .join(other, other.animal_id == subject.animal_id)
        .join(Review, Review.sighting_id == other.id)
        .where(subject.id == Drawn.subject_id, is_verdict())
    )
    searched = exists().where(WindowSearch.window_id == Drawn.subject_id, WindowSearch.undone_at.is_(None))
    series, _ = latest_round(session, survey_id)
    return select(Drawn).where(Drawn.survey_id == survey_id, Drawn.series == series, ~judged.exists(), ~searched)


def progress(session: Session, survey_id: str, drawn: int = 0) -> Round:
    left = session.scalar(select(func.count()).select_from(pending(session, survey_id).subquery()))
    return Round(drawn=drawn, pending=left or 0)


def describe(session: Session, survey: Survey, drawn: Sequence[Drawn]) -> list[Item]:
    """With all that a person needs to answer each."""
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    frozen = read_frozen(session, survey.id, inventory)
    ids = [row.subject_id for row in drawn]
    sightings = {row.id: row for row in session.scalars(select(Sighting).where(Sighting.id.in_(ids)))}
    windows = {row.id: row for row in session.scalars(select(WindowRow).where(WindowRow.id.in_(ids)))}
    items = []
    for row in drawn:
        facts = {"position": row.position, "round": row.round, "kind": Kind(row.kind).name.lower(), "marks": []}
        if window := windows.get(row.subject_id):
            facts |= {"window_id": window.id, "frame_id": window.frame_id}
            box, context = np.array(window.xyxy_px), np.array(window.context_xyxy_px)
        else:
            sighting = sightings[row.subject_id]
            facts |= {"sighting_id": sighting.id, "animal_id": sighting.animal_id, "frame_id": sighting.frame_id}
            facts["species"] = str(frozen.units.species[row.unit])
            box = np.array(sighting.xyxy_px)
            context = box + NEIGHBOURHOOD_LENGTHS * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1])
        boxes = {"xyxy_px": box.tolist(), "context_xyxy_px": context.tolist()}
        items.append(Item.model_validate({**facts, **boxes, "probability": row.probability}))
    found = neighbours(session, inventory, [(item.frame_id, item.context_xyxy_px) for item in items])
    for item, row, near in zip(items, drawn, found, strict=True):
        item.marks = _ranked(frozen, near, row.unit)
    return items


def marks_in(session: Session, survey: Survey, frame_id: str, xyxy_px: Box) -> list[Neighbour]:
    """For a window or a frame that an operator opens by choice."""
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    (found,) = neighbours(session, inventory, [(frame_id, xyxy_px)])
    return _ranked(read_frozen(session, survey.id, inventory), found, NONE)


def _ranked(frozen: Frozen, found: list[Found], unit: int) -> list[Neighbour]:
    subject = NONE if unit == NONE else frozen.animal[unit]
    for animal, _, shown in found:
        if (other := frozen.animal_unit[animal]) != NONE:
            shown.known, shown.outranks = True, bool(subject != NONE and frozen.rank[other] < frozen.rank[unit])
    # Association may since have joined the drawn animal to one that outranks it. That needs nothing of the operator.
    return [shown for animal, _, shown in found if animal != subject]


def record_search(
    session: Session,
    survey_id: str,
    window_id: str,
    missed: Sequence[tuple[Box, str]],
    operator: str,
    apart_from: Collection[str] | None = None,
) -> None:
    """The operator searched the window, and found `missed` besides the animals that were known. It can be repeated."""
    edit_survey(session, survey_id)
    window = fetch(session, WindowRow, window_id)
    if window.survey_id != survey_id:
        raise NotFoundError(f"this survey has no window with the id {window_id}")
    if window.picture is None:
        raise ConflictError("the aircraft has not sent this window, so nobody can have searched it")
    add_missed(session, window.frame_id, missed, operator, apart_from)
    if not session.scalar(select(WindowSearch.id).where(*_searches_of(window_id), WindowSearch.operator == operator)):
        session.add(
            WindowSearch(id=window_id + random_id(), survey_id=survey_id, window_id=window_id, operator=operator)
        )


def undo_searches(session: Session, window_id: str, operator: str) -> str:
    """Take back this operator's search of the window, and give its survey's id."""
    survey = edit_survey(session, fetch(session, WindowRow, window_id).survey_id)
    own = *_searches_of(window_id), WindowSearch.operator == operator
    session.execute(update(WindowSearch).where(*own).values(undone_at=now()))
    return survey.id


def _searches_of(window_id: str) -> tuple:
    return WindowSearch.window_id == window_id, WindowSearch.undone_at.is_(None)


def kinds_named(names: list[KindName] | None) -> tuple[Kind, ...]:
    return tuple(kind for kind in Kind if not names or kind.name.lower() in names)
