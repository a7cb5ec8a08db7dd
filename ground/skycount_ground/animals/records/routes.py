from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core import pictures
from skycount_ground.animals.records.service import find_animal, shown_sighting
from skycount_ground.animals.records.views import AnimalView, ReviewView
from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.rest.responses import PICTURE, picture_response
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, FrameRow, Review, Sighting, Status, Survey
from skycount_ground.surveys.blur import survey_blur
from skycount_ground.surveys.filters import AnimalFilter
from skycount_ground.surveys.frames.cutting import CROP_SIDE_PER_LENGTH, crop_area, cut
from skycount_ground.surveys.frames.views import SightingView

router = APIRouter(tags=["animals"])

FEW_ANIMALS = 2000
CROP_PX = 192
CropSize = Annotated[int, Query(ge=16, le=1024, description="The side of the square picture")]
CropContext = Annotated[float, Query(ge=1, le=8, description="The side of the ground shown, in the animal's lengths")]


class AnimalDetail(AnimalView):
    sightings: list[SightingView]
    reviews: list[ReviewView]


@router.get("/surveys/{survey_id}/animals")
def list_animals(
    station: StationDep,
    caller: Viewer,
    survey_id: Id,
    paging: PagingDep,
    conditions: AnimalFilter,
    status: Status | None = None,
    counted: bool | None = None,
    order: Literal["id", "score", "-score"] = "id",
) -> Page[AnimalView]:
    """Those that count or have been reviewed. `counted=false` also gives those that the machine does not believe."""
    if status:
        conditions.append(Animal.status == status)
    if counted is not None or status == Status.UNREVIEWED:
        conditions.append(Animal.counted == (counted is not False))
    elif status is None:
        conditions.append(Animal.counted | (Animal.status != Status.UNREVIEWED))
    query = select(Animal).where(Animal.survey_id == survey_id, *conditions)
    key = [Animal.id] if order == "id" else [Animal.score, Animal.id]
    with station.read() as session:
        fetch(session, Survey, survey_id)
        # Walking all the animals in order to find a rare few is slow, and the database cannot foresee it.
        few = session.scalars(query.with_only_columns(Animal.id).limit(FEW_ANIMALS)).all()
        if len(few) < FEW_ANIMALS:
            query = select(Animal).where(Animal.id.in_(few))
        rows, cursor = paging.rows(session, query, *key, descending=order == "-score")
        blur = survey_blur(session, survey_id, caller.blurred)
    return Page(items=[AnimalView.of(animal, blur) for animal in rows], next_cursor=cursor)


@router.get("/animals/{animal_id}")
def get_animal(station: StationDep, caller: Viewer, animal_id: Id) -> AnimalDetail:
    """With all its views and reviews. If association has joined it to another animal, the answer is that one."""
    with station.read() as session:
        animal = find_animal(session, animal_id)
        its_own = Sighting.animal_id == animal.id
        sightings = session.scalars(select(Sighting).where(its_own).order_by(Sighting.score.desc(), Sighting.id)).all()
        reviews = session.scalars(select(Review).join(Sighting).where(its_own).order_by(Review.id)).all()
        view = AnimalView.of(animal, survey_blur(session, animal.survey_id, caller.blurred))
        return AnimalDetail.model_validate({**dict(view), "sightings": sightings, "reviews": reviews})


@router.get("/animals/{animal_id}/crop", **PICTURE)
def get_animal_crop(
    station: StationDep,
    _: Viewer,
    animal_id: Id,
    size_px: CropSize = CROP_PX,
    context: CropContext = CROP_SIDE_PER_LENGTH,
) -> Response:
    """Its best view, with the animal in the middle."""
    with station.read() as session:
        return _crop(station, session, shown_sighting(session, find_animal(session, animal_id)), size_px, context)


@router.get("/sightings/{sighting_id}/crop", **PICTURE)
def get_sighting_crop(
    station: StationDep,
    _: Viewer,
    sighting_id: Id,
    size_px: CropSize = CROP_PX,
    context: CropContext = CROP_SIDE_PER_LENGTH,
) -> Response:
    with station.read() as session:
        return _crop(station, session, fetch(session, Sighting, sighting_id), size_px, context)


def _crop(station: Station, session: Session, sighting: Sighting, size_px: int, context: float) -> Response:
    frame = fetch(session, FrameRow, sighting.frame_id)
    return picture_response(
        pictures.encode(cut(session, station.pictures, frame, crop_area(sighting, context), size_px))
    )
