"""How a model does on the reviews that were held back from training."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from skycount_core.detections import Detections
from skycount_core.detector import Detector
from skycount_core.reviewed import ReviewedWindow
from skycount_training.evaluate.metrics import overlapping
from skycount_training.evaluate.run import MIN_SCORE
from skycount_training.learn.lessons import is_held_back

SAME_SPOT_IOU = 0.3
MAX_LOST_SHARE = 0.02
CLEAR_SIGMAS = 2


@dataclass(frozen=True)
class Standing:
    confirmed: int
    found: int  # of the confirmed
    misnamed: int  # of those found
    rejected: int
    false: int  # of the rejected, those that it would count

    @property
    def errors(self) -> int:
        return self.confirmed - self.found + self.misnamed + self.false

    def improves_on(self, old: "Standing") -> bool:
        return self.errors < old.errors and not self.is_worse_than(old)

    def is_worse_than(self, old: "Standing") -> bool:
        return self.errors > old.errors or self.found < (1 - MAX_LOST_SHARE) * old.found

    def clearly_beats(self, other: "Standing") -> bool:
        """By more than chance would give."""
        return self.improves_on(other) and other.errors - self.errors >= CLEAR_SIGMAS * other.errors**0.5

    @property
    def can_be_clearly_beaten(self) -> bool:
        return self.errors >= CLEAR_SIGMAS**2


def standing(detector: Detector, windows: Iterable[ReviewedWindow]) -> Standing:
    """In the windows as they were sent. An animal counts if its mean score over its views reaches the threshold."""
    kinds = detector.info.species
    views, verdicts = defaultdict(list), {}
    for window in windows:
        held = [one for one in window.sightings if one.crop_xyxy_px and is_held_back(one.animal_id)]
        if not held:
            continue
        (found,) = detector.detect([window.picture], MIN_SCORE)
        spots = Detections.of([one.xyxy_px for one in held], np.ones(len(held)), np.zeros(len(held)))
        spot, box, overlaps = overlapping(spots, found)
        spot, box = spot[overlaps >= SAME_SPOT_IOU], box[overlaps >= SAME_SPOT_IOU]
        scores = np.zeros((len(held), len(kinds)))
        np.maximum.at(scores, (spot, found.species[box]), found.scores[box])
        for one, by_species in zip(held, scores, strict=True):
            views[one.animal_id].append(by_species)
            verdicts[one.animal_id] = one

    confirmed = [one for one in verdicts.values() if one.verdict == "confirmed"]
    counted_as = {}
    for animal_id, seen in views.items():
        kind = kinds[np.sum(seen, 0).argmax()]
        if np.max(seen, 1).mean() >= kind.threshold:
            counted_as[animal_id] = kind.name
    right = [counted_as[one.animal_id] == one.species for one in confirmed if one.animal_id in counted_as]
    return Standing(
        len(confirmed), len(right), right.count(False), len(verdicts) - len(confirmed), len(counted_as) - len(right)
    )
