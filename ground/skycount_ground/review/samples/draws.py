"""Which units a person reviews, and with what chance.

Each unit gets one random number u when it is frozen, and the key u / size. Units of a kind are served in the order
of their keys. If the first unanswered one has the key t, those before it are a Poisson sample in which each unit had
the chance min(1, size * t). So a person may stop anywhere, and a later round extends the same sample. This is priority
sampling (Duffield, Lund and Thorup 2007).
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from skycount_ground.geometry.effort.design import LEAST_ANSWERS


class Kind(IntEnum):
    ANIMAL = 0
    CANDIDATE = 1
    AUDIT = 2


# A sample that finds no errors leaves room for about three. This many errors' variance gives an interval that wide.
LEAST_ERRORS = 2.0


@dataclass(frozen=True)
class Pool:
    """The frozen units, as parallel arrays."""

    kind: np.ndarray
    stratum: np.ndarray
    species: np.ndarray  # what the machine took an animal for; -1 for a window
    rate: np.ndarray  # the errors that the unit is expected to hold, by the machine's own scores
    share: np.ndarray  # what one such error counts for: an audit of ground that k frames show counts 1 / k
    sent: np.ndarray  # the chance that the aircraft sent it
    size: np.ndarray
    key: np.ndarray  # 0 for a unit that was reviewed before it was frozen
    late: np.ndarray  # frozen when the answers had already passed its key; it is owed one, and holds up no others
    drawn: np.ndarray
    answered: np.ndarray

    def __len__(self) -> int:
        return len(self.kind)

    def with_drawn(self, units: np.ndarray) -> "Pool":
        drawn = self.drawn.copy()
        drawn[units] = True
        return replace(self, drawn=drawn)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """For each kind, the key at which the unbroken run of answers ends."""
        # An answer that nobody drew is somebody's choice. It counts once the draw reaches it, or when none are left.
        complete = np.bincount(self.kind[~self.answered], minlength=len(Kind)) == 0
        return np.where(complete, np.inf, self.first_keys(~(self.drawn & self.answered)))

    @cached_property
    def used(self) -> np.ndarray:
        """The units whose answers make up the sample."""
        return (self.key < self.thresholds[self.kind]) | (self.key == 0)

    @cached_property
    def required(self) -> np.ndarray:
        """The units without whose answers the figures are provisional: each kind's first, and the late ones."""
        required = self.used.copy()
        for kind in Kind:
            units = np.flatnonzero((self.kind == kind) & (self.key > 0) & (self.stratum >= 0))
            required[units[np.argsort(self.key[units], kind="stable")[:LEAST_ANSWERS]]] = True
        return required

    @cached_property
    def measured(self) -> np.ndarray:
        """For each kind, whether anything is known of its errors: a drawn unit is answered, or none is left to be."""
        drawn, left = self.used & self.answered & (self.key > 0), ~self.answered & (self.stratum >= 0)
        return np.isin(list(Kind), self.kind[drawn]) | ~np.isin(list(Kind), self.kind[left])

    def first_keys(self, among: np.ndarray) -> np.ndarray:
        among = among & (self.key > 0) & ~self.late
        return np.array([self.key[among & (self.kind == kind)].min(initial=np.inf) for kind in Kind])

    def chances(self, thresholds: np.ndarray | None = None) -> np.ndarray:
        """Each unit's chance of review, given that it was sent."""
        thresholds = self.thresholds if thresholds is None else thresholds
        return np.where(self.key == 0, 1.0, np.minimum(self.size * thresholds[self.kind], 1.0))


def freeze(
    rng: np.random.Generator,
    *,
    kind: np.ndarray,
    stratum: np.ndarray,
    species: np.ndarray,
    rate: np.ndarray,
    share: np.ndarray,
    sent: np.ndarray,
    expansion: np.ndarray,
    reviewed: np.ndarray,
) -> Pool:
    """Give units their keys. Sizes follow the spread that each adds to the estimate, which is Neyman's allocation."""
    size = np.sqrt(rate) * share * expansion / sent
    key = np.where(reviewed, 0.0, (1 - rng.random(len(kind))) / size)
    return Pool(
        kind, stratum, species, rate, share, sent, size, key, np.zeros_like(reviewed), reviewed.copy(), reviewed.copy()
    )


def upcoming(pool: Pool, error_scales: np.ndarray, kinds: tuple[Kind, ...] = tuple(Kind)) -> np.ndarray:
    """The units not yet drawn, in the order that narrows the interval fastest. Each kind stays in its keys' order.

    `error_scales` says how each kind's errors have so far compared with their expected rates. One more review lowers
    the variance by its kind's scale over its key squared; and by more while the kind's sample is so small that the
    variance rests on its floor.
    """
    urgency = np.zeros(len(pool))
    for kind in kinds:
        units = np.flatnonzero((pool.kind == kind) & (pool.key > 0))
        units = units[np.argsort(pool.key[units], kind="stable")]
        urgency[units] = pool.key[units] / np.sqrt(error_scales[kind] + LEAST_ERRORS / pool.rate[units].cumsum())
    urgency[pool.used] = 0  # the sample already counts on these late ones
    waiting = np.flatnonzero(~pool.drawn & np.isin(pool.kind, kinds))
    return waiting[np.lexsort([urgency[waiting], ~pool.required[waiting]])]
