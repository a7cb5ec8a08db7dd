from functools import cache
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.sampling.advice import Needed, advise
from skycount_ground.estimates.sampling.review_sample import read_sample
from skycount_ground.estimates.sampling.rounds import (
    audits_run_out,
    count_drawable,
    draw_round,
    forecast_reviews,
    is_draw_due,
)
from skycount_ground.review.samples.more_ground import add_ground, has_more_ground
from skycount_ground.review.samples.queue import KindName, Round, kinds_named, progress
from skycount_ground.surveys.service import require_open

router = APIRouter(tags=["estimates"])

MAX_ROUND = 5000


class NewRound(Body):
    size: int = Field(50, ge=1, le=MAX_ROUND)
    kinds: list[KindName] = Field(["animal", "candidate", "audit"], min_length=1, max_length=3)
    species: Name | None = Field(None, description="The species whose errors steer the draw; else all")
    restart: bool = Field(False, description="Take all reviews so far as certain, and begin a new sample of the rest")


@router.post("/surveys/{survey_id}/draws", status_code=201)
def draw_reviews(station: StationDep, caller: Operator, survey_id: Id, body: NewRound) -> Round:
    """Add to the queue the animals and windows whose review narrows the interval most.

    Once the audit windows are searched, more are cut from the originals if those are at hand.
    """
    with station.read() as session:
        survey = require_open(fetch(session, Survey, survey_id))
        reach = audits_run_out(session, survey, kinds_named(body.kinds)) and has_more_ground(station, session, survey)
    if reach:
        add_ground(station, survey_id)
    with station.read() as session:
        read_sample(session, fetch(session, Survey, survey_id))  # the slow reading, before the writers have to wait
    with station.write() as session:
        drawn = draw_round(
            session, survey_id, caller.name, body.size, kinds_named(body.kinds), body.species, body.restart
        )
        left = progress(session, survey_id, drawn)
    station.changes.publish(survey_id, "reviews")
    return left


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
        found = forecast_reviews(session, survey, precision, kinds_named(kinds), species)
        more_ground = cache(lambda: has_more_ground(station, session, survey))  # it reads originals
        needed = advise(read_sample(session, survey), found, precision, more_ground)
        needed.draw_due = is_draw_due(session, survey)
        if not (audits_run_out(session, survey, kinds_named(kinds)) and more_ground()):
            needed.drawable = count_drawable(session, survey, kinds_named(kinds))
        return needed
