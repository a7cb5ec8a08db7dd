from typing import Literal

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.tables import Survey
from skycount_ground.publishing.details.service import publication_of
from skycount_ground.publishing.details.tables import Publication

router = APIRouter(tags=["exports"])

MAX_AUTHORS, MAX_SPECIES = 200, 200
Licence = Literal["CC0-1.0", "CC-BY-4.0", "CC-BY-NC-4.0"]


class NewPublication(Body):
    authors: list[Name] = Field([], max_length=MAX_AUTHORS)
    licence: Licence | None = None
    scientific_names: dict[Name, Name] = Field({}, max_length=MAX_SPECIES, description='{"seal": "Phoca vitulina"}')


class PublicationView(View):
    authors: list[str] = Field([])
    licence: Licence | None = None
    scientific_names: dict[str, str] = Field({}, description="By species, in lower case")
    saved: bool = Field(False, description="If false, these are the latest of any survey, and no export uses them")


@router.get("/surveys/{survey_id}/publication")
def get_publication(station: StationDep, _: Viewer, survey_id: Id) -> PublicationView:
    """What its report and its Darwin Core Archive carry."""
    with station.read() as session:
        own = publication_of(session, fetch(session, Survey, survey_id))
        shown = own or session.scalar(select(Publication).order_by(Publication.saved_at.desc()).limit(1))
    return PublicationView.model_validate(shown or {}).model_copy(update={"saved": own is not None})


@router.put("/surveys/{survey_id}/publication", status_code=204)
def put_publication(station: StationDep, _: Operator, survey_id: Id, body: NewPublication) -> None:
    """A finalised survey takes these too, since they change no figure."""
    names = {species.casefold(): name for species, name in body.scientific_names.items()}
    with station.write() as session:
        lock(session, survey_id)
        fetch(session, Survey, survey_id)
        session.merge(Publication(survey_id=survey_id, saved_at=now(), **dict(body) | {"scientific_names": names}))
    station.changes.publish(survey_id, "survey")
