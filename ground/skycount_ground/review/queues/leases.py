"""Consoles take items, keep them, and give them back. The caller commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, insert_new, lock
from skycount_ground.base.store.tables import Survey
from skycount_ground.review.queues.contents import Queue, among, size_of, waiting
from skycount_ground.review.queues.tables import Lease

LEASE = timedelta(minutes=3)


@dataclass(frozen=True)
class Leased:
    taken: list[str]
    lost: list[str]
    elsewhere: int


def lease(
    session: Session, survey_id: str, operator: str, console_id: str, queue: Queue, keep: Sequence[str], take: int
) -> Leased:
    """The console then holds `keep`, less what others took while its lease had lapsed, and up to `take` new items."""
    lock(session, f"leases {survey_id}")
    survey = fetch(session, Survey, survey_id)
    holder, of_survey = f"{console_id} {operator}", Lease.survey_id == survey_id
    session.execute(delete(Lease).where(of_survey, (Lease.holder == holder) | (Lease.until < now())))
    held = select(Lease.subject_id).where(of_survey, Lease.stage == queue.stage)
    lost = list(session.scalars(held.where(Lease.subject_id.in_(keep))))
    row = {"survey_id": survey_id, "stage": queue.stage, "desk": holder, "until": now() + LEASE}
    insert_new(session, Lease, [{**row, "subject_id": subject_id} for subject_id in keep])
    if not take or survey.finalised_at:
        return Leased([], lost, 0)
    items = waiting(session, survey_id, queue, operator)
    taken = list(session.scalars(items.where(~among(queue, held)).limit(take)))
    insert_new(session, Lease, [{**row, "subject_id": subject_id} for subject_id in taken])
    elsewhere = (
        size_of(session, items.where(among(queue, held.where(Lease.holder != holder)))) if len(taken) < take else 0
    )
    return Leased(taken, lost, elsewhere)
