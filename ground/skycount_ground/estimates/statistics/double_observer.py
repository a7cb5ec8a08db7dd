"""What two independent observers both missed: Chapman's (1951) estimator, with Chao's (1987) log-normal interval."""

import math
from typing import NamedTuple

from skycount_ground.estimates.statistics.intervals import t_value


class Missed(NamedTuple):
    value: float
    se: float
    low: float
    high: float


def missed_by_both(both: int, first_alone: int, second_alone: int) -> Missed | None:
    """None if they found no animal in common."""
    if not both:
        return None
    value, se = _chapman(both, first_alone, second_alone)
    # Half an animal is added to each cell, or an observer who found nothing alone would prove that none was missed.
    middle, spread = _chapman(both + 0.5, first_alone + 0.5, second_alone + 0.5)
    factor = math.exp(t_value(math.inf) * math.sqrt(math.log1p((spread / middle) ** 2)))
    return Missed(value, se, float(math.floor(min(value, middle / factor))), float(math.ceil(middle * factor)))


def _chapman(both: float, first_alone: float, second_alone: float) -> tuple[float, float]:
    value = first_alone * second_alone / (both + 1)
    return value, math.sqrt(value * (both + first_alone + 1) * (both + second_alone + 1) / ((both + 1) * (both + 2)))
