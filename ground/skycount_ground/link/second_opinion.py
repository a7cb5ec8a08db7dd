"""The screener as a second opinion. The two models are fooled by different things, and agree on most animals."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from skycount_core.geometry import Floats
from skycount_ground.link.sightings import Sightings

NO_DOUBT_SCORE = 0.7  # the screener's
DOUBT_LOGITS = 2.0  # off the score of an animal that the screener saw nothing of
SURE_SCORE = 0.8  # the verifier's; such animals show whether the screener can be trusted here
USUAL_ANIMALS = 20  # how many of them its usual good record is worth
USELESS_DOUBT = 0.1  # its mean doubt of them, at which its opinion is worth nothing


def screened_scores(sightings: Sightings, windows: Sequence[Floats]) -> Floats:
    """The score of the best window that holds each sighting. `windows` is as for `find_looks`."""
    scores, centres_px = np.zeros(len(sightings)), sightings.centre_px
    for own, rows in zip(sightings.slices(len(windows)), windows, strict=True):
        (x, y), (left, top, right, bottom, _, score) = centres_px[own].T[..., None], rows.T
        scores[own] = (score * ((x >= left) & (x < right) & (y >= top) & (y < bottom))).max(1, initial=0)
    return scores


def with_doubt(score: Floats, screened: Floats) -> Floats:
    """Lower the animals' scores where their best `screened` score is faint, unless this screener often errs so."""
    doubt = (1 - screened / NO_DOUBT_SCORE).clip(0)
    of_sure = doubt[score >= SURE_SCORE]
    trust = max(0.0, 1 - of_sure.sum() / (len(of_sure) + USUAL_ANIMALS) / USELESS_DOUBT)
    return np.where(doubt * trust > 0, expit(logit(score) - DOUBT_LOGITS * trust * doubt), score)
