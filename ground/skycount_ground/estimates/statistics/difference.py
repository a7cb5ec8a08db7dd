"""The difference estimator (Särndal, Swensson and Wretman 1992): the machine's count, corrected by drawn reviews.

With g the machine's count of a unit, f a person's and p its chance of review, the total is
sum(g) + sum((f - g) / p) over the drawn units, with the variance sum((1 - p) ((f - g) / p)^2). For an animal, g is
lessened by its predicted error, which makes this a regression estimator.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skycount_ground.base.indices import NONE
from skycount_ground.estimates.statistics.findings import Classifications, Findings
from skycount_ground.estimates.statistics.intervals import t_value
from skycount_ground.estimates.statistics.prediction import Prediction, predict
from skycount_ground.review.samples.draws import LEAST_ERRORS, Kind, Pool

UNSEEN_ERRORS = 0.5  # of each kind, beyond those found: Jeffreys' prior for a rate
TRUST = 0.5  # a variance is never less than this share of what the errors' expected pattern implies
OTHER_SPECIES_RATE = 0.05  # of an animal's errors, the share that would add to any one other species
PRIOR_ANIMALS = 1  # added to each species' finds when unseen misses are shared out: Laplace's rule
UNSURE_VARIANCE = 1 / 12  # any share of the unsure animals, from none to all, may be real


@dataclass(frozen=True)
class Observations:
    """All that an estimate rests on, but for the searched areas."""

    pool: Pool
    animals: Classifications
    findings: Findings
    transect_strata: np.ndarray
    strata: int

    @cached_property
    def prediction(self) -> Prediction:
        return predict(self.pool, self.animals, self.findings)


@dataclass(frozen=True)
class VarianceModel:
    """The variance of a correction, in a form that also foretells it after more reviews."""

    pool: Pool
    rate: np.ndarray
    observed: np.ndarray  # (kind, stratum): the estimator's own variance
    errors: np.ndarray  # (kind,): squared errors in the sample, each in its unit's own shares
    fixed: np.ndarray  # (2, stratum): what no review lowers, as in `variances`
    misses_share: float  # of the allowance for misses that went unseen, what these species bear

    def variances(self, thresholds: np.ndarray | None = None) -> np.ndarray:
        """(2, stratum), in full and for the lower limit; now, or once the answers reach `thresholds`.

        A sample that found few errors, or found them only where chances were high, understates its variance. So no
        kind has less than its expected rates call for, nor the sum less than LEAST_ERRORS of any one kind would give.
        Errors that went unseen in windows can only add animals, so the lower limit makes no allowance for those,
        and each species has only its share of it. Those among animals bear on both limits: see `_one_more_error`.
        """
        now, exposure = self._now
        chances = self.pool.chances(thresholds)
        then, later = self._now if thresholds is None else self._expected(chances)
        is_animal = np.arange(len(Kind)) == Kind.ANIMAL
        one_error = _ratio(np.where(is_animal, 1.0, self.misses_share), later)[:, None] * then
        implied = TRUST * _ratio(self.errors, exposure)[:, None] * then + UNSEEN_ERRORS * one_error
        observed = self.observed * np.where(now > 0, _ratio(then, now), 1.0)
        floored = np.array([np.ones(len(Kind)), is_animal])[:, :, None]
        summed = np.maximum(observed, floored * implied).sum(1) + self.fixed + self._one_more_error(chances)
        return np.maximum(summed, LEAST_ERRORS * (floored * one_error).max(1))

    def error_scales(self) -> np.ndarray:
        """For each kind, the errors found over the errors expected, drawn towards one while there are few."""
        return (self.errors + 1) / (self._now[1] + 1)

    @cached_property
    def _now(self) -> tuple[np.ndarray, np.ndarray]:
        return self._expected(self.pool.chances())

    def _one_more_error(self, chances: np.ndarray) -> np.ndarray:
        """By stratum, the variance that one more wrong animal in the sample would add.

        Sure animals are seldom drawn, so each stands for many, and a few errors among them carry most of the variance.
        A sample that meets none of those has both too high an estimate and too low a variance, however many errors it
        found among the doubtful. So the error is put on each animal in proportion to its part in the expected variance.
        Only those errors that bear on these species are counted, so a rare one gets only its share.
        """
        pool, each = self.pool, _error_variances(self.pool, chances)
        reach = chances * each * (pool.kind == Kind.ANIMAL) * (pool.stratum != NONE)
        added = _by_kind_and_stratum(pool, self.rate * reach * each, self.observed.shape[1]).sum(0)
        return added / (float(pool.rate @ reach) or 1.0)

    def _expected(self, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """If the rates were right: the variance by kind and stratum, and the errors in the sample by kind."""
        pool = self.pool
        variance = self.rate * chances * _error_variances(pool, chances)
        exposure = np.bincount(pool.kind, self.rate * chances * (pool.key > 0), len(Kind))
        # A window reviewed before the draw still stands for ground that was not sent.
        exposure[Kind.AUDIT] += self.rate[(pool.kind == Kind.AUDIT) & (pool.key == 0)].sum()
        return _by_kind_and_stratum(pool, variance, self.observed.shape[1]), exposure


@dataclass(frozen=True)
class Correction:
    """Arrays by transect. The first four add up to `corrected`."""

    machine: np.ndarray
    false: np.ndarray  # not animals and duplicates, and those that a person gave to or took from another species
    missed: np.ndarray  # on ground that the aircraft sent as candidates
    unsent: np.ndarray  # on the rest, from the audits, beyond those that the machine counted in them
    confirmed: np.ndarray  # by a person, drawn or not: there cannot be fewer
    variance: VarianceModel

    @property
    def corrected(self) -> np.ndarray:
        return self.machine + self.false + self.missed + self.unsent


def worths(animals: Classifications, worth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each animal counts for, to the machine and to a person."""
    worth = np.append(worth, 0.0)
    return worth[animals.machine], worth[animals.person] * np.where(animals.unsure, 0.5, 1.0)


def correct(
    observations: Observations, worth: np.ndarray, parts: tuple[np.ndarray, np.ndarray] | None = None
) -> Correction:
    """The corrected number of animals, where one of each species counts for its `worth`, from 0 to 1.

    For a class, `parts` say how much of each animal is of it, to the machine and to a person.
    """
    pool, animals, rows = observations.pool, observations.animals, observations.findings
    # The index NONE reads an added last item: no animal is worth nothing, and what is not frozen is taken at its word.
    worth = np.append(worth, 0.0)
    inflation = np.append(pool.used / pool.chances(), 1.0)[rows.unit]
    machine, person = worths(animals, worth[:-1])
    if parts:
        machine, person = machine * parts[0], person * parts[1]
    weight, transect = rows.share / rows.sent, animals.transect[rows.animal]
    predicted = observations.prediction.errors(person - machine)
    error = ((person - machine - predicted) / (1 - observations.prediction.leverage))[rows.animal]
    change = weight * (predicted[rows.animal] + error * inflation)
    total = weight * machine[rows.animal] + change
    audited, counted = rows.audit != NONE, animals.machine[rows.animal] != NONE

    def by_transect(transects: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(transects, values, len(observations.transect_strata)).astype(float)

    in_audits = np.unique(rows.animal[audited])
    doubt = weight * inflation * (worth[animals.person] * animals.unsure)[rows.animal]
    stratum = observations.transect_strata[transect]
    fixed = UNSURE_VARIANCE * np.bincount(stratum, doubt, observations.strata) * doubt.sum()
    return Correction(
        machine=by_transect(animals.transect, machine),
        false=by_transect(transect, change * (counted & ~audited)),
        missed=by_transect(transect, change * (~counted & ~audited)),
        unsent=by_transect(transect, total * audited) - by_transect(animals.transect[in_audits], machine[in_audits]),
        confirmed=by_transect(animals.transect, person * (animals.judged & ~animals.unsure)),
        variance=_variance_model(
            observations, worth, rows.share * error, fixed + _audit_variance(observations, total, stratum)
        ),
    )


def _variance_model(
    observations: Observations, worth: np.ndarray, row_errors: np.ndarray, fixed: np.ndarray
) -> VarianceModel:
    pool, animals, rows = observations.pool, observations.animals, observations.findings
    frozen = rows.unit != NONE
    error = np.bincount(rows.unit[frozen], row_errors[frozen], len(pool)) * pool.used
    terms = _error_variances(pool, pool.chances()) * (error / pool.share) ** 2
    concerned = (pool.kind != Kind.ANIMAL) | (worth[pool.species] > 0)
    at_random = (pool.key > 0) | (pool.kind == Kind.AUDIT)
    # A window with several errors to expect has a larger square for that alone: Poisson's is rate * (1 + rate).
    squares = (error / pool.share) ** 2 / (1 + pool.rate * (pool.kind != Kind.ANIMAL))
    named = np.where(animals.judged, animals.person, animals.machine)
    found = np.bincount(named[named != NONE], minlength=len(worth) - 1) + PRIOR_ANIMALS
    return VarianceModel(
        pool=pool,
        rate=pool.rate * np.where(concerned, 1.0, OTHER_SPECIES_RATE) * (pool.stratum != NONE),
        observed=_by_kind_and_stratum(pool, terms, observations.strata),
        errors=np.bincount(pool.kind, squares * at_random, len(Kind)),
        fixed=fixed,
        # The root, since a missed herd is all of one species: the plain share covers as little as 90% in simulation.
        misses_share=(1 - found[worth[:-1] == 0].sum() / max(found.sum(), 1)) ** 0.5,
    )


def _error_variances(pool: Pool, chances: np.ndarray) -> np.ndarray:
    """What an error that is found in each unit adds to the estimated variance."""
    return (1 - chances * _covered(pool)) * (pool.share / (chances * pool.sent)) ** 2


def _covered(pool: Pool) -> np.ndarray:
    """The part of each unit's chance of being sent that its own variance covers. For animals, their audits' does."""
    return np.where(pool.kind == Kind.ANIMAL, 1.0, pool.sent)


def _audit_variance(observations: Observations, total: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """As in `VarianceModel.variances`: that from the aircraft's draw, beyond that of the audits' misses."""
    rows = observations.findings
    audited = np.flatnonzero(rows.audit != NONE)
    _, first, window = np.unique(rows.audit[audited], return_index=True, return_inverse=True)
    found = np.bincount(window, total[audited], len(first))
    missed = np.bincount(window, (total * observations.animals.missed[rows.animal])[audited], len(first))
    terms = (1 - rows.sent[audited[first]]) * (found**2 - missed**2)
    observed = np.bincount(stratum[audited[first]], terms, observations.strata)
    # A screener may miss whole herds, which few audits hit. So allow for more windows like those that held
    # some, and for its misses being as clumped as its finds.
    singly = np.bincount(stratum[audited], (total * rows.share * (1 / rows.sent - 1))[audited], observations.strata)
    unseen = 1 + LEAST_ERRORS / max(int(np.count_nonzero(terms)), 1)
    # Downwards, the ground that was not sent can do no more than hold nothing.
    nothing = (np.bincount(stratum[audited], total[audited], observations.strata) / t_value(np.inf)) ** 2
    return np.array(
        [unseen * np.maximum(observed, rows.typical_group_size * singly), np.minimum(observed, nothing)]
    ).clip(0)


def _by_kind_and_stratum(pool: Pool, values: np.ndarray, strata: int) -> np.ndarray:
    """Units on ground that is left out have the stratum NONE, and add nothing."""
    inside = pool.stratum != NONE
    cells = pool.kind[inside] * strata + pool.stratum[inside]
    return np.bincount(cells, values[inside], len(Kind) * strata).reshape(len(Kind), strata).astype(float)


def _ratio(numerator: np.ndarray | float, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(denominator.shape), where=denominator > 0)
