"""Listing the breaks between frames, and joining them."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, FiniteFloat
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, StationDep, View
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.geometry.joins import service as joins
from skycount_ground.geometry.joins.tables import Break, Join

router = APIRouter(tags=["association"])

MAX_POINTS = 50
MAX_LISTED = 200


class JoinedFrame(View):
    id: str
    name: str
    width_px: int
    height_px: int


class FramePair(View):
    first: JoinedFrame
    second: JoinedFrame


class BreakView(FramePair):
    animals: int = Field(description="The most that can be counted in both frames")


class JoinView(FramePair):
    overlap: bool
    operator: str


class Breaks(View):
    breaks: list[BreakView] = Field(description=f"Up to {MAX_LISTED}, those with most animals at stake first")
    joins: list[JoinView] = Field(description="Likewise, the latest first")


class JoinPoints(Body):
    points_px: Annotated[
        list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]],
        Field(max_length=MAX_POINTS, description="Each spot's x and y in the first frame, and then in the second"),
    ]


def _frames(session: Session, row: Break | Join) -> dict[str, JoinedFrame]:
    ends = {"first": row.first_id, "second": row.second_id}
    return {end: JoinedFrame.model_validate(fetch(session, FrameRow, frame_id)) for end, frame_id in ends.items()}


@router.get("/surveys/{survey_id}/breaks")
def list_breaks(survey_id: Id, station: StationDep, _: Viewer) -> Breaks:
    """Neighbouring frames that could not be joined, and those that an operator has dealt with."""
    breaks = select(Break).where(Break.survey_id == survey_id).order_by(Break.animals.desc(), Break.first_id)
    made = select(Join).where(Join.survey_id == survey_id).order_by(Join.created_at.desc())
    with station.read() as session:
        fetch(session, Survey, survey_id)
        return Breaks(
            breaks=[
                BreakView(**_frames(session, row), animals=row.animals)
                for row in session.scalars(breaks.limit(MAX_LISTED))
            ],
            joins=[
                JoinView(**_frames(session, row), overlap=bool(row.points_px), operator=row.operator)
                for row in session.scalars(made.limit(MAX_LISTED))
            ],
        )


@router.put("/frames/{frame_id}/joins/{other_id}", status_code=204)
def join_frames(frame_id: Id, other_id: Id, body: JoinPoints, station: StationDep, caller: Operator) -> None:
    """Name two or more spots that both frames show. With none, say that they show no animal in common."""
    with station.write() as session:
        survey_id = joins.join_frames(session, frame_id, other_id, body.points_px, caller.name).survey_id
    station.changes.publish(survey_id, "frames")


@router.delete("/frames/{frame_id}/joins/{other_id}", status_code=204)
def undo_join(frame_id: Id, other_id: Id, station: StationDep, _: Operator) -> None:
    with station.write() as session:
        survey_id = joins.undo_join(session, frame_id, other_id)
    station.changes.publish(survey_id, "frames")
