"""The verdicts that stand on animals, which a person must have been shown before overruling them."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.standing import stands
from skycount_ground.base.store.tables import Review, Sighting


def standing_verdicts(session: Session, animal_ids: Collection[str | None]) -> defaultdict[str | None, list[Review]]:
    """By animal, the oldest first. Blind reviews are left out, since they change nothing."""
    query = select(Sighting.animal_id, Review).join_from(Sighting, Review)
    query = query.where(Sighting.animal_id.in_(animal_ids), ~Review.blind, stands()).order_by(Review.id)
    verdicts = defaultdict[str | None, list[Review]](list)
    for animal_id, review in session.execute(query):
        verdicts[animal_id].append(review)
    return verdicts
