"""Merging and splitting animals."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.decisions import service as decisions
from skycount_ground.animals.decisions.tables import Decision, DecisionKind, Pin
from skycount_ground.animals.records.service import find_animal
from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, StationDep, View
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Sighting, Survey

router = APIRouter(tags=["association"])

MAX_MERGED, MAX_SPLIT, MAX_SHOWN = 100, 1000, 10_000


class Merge(Body):
    animal_ids: Annotated[list[Id], Field(min_length=2, max_length=MAX_MERGED)]
    shown_review_ids: list[Id] | None = Field(
        None, max_length=MAX_SHOWN, description="All their standing reviews; needed to overrule another person's"
    )


class Split(Body):
    sighting_ids: Annotated[
        list[Id], Field(min_length=1, max_length=MAX_SPLIT, description="Those of the other animal")
    ]


class DecisionView(View):
    id: str
    survey_id: str
    kind: DecisionKind
    operator: str
    created_at: datetime
    undone_at: datetime | None
    undone_by: str | None
    animal_ids: list[str] = Field([], description="The animals that its sightings now belong to")


def _view(session: Session, decision: Decision) -> DecisionView:
    view = DecisionView.model_validate(decision)
    view.animal_ids = decisions.decided_animal_ids(session, decision.id)
    return view


@router.post("/animals/merge", status_code=201)
def merge_animals(body: Merge, station: StationDep, caller: Operator) -> DecisionView:
    """Say that several animals are one. It keeps the first one's id."""
    with station.write() as session:
        view = _view(session, decisions.merge_animals(session, body.animal_ids, caller.name, body.shown_review_ids))
    station.changes.publish(view.survey_id, "animals")
    return view


@router.post("/animals/{animal_id}/split", status_code=201)
def split_animal(animal_id: Id, body: Split, station: StationDep, caller: Operator) -> DecisionView:
    """Say that some of an animal's sightings show another animal."""
    with station.write() as session:
        view = _view(session, decisions.split_animal(session, animal_id, body.sighting_ids, caller.name))
    station.changes.publish(view.survey_id, "animals")
    return view


@router.get("/surveys/{survey_id}/decisions")
def list_decisions(survey_id: Id, station: StationDep, paging: PagingDep, _: Viewer) -> Page[DecisionView]:
    """Merges and splits, the oldest first."""
    with station.read() as session:
        query = select(Decision).where(Decision.survey_id == fetch(session, Survey, survey_id).id)
        rows, cursor = paging.rows(session, query, Decision.id)
        return Page(items=[_view(session, row) for row in rows], next_cursor=cursor)


@router.get("/animals/{animal_id}/decisions")
def list_animal_decisions(animal_id: Id, station: StationDep, _: Viewer) -> list[DecisionView]:
    """The merges and splits that bear on it, the oldest first."""
    with station.read() as session:
        pins = select(Pin.decision_id).join(Sighting).where(Sighting.animal_id == find_animal(session, animal_id).id)
        rows = session.scalars(select(Decision).where(Decision.id.in_(pins)).order_by(Decision.id)).all()
        return [_view(session, row) for row in rows]


@router.post("/decisions/{decision_id}/undo")
def undo_decision(decision_id: Id, station: StationDep, caller: Operator) -> DecisionView:
    """Withdraw a merge or a split. The animals change when the survey has been associated again."""
    with station.write() as session:
        view = _view(session, decisions.undo_decision(session, decision_id, caller.name))
    station.changes.publish(view.survey_id, "sightings")
    return view
