"""The verdicts that stand on animals, which a person must have been shown before overruling them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.standing import STATUS_AFTER, in_force, stands
from skycount_ground.base.store.tables import Review, Sighting, Status


def standing_verdicts(session: Session, animal_ids: Collection[str | None]) -> defaultdict[str | None, list[Review]]:
    """By animal, the oldest first. Blind reviews are left out, since they change nothing."""
    query = select(Sighting.animal_id, Review).join_from(Sighting, Review)
    query = query.where(Sighting.animal_id.in_(animal_ids), ~Review.blind, stands()).order_by(Review.id)
    verdicts = defaultdict[str | None, list[Review]](list)
    for animal_id, review in session.execute(query):
        verdicts[animal_id].append(review)
    return verdicts


def finding(review: Review) -> tuple[Status, str | None]:
    """What it makes of its animal, class aside."""
    return STATUS_AFTER[review.verdict], review.species


def upheld(standing: Sequence[Review]) -> list[Review]:
    """Of one animal's standing verdicts, the one that decides it and those that agree with that."""
    deciding = in_force((None, review) for review in standing)
    return [review for review in standing if finding(review) == finding(deciding[None])]
