from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_ground.accounts.roles import Operator, Viewer
from skycount_ground.api.fields import Body, Id, Name, StationDep
from skycount_ground.api.paging import Page, PagingDep
from skycount_ground.estimate import queue
from skycount_ground.estimate.draws import Kind
from skycount_ground.estimate.ledger import read_ledger
from skycount_ground.estimate.population import Forecast
from skycount_ground.estimate.queue import Item, KindName, Mark
from skycount_ground.estimate.rounds import draw_round, forecast_reviews
from skycount_ground.estimate.service import ground_audited
from skycount_ground.estimate.tables import Drawn
from skycount_ground.review.routes import NewSighting
from skycount_ground.store.database import fetch
from skycount_ground.store.tables import FrameRow, Survey, SurveyKind

router = APIRouter()

MAX_ROUND = 5000
MAX_LOOKS_PER_REQUEST = 1000
MAX_MISSED_PER_WINDOW = 1000
MORE_AUDITS = (
    "Beyond that it takes more audit windows: run the same `skycount count` again with `--audit-share 1`, or after"
    " `skycount fly` give that option to `skycount reconcile`. The reviews are kept."
)


class NewRound(Body):
    size: int = Field(50, ge=1, le=MAX_ROUND)
    kinds: list[KindName] = Field(["animal", "candidate", "audit"], min_length=1, max_length=3)
    species: Name | None = Field(None, description="The species whose errors steer the draw; else all")
    restart: bool = Field(False, description="Take all reviews so far as certain, and begin a new sample of the rest")


class Round(BaseModel):
    drawn: int = Field(description="Fewer than asked for once nothing is left to draw")
    pending: int


class Needed(BaseModel):
    target: float
    best: float | None = Field(description="The precision with all that the station holds reviewed")
    reviews: int | None = Field(description="About this many more, the queue included; null if none would do")
    animals: int | None = None
    windows: int | None = None
    advice: str


class NewLook(Body):
    window_id: Id
    missed: list[NewSighting] = Field([], max_length=MAX_MISSED_PER_WINDOW, description="Empty: looked, nothing new")


class NewLooks(Body):
    looks: list[NewLook] = Field(min_length=1, max_length=MAX_LOOKS_PER_REQUEST)


@router.post("/surveys/{survey_id}/draws", status_code=201)
def draw_reviews(station: StationDep, caller: Operator, survey_id: Id, body: NewRound) -> Round:
    """Add to the queue the animals and windows whose review narrows the interval most."""
    with station.read() as session:
        read_ledger(session, fetch(session, Survey, survey_id))  # the slow reading, before the writers have to wait
    with station.write() as session:
        drawn = draw_round(session, survey_id, caller.name, body.size, _kinds(body.kinds), body.species, body.restart)
        left = _pending(session, survey_id)
    station.changes.publish(survey_id, "reviews")
    return Round(drawn=drawn, pending=left)


@router.get("/surveys/{survey_id}/draws/queue")
def list_drawn(
    station: StationDep,
    _: Operator,
    survey_id: Id,
    paging: PagingDep,
    kinds: Annotated[list[KindName] | None, Query(alias="kind", max_length=3)] = None,
) -> Page[Item]:
    """The drawn units with no answer. Answer each kind in this order: its answers count up to the first gap."""
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        query = queue.pending(session, survey_id).where(Drawn.kind.in_(map(int, _kinds(kinds))))
        rows, cursor = paging.rows(session, query, Drawn.position)
        return Page(items=queue.describe(session, survey, rows) if rows else [], next_cursor=cursor)


@router.get("/surveys/{survey_id}/draws/needed")
def get_reviews_needed(
    station: StationDep,
    _: Viewer,
    survey_id: Id,
    precision: Annotated[float, Query(gt=0, le=10, description="Half the interval's width over the estimate")] = 0.1,
    species: Name | None = None,
    kinds: Annotated[list[KindName] | None, Query(alias="kind", max_length=3)] = None,
) -> Needed:
    """How many more reviews a precision needs, for the animals in sight, if errors go on turning up as they have."""
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        found = forecast_reviews(session, survey, precision, _kinds(kinds), species)
        if found.kinds is None:
            advice = _out_of_reach(session, survey, precision, found)
            return Needed(target=precision, best=found.best_precision, reviews=None, advice=advice)
    reviews, animals = len(found.kinds), int(np.count_nonzero(found.kinds == Kind.ANIMAL))
    return Needed(
        target=precision,
        best=found.best_precision,
        reviews=reviews,
        animals=animals,
        windows=reviews - animals,
        advice=_about(precision, reviews) if reviews else f"{_plus_minus(precision)} is reached.",
    )


@router.post("/surveys/{survey_id}/looks", status_code=201)
def record_looks(station: StationDep, caller: Operator, survey_id: Id, body: NewLooks) -> Round:
    """Say that windows were searched, and add the animals missed in them. Sending it again doubles nothing."""
    with station.write() as session:
        for look in body.looks:
            missed = [(one.xyxy_px, one.species) for one in look.missed]
            queue.record_look(session, survey_id, look.window_id, missed, caller.name)
        left = _pending(session, survey_id)
    station.changes.publish(survey_id, "reviews")
    return Round(drawn=0, pending=left)


@router.delete("/windows/{window_id}/looks", status_code=204)
def undo_looks(station: StationDep, _: Operator, window_id: Id) -> None:
    """Take back the word that it was searched. Animals added in it stay until their own reviews are undone."""
    with station.write() as session:
        survey_id = queue.undo_looks(session, window_id)
    station.changes.publish(survey_id, "reviews")


@router.get("/frames/{frame_id}/marks")
def list_marks(station: StationDep, _: Operator, frame_id: Id) -> list[Mark]:
    """The animals that lie in this frame, those found only in other frames included."""
    with station.read() as session:
        frame = fetch(session, FrameRow, frame_id)
        whole_px = (0, 0, frame.width_px or 0, frame.height_px or 0)
        return queue.marks_in(session, fetch(session, Survey, frame.survey_id), frame_id, whole_px)


def _out_of_reach(session: Session, survey: Survey, precision: float, found: Forecast) -> str:
    """What reviews can still do comes first, so that their limit is not taken for the present precision."""
    if not found.best_precision:
        return "There is no estimate with an interval to narrow yet."
    ledger = read_ledger(session, survey)
    sentences = [_about(*found.instead)] if found.instead else []
    if found.instead and found.fears_misses and len(ledger.evidence.pool):
        share = ground_audited(ledger.scene, ledger.answers.looked) or 0
        sentences.append(
            f"The interval is still wide because a person has searched only {share:.1%} of the ground, "
            "and the machine may have missed animals on the rest."
        )
    sentences.append(
        f"{_plus_minus(precision)} is out of reach: with everything reviewed it would be "
        f"{_plus_minus(found.best_precision)}."
    )
    if found.lacks_audits:
        sentences.append(MORE_AUDITS)
    elif survey.kind == SurveyKind.SAMPLE:
        sentences.append("Beyond that it takes more transects.")
    return " ".join(sentences)


def _about(precision: float, reviews: int) -> str:
    return f"About {reviews:,} more to review for {_plus_minus(precision)}."


def _plus_minus(precision: float) -> str:
    return f"±{round(100 * precision, 1):g}%"


def _kinds(names: list[KindName] | None) -> tuple[Kind, ...]:
    return tuple(kind for kind in Kind if not names or kind.name.lower() in names)


def _pending(session: Session, survey_id: str) -> int:
    return session.scalar(select(func.count()).select_from(queue.pending(session, survey_id).subquery())) or 0
