"""How long and how hard to train."""

import math
from dataclasses import dataclass

from skycount_core.errors import SkycountError

WARM_UP_SHARE, FINAL_RATE_SHARE = 0.04, 0.02


@dataclass(frozen=True)
class Recipe:
    """The schedule ends at `crops` or after `minutes`, whichever comes first, and is stretched to fit it."""

    crops: int | None = None
    minutes: float | None = None
    batch: int = 64  # of crops with the first side; other sides get as many pixels
    sides_px: tuple[int, ...] = (256,)  # of the crops, taken in turn, since windows come in all sizes
    learning_rate: float = 2e-3
    trunk_rate_share: float = 1.0  # a pretrained trunk learns more slowly, so that it keeps what it knows
    frozen_share: float = 0.0  # of the trunk's layers, counted from its input
    weight_decay: float = 0.05
    paste_share: float = 0.5  # of the crops, which get pasted animals and distractors
    vary_looks: bool = False  # other coats and painted objects, which mislead where colour or heat tells the species
    mined_at: tuple[float, ...] = (1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6)  # of the schedule: when hard negatives are sought
    cuda_graph: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        budgets = [budget for budget in (self.crops, self.minutes) if budget is not None]
        if not budgets or not all(0 < budget < math.inf for budget in budgets):
            raise SkycountError("training needs a number of crops or of minutes, above zero")
        if self.batch < 2:
            raise SkycountError("a batch needs at least 2 crops")

    def batch_at(self, side_px: int) -> int:
        return max(2, round(self.batch * (self.sides_px[0] / side_px) ** 2))

    def progress(self, crops: int, seconds: float) -> float:
        return min(1.0, max(crops / (self.crops or math.inf), seconds / 60 / (self.minutes or math.inf)))


def rate_share(progress: float) -> float:
    """A short warm-up, then half a cosine."""
    warm_up = min(1.0, 0.02 + progress / WARM_UP_SHARE)
    return warm_up * (FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * (1 + math.cos(math.pi * progress)) / 2)
