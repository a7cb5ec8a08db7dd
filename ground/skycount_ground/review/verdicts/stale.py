"""Telling whether an animal has changed since an operator was shown it, in a way that bears on their verdict."""

from collections.abc import Sequence

from pydantic import Field

from skycount_ground.animals.counts.standing import STATUS_AFTER
from skycount_ground.animals.counts.verdicts import finding, upheld
from skycount_ground.base.rest.fields import Body, Id
from skycount_ground.base.store.tables import Review, Verdict

MAX_SHOWN = 1000


class Shown(Body):
    """What the operator knew of the animal."""

    review_ids: list[Id] = Field(default=[], max_length=MAX_SHOWN, description="Its reviews that they were shown")
    amends: bool = Field(
        default=False,
        description="They also know their own reviews of it, and are changing their mind. "
        "With a mark: their own marks in that frame were shown, as other animals",
    )
    apart_from: list[Id] = Field(
        default=[], max_length=MAX_SHOWN, description="Neighbours that were shown as other animals"
    )


def overruled(
    shown: Shown | None,
    operator: str,
    verdict: Verdict,
    species: str | None,
    class_name: str | None,
    standing: Sequence[Review],
) -> list[Review]:
    """Those of an animal's `standing` verdicts that this one goes against, and that the operator did not know of.

    One who does not say what was `shown` is taken to know their own, and those that others have overruled already.
    """
    if shown is None:
        shown, standing = Shown(amends=True), upheld(standing)
    return [
        review
        for review in standing
        if review.id not in shown.review_ids and not (shown.amends and review.operator == operator)
        if finding(review) != (STATUS_AFTER[verdict], species)
        or (class_name is not None and review.class_name not in (None, class_name))
    ]
