"""The screener as a second opinion. The two models are fooled by different things, and agree on most animals."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from skycount_core.geometry import Floats
from skycount_ground.animals.association.occasions import in_windows
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.plane import Flags, Indices

NO_DOUBT_SCORE = 0.7  # the screener's
DOUBT_LOGITS = 2.0  # off the score of an animal that the screener saw nothing of
NEIGHBOUR_M = 15.0  # this near to one of its kind that both models are sure of, a doubted animal is mostly real
# The verifier's surest animals show whether the screener can be trusted here.
SURE_SCORE, SUREST_SHARE = 0.8, 0.2
USUAL_ANIMALS = 20  # how many of them the screener's usual good record is worth
USELESS_DOUBT, USELESS_DOUBT_OF_A_SPECIES = 0.1, 0.25  # its mean doubt of them, at which its opinion is worth nothing


def screened_scores(sightings: Sightings, windows: Sequence[Floats]) -> Floats:
    """The score of the best window that holds each sighting. `windows` is as for `find_occasions`."""
    scores, centres_px = np.zeros(len(sightings)), sightings.centre_px
    for own, rows in zip(sightings.slices(len(windows)), windows, strict=True):
        *_, score = rows.T
        scores[own] = (score * in_windows(centres_px[own], rows)).max(1, initial=0)
    return scores


def with_doubt(score: Floats, screened: Floats, species: Indices, counted: Flags, spots_m: Floats) -> Floats:
    """Lower the scores of lone animals whose best `screened` score is faint, unless this screener often errs so.

    `counted` is by the verifier alone, and `spots_m` come from `search_spots`.
    """
    if not counted.any():
        return score
    doubt = (1 - screened / NO_DOUBT_SCORE).clip(0)
    sure = score >= min(SURE_SCORE, np.quantile(score[counted], 1 - SUREST_SHARE))
    doubts, animals = np.bincount(species, doubt * sure), np.bincount(species, sure)
    overall = doubts.sum() / (animals.sum() + USUAL_ANIMALS) / USELESS_DOUBT
    trust = (1 - np.maximum(overall, doubts / (animals + USUAL_ANIMALS) / USELESS_DOUBT_OF_A_SPECIES)).clip(0)
    among_kind_m = np.column_stack([spots_m, 2 * NEIGHBOUR_M * species])
    alone = np.ones(len(score), bool)
    agreed = KDTree(among_kind_m[sure & (doubt == 0)])
    alone[doubt > 0] = np.isinf(agreed.query(among_kind_m[doubt > 0], distance_upper_bound=NEIGHBOUR_M)[0])
    lowered = DOUBT_LOGITS * trust[species] * doubt * alone
    return np.where(lowered > 0, expit(logit(score) - lowered), score)
