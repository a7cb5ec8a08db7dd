"""Which animals a webhook has not been told of, and which it must take back. The caller commits."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Select, delete, exists, insert, literal, select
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
    type: Literal["animals.found", "animals.retracted"]
    survey_id: str
    survey_name: str
    animals: list[AnimalView] = []
    retracted_ids: list[str] = []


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


def retracted_ids(session: Session, webhook: Webhook, survey: Survey) -> list[str]:
    """Of the animals told of, those that the webhook would not be told of now, or that were another's double."""
    wanted = _wanted(session, webhook, survey).with_only_columns(Animal.id).subquery()
    told = (
        select(Announced.animal_id, wanted.c.id)
        .outerjoin(Sighting, Sighting.id == Announced.sighting_id)
        .outerjoin(wanted, wanted.c.id == Sighting.animal_id)
        .where(
            Announced.webhook_id == webhook.id,
            Announced.sighting_id.startswith(survey.id),
            Announced.animal_id.is_not(None),
        )
    )
    pairs = session.execute(told.distinct()).all()
    # Each animal is stood for by one of those told of: the one with its own id, if there is one.
    standing = {now: was for was, now in sorted(pairs, key=lambda pair: (pair[0] == pair[1], pair[0])) if now}
    return sorted({str(was) for was, _ in pairs} - set(standing.values()))[:ANIMALS_PER_MESSAGE]


def compose(session: Session, webhook: Webhook, survey: Survey) -> None:
    """Give the webhook its next message, if the survey has news."""
    if retracted := retracted_ids(session, webhook, survey):
        session.execute(delete(Announced).where(Announced.webhook_id == webhook.id, Announced.animal_id.in_(retracted)))
        message = Message(
            type="animals.retracted", retracted_ids=retracted, survey_id=survey.id, survey_name=survey.name
        )
    elif animals := new_animals(session, webhook, survey):
        shown = select(Sighting.id, Sighting.animal_id).where(Sighting.animal_id.in_([one.id for one in animals]))
        rows = [
            {"webhook_id": webhook.id, "sighting_id": row.id, "animal_id": row.animal_id}
            for row in session.execute(shown)
        ]
        insert_new(session, Announced, rows)
        blur = survey_blur(session, survey.id, not webhook.exact_positions)
        message = Message(
            type="animals.found",
            animals=[AnimalView.of(one, blur) for one in animals],
            survey_id=survey.id,
            survey_name=survey.name,
        )
    else:
        return
    webhook.message, webhook.message_id = message.model_dump_json(), f"msg_{random_id()}{random_id()}"
