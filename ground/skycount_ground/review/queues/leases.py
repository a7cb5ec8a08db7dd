"""Consoles take items, keep them, and give them back. The caller commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.verdicts import standing_verdicts
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, insert_new, lock
from skycount_ground.base.store.tables import Sighting, Survey
from skycount_ground.review.queues.contents import Queue, among, size_of, waiting
from skycount_ground.review.verdicts.tables import Lease

LEASE = timedelta(minutes=3)


@dataclass(frozen=True)
class Leased:
    taken: list[str]
    lost: list[str]
    elsewhere: int


def lease(
    session: Session,
    survey_id: str,
    operator: str,
    console_id: str,
    queue: Queue,
    keep: Sequence[str],
    take: int,
    ahead: int = 0,
) -> Leased:
    """The console then holds `keep`, less what others took while its lease had lapsed, and up to `take` new items.

    It gets `ahead` more if that leaves as many for each other console, and for one that has yet to come.
    """
    lock(session, f"leases {survey_id}")
    survey = fetch(session, Survey, survey_id)
    holder, of_survey = f"{console_id} {operator}", Lease.survey_id == survey_id
    session.execute(delete(Lease).where(of_survey, (Lease.holder == holder) | (Lease.until < now())))
    held = select(Lease.subject_id).where(of_survey, Lease.stage == queue.stage)
    others = session.scalar(held.with_only_columns(func.count(Lease.holder.distinct()))) or 0
    items = waiting(session, survey_id, queue, operator)
    lost = {*session.scalars(held.where(Lease.subject_id.in_(keep)))}
    if keep and not queue.is_of_windows and queue != Queue.BLIND:  # searches and second opinions overrule nothing
        lost |= _settled(session, items.where(among(queue, keep)), operator, keep)
    row = {"survey_id": survey_id, "stage": queue.stage, "desk": holder, "until": now() + LEASE}
    insert_new(session, Lease, [{**row, "subject_id": subject_id} for subject_id in keep])
    if not take + ahead or survey.finalised_at:
        return Leased([], sorted(lost), 0)
    plenty = take + ahead * (others + 2)
    free = list(session.scalars(items.where(~among(queue, held)).limit(plenty)))
    taken = free[: take + ahead * (len(free) == plenty)]
    insert_new(session, Lease, [{**row, "subject_id": subject_id} for subject_id in taken])
    elsewhere = (
        size_of(session, items.where(among(queue, held.where(Lease.holder != holder)))) if len(taken) < take else 0
    )
    return Leased(taken, sorted(lost), elsewhere)


def _settled(session: Session, still_waiting: Select[Any], operator: str, keep: Sequence[str]) -> set[str]:
    """The sightings that are gone, whose animal another operator has judged last, or that show one kept before them."""
    waiting_ids = set(session.scalars(still_waiting))
    named = select(Sighting.id, Sighting.animal_id).where(Sighting.id.in_({*keep, *waiting_ids}))
    animal_of = {row.id: row.animal_id for row in session.execute(named)}
    done = {*animal_of.values()} - {animal_of.get(sighting_id) for sighting_id in waiting_ids}
    verdicts = standing_verdicts(session, done).items()
    spoken_for = {None} | {animal for animal, reviews in verdicts if reviews[-1].operator != operator}
    settled = set()
    for sighting_id in dict.fromkeys(keep):
        if animal_of.get(sighting_id) in spoken_for:
            settled.add(sighting_id)
        spoken_for.add(animal_of.get(sighting_id))
    return settled
