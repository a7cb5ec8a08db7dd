from datetime import datetime

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import func, select

from skycount_core.signatures import new_secret
from skycount_ground.base.accounts.roles import Admin
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Survey
from skycount_ground.publishing.webhooks.messages import pass_over_known
from skycount_ground.publishing.webhooks.sending import check_url
from skycount_ground.publishing.webhooks.tables import Webhook
from skycount_ground.surveys.service import spellings

router = APIRouter(tags=["webhooks"])

MAX_WEBHOOKS = 20


class NewWebhook(Body):
    url: str = Field(max_length=2000, description="https, unless the receiver is on the station's own machine")
    species: list[Name] = Field([], max_length=200, description="Empty means all")
    confirmed_only: bool = Field(False, description="Wait until a person has confirmed the animal")
    exact_positions: bool = Field(False, description="Else they are blurred as for a viewer")


class WebhookView(View):
    id: str
    url: str
    species: list[str]
    confirmed_only: bool
    exact_positions: bool
    created_at: datetime
    delivered_at: datetime | None
    error: str | None = Field(description="Why the latest message has not been delivered")


class CreatedWebhook(WebhookView):
    secret: str = Field(description="Signs each message. Shown only once")
    unknown_species: list[str] = Field([], description="Those that no survey has yet; check their spelling")


@router.get("/webhooks")
def list_webhooks(station: StationDep, _: Admin, paging: PagingDep) -> Page[WebhookView]:
    with station.read() as session:
        rows, cursor = paging.rows(session, select(Webhook), Webhook.created_at, Webhook.id)
    return Page(items=list(map(WebhookView.model_validate, rows)), next_cursor=cursor)


@router.post("/webhooks", status_code=201)
def create_webhook(station: StationDep, _: Admin, body: NewWebhook) -> CreatedWebhook:
    """From now on, each animal that comes to be counted, in any survey, is posted to the URL once."""
    check_url(body.url)
    species = sorted({name.casefold() for name in body.species})
    webhook = Webhook(**{**dict(body), "species": species}, id=random_id(), secret=new_secret())
    with station.write() as session:
        if (session.scalar(select(func.count()).select_from(Webhook)) or 0) >= MAX_WEBHOOKS:
            raise ConflictError(f"a station may have at most {MAX_WEBHOOKS} webhooks")
        session.add(webhook)
        session.flush()
        pass_over_known(session, webhook)
        known = {name for survey in session.scalars(select(Survey)).all() for name in spellings(session, survey)}
    created = CreatedWebhook.model_validate(webhook)
    created.unknown_species = [name for name in species if name not in known]
    return created


@router.delete("/webhooks/{webhook_id}", status_code=204)
def delete_webhook(station: StationDep, _: Admin, webhook_id: Id) -> None:
    with station.write() as session:
        session.delete(fetch(session, Webhook, webhook_id))
