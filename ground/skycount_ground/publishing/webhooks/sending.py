"""Delivers each webhook's messages in order, at least once, however long the receiver is away."""

import time
from datetime import timedelta

import httpx
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from skycount_core.enrolment import is_loopback
from skycount_core.signatures import signature
from skycount_ground.base.errors import StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import lock
from skycount_ground.base.store.tables import Review, Survey
from skycount_ground.publishing.webhooks.messages import compose, new_animals, retracted_ids
from skycount_ground.publishing.webhooks.tables import Webhook

TIMEOUT_S = 10
CLAIM = timedelta(seconds=60)
MAX_PAUSE_S = 300


def check_url(url: str) -> None:
    try:
        parsed = httpx.URL(url)
        host = parsed.host
    except (httpx.InvalidURL, ValueError) as error:
        raise StationError(f"url: {error}") from None
    if not host or not (parsed.scheme == "https" or (parsed.scheme == "http" and is_loopback(host))):
        raise StationError("url: it must begin with https://, or with http:// for a receiver on the station itself")


class Sender:
    def __init__(self, station: Station) -> None:
        self.station = station
        self._told: dict[tuple[str, str], object] = {}  # by webhook and survey, the state that held nothing new

    def send_due(self) -> bool:
        """Whether any message was sent."""
        with self.station.read() as session:
            due = session.scalars(select(Webhook).where(Webhook.due_at <= now())).all()
            work = [(webhook, None if webhook.message else self._survey_with_news(session, webhook)) for webhook in due]
        claimed = (self._claim(webhook.id, survey_id) for webhook, survey_id in work if webhook.message or survey_id)
        return sum(self._deliver(webhook) for webhook in claimed if webhook) > 0

    def _survey_with_news(self, session: Session, webhook: Webhook) -> str | None:
        last_review = select(func.max(Review.id)).where(Review.survey_id == Survey.id).scalar_subquery()
        for survey, review_id in session.execute(select(Survey, last_review)).all():
            state = survey.revision, survey.linked_revision, review_id
            if self._told.get((webhook.id, survey.id)) != state:
                if new_animals(session, webhook, survey) or retracted_ids(session, webhook, survey):
                    return survey.id
                self._told[webhook.id, survey.id] = state
        return None

    def _claim(self, webhook_id: str, survey_id: str | None) -> Webhook | None:
        """So that of several stations on one database, only one sends."""
        with self.station.write() as session:
            lock(session, "webhooks")
            webhook = session.scalar(select(Webhook).where(Webhook.id == webhook_id, Webhook.due_at <= now()))
            if webhook and not webhook.message and survey_id and (survey := session.get(Survey, survey_id)):
                compose(session, webhook, survey)
            if not webhook or not webhook.message:
                return None
            webhook.due_at = now() + CLAIM
            return webhook

    def _deliver(self, webhook: Webhook) -> bool:
        outcome: dict[str, object]
        if error := _post(webhook):
            pause = timedelta(seconds=min(2 ** min(webhook.failures, 16), MAX_PAUSE_S))
            outcome = {"failures": webhook.failures + 1, "due_at": now() + pause}
        else:
            outcome = {"failures": 0, "due_at": now(), "delivered_at": now(), "message": None, "message_id": None}
        with self.station.write() as session:
            still_its_own = Webhook.id == webhook.id, Webhook.message_id == webhook.message_id
            session.execute(update(Webhook).where(*still_its_own).values(error=error, **outcome))
        return error is None


def _post(webhook: Webhook) -> str | None:
    """Why the receiver did not take the message. Redirects are not followed, and the answer's body is not read."""
    message_id, body, timestamp_s = str(webhook.message_id), str(webhook.message).encode(), int(time.time())
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp_s),
        "webhook-signature": signature(webhook.secret, message_id, timestamp_s, body),
    }
    by_proxy = not is_loopback(httpx.URL(webhook.url).host)
    try:
        with httpx.stream(
            "POST", webhook.url, content=body, headers=headers, timeout=TIMEOUT_S, trust_env=by_proxy
        ) as response:
            return None if response.is_success else f"the receiver answered {response.status_code}"
    except (httpx.HTTPError, ValueError, OverflowError) as error:
        return f"the receiver was not reached ({type(error).__name__})"
