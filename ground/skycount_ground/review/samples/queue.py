"""The drawn units that still want an answer, and the record of windows that were searched."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Select, exists, select, update
from sqlalchemy.orm import Session, aliased

from skycount_ground.animals.records.inventory import Inventory, survey_inventory
from skycount_ground.base.errors import ConflictError, NotFoundError
from skycount_ground.base.indices import NONE
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, in_chunks
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Animal, Review, Sighting, Status, Survey, WindowRow, WindowSearch
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.review.samples.answers import is_verdict
from skycount_ground.review.samples.draws import Kind
from skycount_ground.review.samples.frozen import Frozen, read_frozen
from skycount_ground.review.samples.tables import Drawn
from skycount_ground.review.verdicts.service import add_sighting
from skycount_ground.surveys.series import latest_round
from skycount_ground.surveys.service import edit_survey

NEIGHBOURHOOD_LENGTHS = 2.0  # round an animal, in its own lengths

Box = tuple[float, float, float, float]
KindName = Literal["animal", "candidate", "audit"]


class Mark(BaseModel):
    """An animal that the station knows of, where the item's frame shows it."""

    animal_id: str
    xyxy_px: Box
    projected: bool = Field(description="Seen in other frames, not in this one, so its box may be a little off")
    species: str
    status: Status
    known: bool = Field(description="If false, it is only a faint hint: when it is an animal, add it as missed")
    outranks: bool = Field(description="If the drawn animal is this same individual, reject the drawn one")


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
    marks: list[Mark] = Field(description="An animal's neighbours, or the animals already known in a window")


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
    looked = exists().where(WindowSearch.window_id == Drawn.subject_id, WindowSearch.undone_at.is_(None))
    series, _ = latest_round(session, survey_id)
    return select(Drawn).where(Drawn.survey_id == survey_id, Drawn.series == series, ~judged.exists(), ~looked)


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
    found = [
        _shown(inventory, frozen, item.frame_id, item.context_xyxy_px, row.unit)
        for item, row in zip(items, drawn, strict=True)
    ]
    for item, marks in zip(items, _marks(session, found), strict=True):
        item.marks = marks
    return items


def marks_in(session: Session, survey: Survey, frame_id: str, xyxy_px: Box) -> list[Mark]:
    """For a window or a frame that an operator opens by choice."""
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    return _marks(session, [_shown(inventory, read_frozen(session, survey.id, inventory), frame_id, xyxy_px, NONE)])[0]


def _shown(inventory: Inventory, frozen: Frozen, frame_id: str, xyxy_px: Box, unit: int) -> list[dict]:
    views = inventory.views.in_frame(inventory.ground.frames.index.get(frame_id, NONE))
    subject = NONE if unit == NONE else frozen.animal[unit]
    views = views[np.flatnonzero(((views.px >= xyxy_px[:2]) & (views.px <= xyxy_px[2:])).all(1))]
    # Association may since have joined the drawn animal to one that outranks it. That needs nothing of the operator.
    views = views[views.point != subject]
    sighting = np.where(views.sighting == NONE, inventory.best_sighting[views.point], views.sighting)
    half_px = inventory.sighting_size_px[sighting] / 2
    units = frozen.animal_unit[views.point]
    return [
        {
            "animal_id": inventory.animal_ids[point].decode(),
            "xyxy_px": box,
            "projected": own == NONE,
            "known": other != NONE or bool(inventory.drawable[point]),
            "outranks": bool(subject != NONE and other != NONE and frozen.rank[other] < frozen.rank[unit]),
        }
        for point, own, other, box in zip(
            views.point.tolist(),
            views.sighting.tolist(),
            units.tolist(),
            np.hstack([views.px - half_px, views.px + half_px]).round(1).tolist(),
            strict=True,
        )
    ]


def _marks(session: Session, found: list[list[dict]]) -> list[list[Mark]]:
    """Add what reviews have made of each animal."""
    standing: dict[str, dict] = {}
    for ids in in_chunks(sorted({mark["animal_id"] for marks in found for mark in marks})):
        query = select(Animal.id, Animal.species, Animal.status).where(Animal.id.in_(ids))
        standing |= {
            animal_id: {"species": name, "status": status} for animal_id, name, status in session.execute(query)
        }
    described = [[Mark(**mark, **standing[mark["animal_id"]]) for mark in marks] for marks in found]
    for mark in (mark for marks in described for mark in marks):
        mark.known |= mark.status == Status.CONFIRMED
    return described


def record_look(
    session: Session, survey_id: str, window_id: str, missed: Sequence[tuple[Box, str]], operator: str
) -> None:
    """The operator searched the window, and found `missed` besides the animals that were known. It can be repeated."""
    edit_survey(session, survey_id)
    window = fetch(session, WindowRow, window_id)
    if window.survey_id != survey_id:
        raise NotFoundError(f"this survey has no window with the id {window_id}")
    if window.picture is None:
        raise ConflictError("the aircraft has not sent this window, so nobody can have searched it")
    for xyxy_px, species in missed:
        add_sighting(session, window.frame_id, xyxy_px, species, operator)
    if not session.scalar(select(WindowSearch.id).where(*_looks_at(window_id), WindowSearch.operator == operator)):
        session.add(
            WindowSearch(id=window_id + random_id(), survey_id=survey_id, window_id=window_id, operator=operator)
        )


def undo_looks(session: Session, window_id: str) -> str:
    """Put the window back in the queue, and give its survey's id."""
    survey = edit_survey(session, fetch(session, WindowRow, window_id).survey_id)
    session.execute(update(WindowSearch).where(*_looks_at(window_id)).values(undone_at=now()))
    return survey.id


def _looks_at(window_id: str) -> tuple:
    return WindowSearch.window_id == window_id, WindowSearch.undone_at.is_(None)


def kinds_named(names: list[KindName] | None) -> tuple[Kind, ...]:
    return tuple(kind for kind in Kind if not names or kind.name.lower() in names)
