"""What the machine and people found, weighted so that ground seen in several frames counts once."""

from dataclasses import dataclass

import numpy as np

from skycount_ground.base.indices import NONE
from skycount_ground.geometry.effort.cover import Cover


@dataclass(frozen=True)
class Classifications:
    """Parallel arrays. Species are indices, and NONE means not an animal."""

    unit: np.ndarray  # in the pool; NONE if it is not frozen
    missed: np.ndarray  # no unit stands for it: it counts only through the drawn windows that show it
    transect: np.ndarray
    machine: np.ndarray
    person: np.ndarray  # the machine's species until a person has answered
    unsure: np.ndarray
    judged: np.ndarray


@dataclass(frozen=True)
class Findings:
    """One row for each animal; or, where it is known only through windows, for each of those."""

    animal: np.ndarray
    unit: np.ndarray  # whose review tells the truth about it; NONE if a review would be certain
    audit: np.ndarray  # the audit window that it rests on, or NONE
    share: np.ndarray
    sent: np.ndarray
    typical_group_size: float  # the animals in an audit window, averaged over the counted animals that are in one


def weigh(animals: Classifications, cover: Cover, window_units: np.ndarray) -> Findings:
    """An animal on ground that only audits brought down stands for those on the like ground that none did."""
    shares, audit = cover.shares(), cover.audit[cover.window]
    missed = animals.missed[cover.point]
    unit = np.where(missed, window_units[cover.window], animals.unit[cover.point])
    pairs = (shares > 0) & np.where(missed, unit != NONE, audit)
    plain = ~animals.missed
    plain[cover.point[pairs]] = False
    whole, window = np.flatnonzero(plain), cover.window[pairs]
    groups = np.bincount(cover.window[audit & (animals.machine != NONE)[cover.point]])
    return Findings(
        animal=np.concatenate([whole, cover.point[pairs]]),
        unit=np.concatenate([animals.unit[whole], unit[pairs]]),
        audit=np.concatenate([np.full(len(whole), NONE), np.where(audit[pairs], window, NONE)]),
        share=np.concatenate([np.ones(len(whole)), shares[pairs]]),
        sent=np.concatenate([np.ones(len(whole)), cover.sent[window]]),
        typical_group_size=float(groups @ groups / max(groups.sum(), 1)),
    )
