from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey, SurveyKind
from skycount_ground.estimates.sampling.review_sample import ground_audited, read_sample
from skycount_ground.estimates.sampling.rounds import draw_round, forecast_reviews
from skycount_ground.estimates.statistics.population import Forecast
from skycount_ground.review.samples.draws import Kind
from skycount_ground.review.samples.queue import KindName, Round, kinds_named, progress

router = APIRouter(tags=["estimates"])

MAX_ROUND = 5000
MORE_AUDITS = (
    "Beyond that it takes more audit windows: run the same `skycount count` again with `--audit-share 1`, or after"
    " `skycount fly` give that option to `skycount reconcile`. The reviews are kept."
)


class NewRound(Body):
    size: int = Field(50, ge=1, le=MAX_ROUND)
    kinds: list[KindName] = Field(["animal", "candidate", "audit"], min_length=1, max_length=3)
    species: Name | None = Field(None, description="The species whose errors steer the draw; else all")
    restart: bool = Field(False, description="Take all reviews so far as certain, and begin a new sample of the rest")


class Needed(BaseModel):
    target: float
    best: float | None = Field(description="The precision with all that the station holds reviewed")
    reviews: int | None = Field(description="About this many more, the queue included; null if none would do")
    animals: int | None = None
    windows: int | None = None
    advice: str


@router.post("/surveys/{survey_id}/draws", status_code=201)
def draw_reviews(station: StationDep, caller: Operator, survey_id: Id, body: NewRound) -> Round:
    """Add to the queue the animals and windows whose review narrows the interval most."""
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


def _out_of_reach(session: Session, survey: Survey, precision: float, found: Forecast) -> str:
    """What reviews can still do comes first, so that their limit is not taken for the present precision."""
    if not found.best_precision:
        return "There is no estimate with an interval to narrow yet."
    sample = read_sample(session, survey)
    sentences = [_about(*found.instead)] if found.instead else []
    if found.instead and found.fears_misses and len(sample.observations.pool):
        share = ground_audited(sample.inventory, sample.answers.searched) or 0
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
