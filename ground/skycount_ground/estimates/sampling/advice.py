"""A forecast in words."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, Field

from skycount_ground.estimates.sampling.review_sample import ReviewSample, ground_audited
from skycount_ground.estimates.statistics.forecast import Forecast
from skycount_ground.geometry.effort.design import LEAST_ANSWERS
from skycount_ground.review.samples.draws import Kind
from skycount_ground.review.samples.sufficiency import unaudited_flights

MORE_AUDITS = (
    "Beyond that a person must search ground that the aircraft did not send. Upload the flight's pictures to this "
    "survey, or put the card back where it was counted, and draws can reach all of it. The reviews are kept."
)


class Needed(BaseModel):
    target: float
    best: float | None = Field(description="The precision with everything reviewed that the station can reach")
    reviews: int | None = Field(description="About this many more, the queue included; null if none would do")
    animals: int | None = None
    windows: int | None = None
    worthwhile: int | None = Field(default=None, description="If none would do, about this many would still narrow it")
    transects: int | None = Field(
        default=None, description="About this many in all, if the sample has too few for the target"
    )
    done: bool = Field(
        default=False, description="The target is reached, or more reviews would hardly narrow the interval"
    )
    drawable: int | None = Field(
        default=None, description="The most that a draw would add now; null if it would cut more from the originals"
    )
    draw_due: bool = Field(
        default=False, description="Some animals or windows enter the interval only with a draw, even if it adds none"
    )
    advice: str


def advise(sample: ReviewSample, found: Forecast | None, target: float, more_ground: Callable[[], bool]) -> Needed:
    """`more_ground` says whether draws can reach the ground which the aircraft did not send."""
    if found is None:
        return Needed(
            target=target, best=None, reviews=None, advice="There is no estimate with an interval to narrow yet."
        )
    reviews, animals = len(found.kinds), int(np.count_nonzero(found.kinds == Kind.ANIMAL))
    best, more_audits = found.best, found.more_audits or LEAST_ANSWERS * unaudited_flights(sample.inventory)
    if more_audits and not found.transects and more_ground():
        best, reviews = target if sample.inventory.design.sampled else 0.0, found.held + more_audits
    elif 0 < best <= target and not sample.inventory.design.sampled and more_ground():
        best = 0.0
    if best <= target:
        advice = _about(target, reviews) if reviews else f"{_plus_minus(target)} is reached: the reviewing is done."
        amounts = {"reviews": reviews, "animals": animals, "windows": reviews - animals}
        return Needed.model_validate({"target": target, "best": best, "done": not reviews, "advice": advice, **amounts})
    limit = f"everything reviewed it would be {_plus_minus(best)}."
    still = _about(found.aim, reviews) if reviews else "The reviewing is done: more would hardly narrow the interval."
    if found.transects:
        flown = len(sample.inventory.design.transect_strata)
        lack = f"{_plus_minus(target)} needs more transects, about {found.transects:,} in all."
        worth = f"About {reviews:,} more reviews are worth making." if reviews else still
        sentences = [lack, f"With these {flown:,} and {limit}", worth]
    else:
        # What reviews can still do comes first, so that their limit is not taken for the present precision.
        sentences = [still, *_why_wide(sample, found), f"{_plus_minus(target)} is out of reach: with {limit}"]
        sentences += [MORE_AUDITS] * bool(found.more_audits)
    advice = " ".join(sentences)
    return Needed(
        target=target,
        best=best,
        reviews=None,
        worthwhile=reviews,
        transects=found.transects,
        done=not reviews,
        advice=advice,
    )


def _why_wide(sample: ReviewSample, found: Forecast) -> list[str]:
    if not (len(found.kinds) and found.fears_misses and len(sample.observations.pool)):
        return []
    share = ground_audited(sample.inventory, sample.answers.searched) or 0
    return [
        f"The interval is still wide because a person has searched only {share:.1%} of the ground, "
        "and the machine may have missed animals on the rest."
    ]


def _about(precision: float, reviews: int) -> str:
    return f"About {reviews:,} more to review for {_plus_minus(precision)}."


def _plus_minus(precision: float) -> str:
    return f"±{round(100 * precision, 1 if precision < 0.1 else 0):g}%"
