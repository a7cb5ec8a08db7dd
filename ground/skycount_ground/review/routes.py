"""Verdicts, and the count that they settle."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Header
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.records.service import find_animal
from skycount_ground.animals.records.views import AnimalView, ReviewView
from skycount_ground.base.accounts.roles import Caller, Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, FrameRow, Review, Sighting, Survey, Verdict
from skycount_ground.review.samples.sufficiency import Count, checked_count
from skycount_ground.review.verdicts.service import NewSighting, Opinion, add_sighting, once, record_reviews
from skycount_ground.review.verdicts.stale import Shown
from skycount_ground.surveys.blur import survey_blur
from skycount_ground.surveys.filters import AnimalFilter

router = APIRouter(tags=["reviews"])
counts_router = APIRouter(tags=["counts"])

MAX_REVIEWS_PER_REQUEST = 1000
IdempotencyKey = Annotated[
    Name | None, Header(description="A request that is sent again with the same key is recorded only once")
]


class NewReview(Body):
    verdict: Literal["confirm", "reject", "change_species", "unsure", "undo"]
    species: Name | None = Field(None, description="Needed by change_species; confirm takes the species shown")
    class_name: Name | None = Field(None, description="One of the survey's classes; without it, the class stays")
    undoes_id: Id | None = Field(None, description="The review to undo; else the caller's latest of the animal")
    blind: bool = Field(False, description="A second opinion, which does not change the count")
    seen: bool = Field(True, description="False if accepted in bulk without looking")
    shown: Shown | None = Field(None, description="Needed to overrule another person's verdict")


class BulkReview(NewReview):
    animal_id: Id | None = None
    sighting_id: Id | None = Field(None, description="The view that was shown; else the animal's best")


class NewReviews(Body):
    reviews: list[BulkReview] = Field(min_length=1, max_length=MAX_REVIEWS_PER_REQUEST)


class NewMissed(NewSighting):
    shown: Shown | None = Field(None, description="Needed to mark an animal that lies on another, or to overrule")


class Reviewed(BaseModel):
    reviews: list[ReviewView]
    animals: list[AnimalView] = Field(description="Those reviewed, as they now stand")
    count: Count
    stale: list[str] = Field(default=[], description="Sightings whose verdicts were refused for what was `shown`")


@counts_router.get("/surveys/{survey_id}/counts")
def get_counts(station: StationDep, _: Viewer, survey_id: Id, conditions: AnimalFilter) -> Count:
    """The animals found on the searched ground, and what that rests on. Filters narrow the animals alone."""
    with station.read() as session:
        return checked_count(session, survey_id, conditions)


@router.get("/surveys/{survey_id}/reviews")
def list_reviews(station: StationDep, _: Viewer, survey_id: Id, paging: PagingDep) -> Page[ReviewView]:
    """The oldest first, undone ones included."""
    with station.read() as session:
        query = select(Review).where(Review.survey_id == fetch(session, Survey, survey_id).id)
        rows, cursor = paging.rows(session, query, Review.id)
    return Page(items=list(map(ReviewView.model_validate, rows)), next_cursor=cursor)


@router.post("/surveys/{survey_id}/reviews", status_code=201)
def review_many(
    station: StationDep, caller: Operator, survey_id: Id, body: NewReviews, idempotency_key: IdempotencyKey = None
) -> Reviewed:
    """All are recorded, in order, or none is. Only those with a `sighting_id` and `shown` are refused singly."""
    opinions = [
        Opinion(Verdict(review.verdict), **review.model_dump(exclude={"verdict", "shown"}), shown=review.shown)
        for review in body.reviews
    ]
    answer = _record(
        station,
        caller,
        survey_id,
        idempotency_key,
        repr(opinions),
        lambda session: record_reviews(session, survey_id, caller.name, opinions),
    )
    checked = {str(opinion.sighting_id) for opinion in opinions if opinion.is_refused_singly}
    answer.stale = sorted(checked - {review.sighting_id for review in answer.reviews})
    return answer


@router.post("/animals/{animal_id}/reviews", status_code=201)
def review_animal(
    station: StationDep, caller: Operator, animal_id: Id, body: NewReview, idempotency_key: IdempotencyKey = None
) -> Reviewed:
    with station.read() as session:
        survey_id = find_animal(session, animal_id).survey_id
    bulk = NewReviews(reviews=[BulkReview(**dict(body), animal_id=animal_id)])
    return review_many(station, caller, survey_id, bulk, idempotency_key)


@router.post("/frames/{frame_id}/sightings", status_code=201)
def add_missed_animal(
    station: StationDep, caller: Operator, frame_id: Id, body: NewMissed, idempotency_key: IdempotencyKey = None
) -> Reviewed:
    """It counts at once. A box on a sighting that is there already confirms that, unless it was `shown` apart."""
    with station.read() as session:
        survey_id = fetch(session, FrameRow, frame_id).survey_id
    return _record(
        station,
        caller,
        survey_id,
        idempotency_key,
        repr((frame_id, NewSighting(xyxy_px=body.xyxy_px, species=body.species))),
        lambda session: [add_sighting(session, frame_id, body.xyxy_px, body.species, caller.name, body.shown)],
    )


def _record(
    station: Station,
    caller: Caller,
    survey_id: str,
    key: str | None,
    request: str,
    record: Callable[[Session], list[Review]],
) -> Reviewed:
    with station.write() as session:
        reviews = once(session, survey_id, caller.name, key, request, lambda: record(session))
    station.changes.publish(survey_id, "reviews")
    judged = select(Sighting.animal_id).where(Sighting.id.in_({review.sighting_id for review in reviews}))
    with station.read() as session:
        animals = session.scalars(select(Animal).where(Animal.id.in_(judged)).order_by(Animal.id))
        blur = survey_blur(session, survey_id, caller.blurred)
        return Reviewed(
            reviews=list(map(ReviewView.model_validate, reviews)),
            animals=[AnimalView.of(animal, blur) for animal in animals],
            count=checked_count(session, survey_id),
        )
