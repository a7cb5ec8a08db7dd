"""What a like size and colour say of two sightings being one animal."""

import numpy as np
from numpy.typing import NDArray

from skycount_core.geometry import Floats
from skycount_ground.detection.verification.appearance import STEPS_PER_LOG_UNIT
from skycount_ground.geometry.plane import Indices

# How far the logs of size, brightness and the two hues differ between views of one animal, and between two animals.
_SAME_SPREAD, _USUAL_OTHER_SPREAD = np.array([0.12, 0.15, 0.05, 0.05]), np.array([0.25, 0.3, 0.08, 0.08])
_USUAL_PAIRS = 10
_CHANGED_SHARE = 0.2  # of views in which glare, shade or a turn on the back changes the look altogether


class Likeness:
    """How much a like size and colour say. In a flock of look-alikes that is nothing, so the survey's own
    `neighbours` set the measure: pairs of sightings side by side in one frame, which are surely two animals.
    """

    def __init__(self, diagonal_m: Floats, appearance: NDArray[np.uint8], neighbours: tuple[Indices, Indices]) -> None:
        colour = np.where(appearance[:, :1] > 0, appearance / STEPS_PER_LOG_UNIT, np.nan)
        self._traits = np.column_stack([np.log(diagonal_m), colour]).astype(np.float32)
        squares = (self._traits[neighbours[0]] - self._traits[neighbours[1]]) ** 2
        summed = np.nansum(squares, 0) + _USUAL_PAIRS * _USUAL_OTHER_SPREAD**2
        other = np.sqrt(summed / (np.isfinite(squares).sum(0) + _USUAL_PAIRS))
        self._other_spread = np.maximum(other, _SAME_SPREAD)

    def odds(self, first: Indices, second: Indices) -> Floats:
        """Of one animal against two."""
        squares = (self._traits[first] - self._traits[second]) ** 2
        log_odds = np.log(self._other_spread / _SAME_SPREAD) - squares * (_SAME_SPREAD**-2 - self._other_spread**-2) / 2
        log_odds = np.nan_to_num(log_odds)
        size, colour = _CHANGED_SHARE + (1 - _CHANGED_SHARE) * np.exp([log_odds[:, 0], log_odds[:, 1:].sum(1)])
        return size * colour
