"""What is kept of each animal so that it can be scored again, as one row of numbers, and the score that it gives."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from skycount_core.geometry import Floats
from skycount_core.model_file import Species
from skycount_ground.animals.scoring.covariates import DEFAULT_WEIGHTS, Histories, covariates
from skycount_ground.detection.verification.appearance import APPEARANCE_BYTES, EMBEDDING_BYTES
from skycount_ground.geometry.plane import Flags, Indices

Features = NDArray[np.float16]

LOG_ODDS, TRENDS, LIKENESS = 0, slice(1, 3), slice(3, None)
WIDTH = 4 + APPEARANCE_BYTES + EMBEDDING_BYTES
# Two unlike animals lie about one apart in LIKENESS by their embeddings, and a little more for colour and length.
COLOUR_SCALE, LENGTH_SCALE, EMBEDDING_SCALE = 0.85, 1.1, EMBEDDING_BYTES**0.5
LEAST_SCORE = 0.0001
SCORE_DIGITS = 4


def features_of(histories: Histories, possible: Flags, weights: Mapping[str, float] | None) -> Features:
    """`histories` are of the `possible` animals alone. The others have log odds of minus infinity.

    A verifier's own `weights` rest on its embeddings, so an animal that has none is scored without them.
    """
    values = covariates(histories)
    default, own = (
        sum(chosen.get(name, 0.0) * column for name, column in values.items())
        for chosen in (DEFAULT_WEIGHTS, weights or DEFAULT_WEIGHTS)
    )
    features = np.zeros((len(possible), WIDTH), np.float16)
    features[:, LOG_ODDS] = -np.inf
    features[possible, :-EMBEDDING_BYTES] = np.column_stack(
        [
            np.where(histories.embedding.any(1), own, default),
            values["herd"] - 0.5,
            values["probe"],
            np.log(histories.length_m) / LENGTH_SCALE,
            histories.colour / COLOUR_SCALE,
        ]
    )
    features[possible, -EMBEDDING_BYTES:] = histories.embedding / EMBEDDING_SCALE
    return features


def margins(species: Sequence[Species], kind: Indices, score: Floats) -> Floats:
    """How far scores are above their species' thresholds, in logits."""
    return logit(score.clip(LEAST_SCORE, 1 - LEAST_SCORE)) - _threshold_logits(species)[kind]


def scores(species: Sequence[Species], kind: Indices, log_odds: NDArray[np.floating]) -> Floats:
    """The inverse of `margins`: even odds lie at the species' threshold, so animals and boxes count by one rule."""
    score = expit(log_odds + _threshold_logits(species)[kind]).round(SCORE_DIGITS)
    return np.where(np.isneginf(log_odds), 0.0, score.clip(LEAST_SCORE))


def _threshold_logits(species: Sequence[Species]) -> Floats:
    return logit(np.clip([one.threshold for one in species], LEAST_SCORE, 1 - LEAST_SCORE))
