"""The terms of the logistic model that says whether an animal is real, from its views, neighbours and survey."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from skycount_core.geometry import Floats
from skycount_ground.geometry.plane import Flags, Indices, sum_by

# For a verifier whose file has no weights of its own. They assume nothing about how its species live, and one view at
# the threshold is even odds. training/recipes/scoring.py fits them.
DEFAULT_WEIGHTS = {"margin": 1.1, "views": 0.9, "misses": -1.66, "screener_doubt": -2.94}

NEIGHBOURS = 16
HERD_LENGTHS = 9.0
OVERLAP_LENGTHS = 0.25
SURE_MARGIN, CLEAR_PROBE = 1.5, 0.6
# What a survey is taken to be like until its own animals say otherwise, and how many animals that prior is worth.
USUAL_SCREENED, USUAL_SCREENED_ANIMALS = 0.9, 5
USUAL_SURE_SHARE, USUAL_SURE_ANIMALS = 0.55, 30
NOVELTY_RANGE = (-0.1, 0.25)  # about that of the flights that the weights were fitted on
SCREENER_TOLERANCE = 0.8


@dataclass(frozen=True)
class Histories:
    """Each animal's detection history. Means are over its views."""

    species: Indices
    margin: Floats  # the mean logit of the verifier's scores, less that of the species' threshold
    found: Floats  # the occasions that found it
    missed: Floats  # and those that did not
    screened: Floats  # the screener's best score
    length_m: Floats
    spots_m: Floats  # from `search_spots`
    colour: Floats
    embedding: Floats  # zeros if the verifier gives none
    in_mosaic: Flags

    def __getitem__(self, rows: np.ndarray) -> "Histories":
        return Histories(*(column[rows] for column in vars(self).values()))


def covariates(histories: Histories) -> dict[str, Floats]:
    """What is taken from the whole survey is rounded, so that one more frame seldom changes every score."""
    species, margin, probe = histories.species, histories.margin, histories.embedding[:, 0]
    misses, is_sure = np.log1p(histories.missed / histories.found.clip(1)), margin > SURE_MARGIN
    belief = expit(0.7 * margin + 2 * probe - misses - 1)  # roughly, its chance before its neighbours are known

    def species_mean(values: Floats, weight: Floats | Flags, usual: float = 0.0, worth: float = 1e-9) -> Floats:
        sums, weights = (sum_by(species, part, species.max(initial=0) + 1) for part in (weight * values, weight))
        return ((sums + usual * worth) / (weights + worth))[species]

    log_length = np.log(histories.length_m)
    usual_log_length = species_mean(log_length, belief + 1e-3).round(1)
    herd, clutter, overlap = _neighbourhood(histories, belief, np.exp(usual_log_length))
    # A screener that is blind to a species or a site doubts its surest animals too, and then its doubt says nothing.
    usual_screened = species_mean(histories.screened, is_sure, USUAL_SCREENED, USUAL_SCREENED_ANIMALS)
    # On ground that it does not know, the verifier is sure of few even of the clear animals in herds.
    in_herds = herd * belief * (probe > CLEAR_PROBE)
    unsure = (in_herds * (USUAL_SURE_SHARE - is_sure)).sum() / (in_herds.sum() + USUAL_SURE_ANIMALS)
    return {
        "intercept": np.ones(len(margin)),
        "margin": margin,
        "probe": probe,
        "views": np.log(histories.found.clip(1)) * ~histories.in_mosaic,  # its pieces overlap in the same pixels
        "mosaic": histories.in_mosaic.astype(float),
        "misses": misses,
        "screener_doubt": (SCREENER_TOLERANCE * usual_screened.round(2) - histories.screened).clip(0),
        "novelty": np.full(len(margin), np.clip(unsure, *NOVELTY_RANGE).round(2)),
        "excess_length": (log_length - usual_log_length).clip(0),
        "herd": herd,
        "clutter": clutter,
        "overlap": overlap,
    }


def _neighbourhood(histories: Histories, belief: Floats, usual_length_m: Floats) -> tuple[Floats, ...]:
    """Each animal's `herd`, `clutter` and `overlap`.

    Those are the chance that one of its kind is near, the logarithm of one more than the look-alikes that are near, and
    the chance that it is a second box on a likelier animal.
    """
    if len(belief) < 2:
        return tuple(np.zeros((3, len(belief))))
    ranks = np.arange(1, min(NEIGHBOURS + 1, len(belief)) + 1)
    apart_m, other = KDTree(histories.spots_m).query(histories.spots_m, ranks)
    is_other = other != np.arange(len(belief))[:, None]
    others, look_alikes = belief[other] * is_other, (1 - belief[other]) * is_other
    of_its_kind = histories.species[other] == histories.species[:, None]
    near = np.exp(-0.5 * (apart_m / (HERD_LENGTHS * usual_length_m[:, None])) ** 2)
    longer_m = np.maximum(histories.length_m[other], histories.length_m[:, None])
    upon = np.exp(-0.5 * (apart_m / (OVERLAP_LENGTHS * longer_m)) ** 2) * (others > belief[:, None])
    herd = -np.expm1(-(others * of_its_kind * near).sum(1))
    return herd, np.log1p((look_alikes * near).sum(1)), (others * upon).max(1)
