"""Telling whether an animal has changed since an operator was shown it, in a way that bears on their verdict."""

from collections.abc import Sequence

from pydantic import Field

from skycount_ground.animals.counts.standing import STATUS_AFTER
from skycount_ground.base.rest.fields import Body, Id
from skycount_ground.base.store.tables import Review, Verdict

MAX_SHOWN = 1000


class Shown(Body):
    """What the operator knew of the animal."""

    review_ids: list[Id] = Field([], max_length=MAX_SHOWN, description="Its reviews that they were shown")
    amends: bool = Field(False, description="They also know their own reviews of it, and are changing their mind")
    apart_from: list[Id] = Field([], max_length=MAX_SHOWN, description="Neighbours that were shown as other animals")


def is_stale(
    shown: Shown,
    operator: str,
    verdict: Verdict,
    species: str | None,
    class_name: str | None,
    standing: Sequence[Review],
    sighting_ids: Sequence[str],
) -> bool:
    """True if the verdict goes against one that was not shown, or rejects a double that has since been merged.

    `standing` and `sighting_ids` are the animal's as it is now. An animal's id is that of one of its sightings.
    """
    if verdict == Verdict.REJECT and not set(shown.apart_from).isdisjoint(sighting_ids):
        return True
    return any(
        (STATUS_AFTER[review.verdict], review.species) != (STATUS_AFTER[verdict], species)
        or (class_name is not None and review.class_name not in (None, class_name))
        for review in standing
        if review.id not in shown.review_ids and not (shown.amends and review.operator == operator)
    )
