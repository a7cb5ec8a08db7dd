"""Which animals a webhook has not been told of. The caller commits."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Select, exists, insert, literal, select
from sqlalchemy.orm import Session

from skycount_ground.animals.records.views import AnimalView
from skycount_ground.base.store.database import insert_new
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Animal, Sighting, Status, Survey
from skycount_ground.publishing.webhooks.tables import Announced, Webhook
from skycount_ground.surveys.blur import survey_blur
from skycount_ground.surveys.service import spellings

ANIMALS_PER_MESSAGE = 100


class Message(BaseModel):
    type: Literal["animals.found"] = "animals.found"
    survey_id: str
    survey_name: str
    animals: list[AnimalView]


def _wanted(session: Session, webhook: Webhook, survey: Survey) -> Select[Any]:
    query = select(Animal).where(Animal.survey_id == survey.id, Animal.counted)
    if webhook.species:
        known = spellings(session, survey)
        query = query.where(Animal.species.in_([known.get(name, name) for name in webhook.species]))
    return query.where(Animal.status == Status.CONFIRMED) if webhook.confirmed_only else query


def pass_over_known(session: Session, webhook: Webhook) -> None:
    """The animals that a new webhook would have been told of are not new."""
    for survey in session.scalars(select(Survey)).all():
        known = _wanted(session, webhook, survey).with_only_columns(literal(webhook.id), Animal.id)
        session.execute(insert(Announced).from_select(["webhook_id", "sighting_id"], known))


def new_animals(session: Session, webhook: Webhook, survey: Survey) -> Sequence[Animal]:
    told = exists().where(
        Sighting.animal_id == Animal.id, Announced.webhook_id == webhook.id, Announced.sighting_id == Sighting.id
    )
    # An animal whose sightings a new verifier has dropped could never be marked as told.
    shown = exists().where(Sighting.animal_id == Animal.id)
    return session.scalars(_wanted(session, webhook, survey).where(~told, shown).limit(ANIMALS_PER_MESSAGE)).all()


def compose(session: Session, webhook: Webhook, survey: Survey) -> None:
    """Give the webhook its next message, if the survey has new animals."""
    if not (animals := new_animals(session, webhook, survey)):
        return
    shown = session.scalars(select(Sighting.id).where(Sighting.animal_id.in_([animal.id for animal in animals])))
    insert_new(session, Announced, [{"webhook_id": webhook.id, "sighting_id": one} for one in shown.all()])
    blur = survey_blur(session, survey.id, not webhook.exact_positions)
    views = [AnimalView.of(animal, blur) for animal in animals]
    webhook.message = Message(survey_id=survey.id, survey_name=survey.name, animals=views).model_dump_json()
    webhook.message_id = f"msg_{random_id()}{random_id()}"
