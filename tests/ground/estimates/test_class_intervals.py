"""Made-up colonies with pups, which the machine misses more often than adults."""

from functools import cache, partial

import numpy as np
import pytest

from skycount_ground.animals.classes.proposals import class_chances
from skycount_ground.base.indices import NONE
from skycount_ground.estimates.statistics.classes import estimate_classes, share_out
from skycount_ground.estimates.statistics.intervals import interval
from skycount_ground.estimates.statistics.population import corrected_strata
from tests.simulated_survey import ONE_SPECIES, Setting, review

RUNS, MARKS = 200, 40
reviewed = cache(review)


def surveyed(seed, pup_length_m):
    """Each class's truth and interval, and the species' estimate."""
    design, observations, _, whole = reviewed(Setting(frames=6, animals=400, reviews=200, rounds=1), seed)
    rng, animals = np.random.default_rng([seed, 1]), observations.animals
    real = animals.person != NONE
    is_pup = rng.random(len(real)) < np.where(animals.machine == NONE, 0.7, 0.25)
    length_m = np.where(is_pup, pup_length_m, 1.6) * rng.lognormal(0, 0.15, len(real))
    seen = animals.judged.copy()
    seen[rng.choice(np.flatnonzero(real & (animals.machine != NONE)), MARKS, replace=False)] = True
    given = np.where(seen & real, is_pup, NONE)
    chances = class_chances(length_m, rng.normal(0, 0.12, (len(real), 35)), given, 2)
    parts = estimate_classes(observations, ONE_SPECIES, chances, given, partial(corrected_strata, design))
    return np.bincount(is_pup[real]), [interval(one) for one in share_out(whole.estimate, parts)], whole.estimate


@pytest.mark.parametrize("pup_length_m", [1.0, 1.6], ids=["length tells", "nothing tells"])
def test_intervals_hold_each_class(pup_length_m):
    truths, spans, wholes = zip(*(surveyed(seed, pup_length_m) for seed in range(RUNS)), strict=True)
    low, estimate, high = np.moveaxis([[(one.low, one.estimate, one.high) for one in pair] for pair in spans], 2, 0)
    assert estimate.sum(1) == pytest.approx(wholes)
    assert (((low <= truths) & (truths <= high)).mean(0) >= 0.9).all()
    assert estimate.mean(0) == pytest.approx(np.mean(truths, 0), rel=0.05)
    assert ((high - low).mean(0) < 2 * 3.92 * (estimate - truths).std(0)).all()
