import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_ground.base.indices import NONE
from skycount_ground.estimates.statistics.difference import Observations, correct
from skycount_ground.estimates.statistics.expectations import animal_rates
from skycount_ground.estimates.statistics.findings import Classifications, Findings
from skycount_ground.estimates.statistics.intervals import Quantity, add, change, divide, interval
from skycount_ground.estimates.statistics.jolly import jolly
from skycount_ground.geometry.effort.cover import Cover
from skycount_ground.review.samples.draws import Kind, freeze, upcoming
from tests.simulated_survey import SETTINGS, summarise


def test_jolly_gives_the_worked_example():
    # R = 2, residuals 0, 2 and -2, n = 3 and N = 30.
    found = jolly(np.array([2.0, 6, 4]), np.array([1.0, 2, 3]), 60)
    assert (found.value, found.variance, found.df) == pytest.approx((120, 30 * 27 / 3 * 8 / 2, 2))


def test_counting_noise_adds_only_what_the_scatter_lacks():
    animals, areas = np.array([2.0, 16, 4]), np.array([1.0, 2, 3])
    assert jolly(animals, areas, 60, 5.0).variance == pytest.approx(jolly(animals, areas, 60).variance + 10 * 5)


def test_one_transect_gives_no_interval():
    span = interval(add([jolly(np.array([5.0]), np.array([1.0]), 10), Quantity(3, 4)]))
    assert (span.estimate, span.se, span.low, span.high) == (53, None, None, None)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=6), st.floats(1.01, 100))
def test_a_sample_never_has_an_interval_of_zero_width(animals, expansion):
    span = interval(jolly(np.array(animals, float), np.ones(len(animals)), len(animals) * expansion))
    assert 0 <= span.low <= span.estimate < span.high


def test_the_interval_is_log_normal_with_the_symmetric_one_beside_it():
    span, factor = interval(Quantity(100, 400, 10)), math.exp(2.228139 * math.sqrt(math.log(1.04)))
    assert (span.low, span.high) == pytest.approx((100 / factor, 100 * factor))
    assert (span.symmetric_low, span.symmetric_high) == pytest.approx((55.4372, 144.5628))


def test_degrees_of_freedom_are_satterthwaites():
    assert add([Quantity(0, 4, 2), Quantity(0, 12, 6)]).df == pytest.approx(256 / (8 + 24))


def test_availability_divides_once_and_adds_squared_cvs():
    found = divide(Quantity(300, 900), 0.6, 0.12)
    assert (found.value, found.cv) == pytest.approx((500, math.hypot(0.1, 0.2)))


def test_change_states_what_it_could_have_detected():
    found = change(Quantity(100, 9), Quantity(200, 64), years=2)
    assert (found.rate, found.rate_se, found.detected) == (pytest.approx(math.log(2) / 2), pytest.approx(0.025), True)
    assert found.detectable_increase == pytest.approx(math.expm1(2.801585 * 0.05))
    assert change(Quantity(0, 1), Quantity(5, 1), 1) is None


def test_the_machine_is_as_likely_to_be_wrong_as_its_odds_say():
    score, threshold = np.array([0, 0.2, 0.6, 0.6, 0.9, 1, 0.9]), np.array([0.5, 0.5, 0.6, 0.5, 0.75, 0.5, np.inf])
    assert animal_rates(score, threshold) - 0.01 == pytest.approx([0, 0.2, 0.5, 0.4, 0.25, 0, 0])


def animal_pool(seed, rate):
    zeros, ones = np.zeros(len(rate), int), np.ones(len(rate))
    labels = {"kind": zeros, "stratum": zeros, "species": zeros, "reviewed": zeros > 0}
    return freeze(np.random.default_rng(seed), **labels, rate=rate, share=ones, sent=ones, expansion=ones)


@pytest.mark.parametrize("answers", [3, 12])
def test_every_unit_has_its_stated_chance_wherever_the_operator_stops(answers):
    rate, weights = np.geomspace(0.02, 0.5, 20), []
    for seed in range(1500):
        pool = animal_pool(seed, rate)
        drawn = upcoming(pool, np.ones(len(Kind)))[:15]
        pool = replace(pool.with_drawn(drawn), answered=np.isin(np.arange(20), drawn[:answers]))
        weights.append(pool.used / pool.chances())
    error = np.std(weights, 0) / math.sqrt(len(weights))
    assert (np.abs(np.mean(weights, 0) - 1) <= 4 * error + 0.002).all()


def test_answers_count_up_to_the_first_gap_and_chosen_ones_not_at_all():
    pool = animal_pool(0, np.full(10, 0.1))
    order = np.argsort(pool.key)
    pool = replace(pool.with_drawn(order[:5]), answered=np.isin(np.arange(10), order[[0, 1, 3, 8]]))
    assert set(np.flatnonzero(pool.used)) == set(order[:2])


def test_a_late_unit_that_the_sample_counts_on_is_drawn_first():
    pool = animal_pool(0, np.full(4, 0.1))
    kind, key = np.array([Kind.ANIMAL, *[Kind.AUDIT] * 3]), np.array([0.1, 5, 6, 7])
    pool = replace(pool, kind=kind, key=key, late=key == 5, drawn=key == 6, answered=key == 6)
    assert upcoming(pool, np.ones(len(Kind))).tolist() == [1, 0, 3]


def reviewed_animals(pool, is_false, reviews, worth=(1.0,)):
    """The correction once so many of the pool's animals have been drawn and judged."""
    pool = pool.with_drawn(upcoming(pool, np.ones(len(Kind)))[:reviews])
    pool, rows, nobody = replace(pool, answered=pool.drawn), np.arange(len(pool)), np.zeros(len(pool), bool)
    person = np.where(is_false & pool.drawn, NONE, pool.species)
    animals = Classifications(rows, nobody, 0 * rows, pool.species, person, nobody, pool.drawn)
    findings = Findings(rows, rows, np.full(len(rows), NONE), pool.share, pool.sent, 0.0)
    return correct(Observations(pool, animals, findings, np.zeros(1, int), 1), np.array(worth))


def test_a_rare_species_does_not_bear_the_doubt_about_a_common_one():
    is_gull = np.arange(2005) < 5
    pool = replace(animal_pool(0, np.full(2005, 0.01)), species=is_gull.astype(int))
    seals, gulls = (reviewed_animals(pool, np.zeros(2005, bool), 300, worth).variance for worth in np.eye(2))
    one_error = (1 - 300 / 2005) / (300 / 2005) ** 2
    added = [variance._one_more_error(variance.pool.chances()).sum() for variance in (seals, gulls)]
    assert added == pytest.approx([one_error, 0.052 * one_error], rel=0.2)


def test_errors_among_doubtful_animals_leave_room_for_one_among_the_sure():
    # All 40 doubtful animals were reviewed, and 20 were false. Each of the 360 sure ones had the chance 0.2.
    is_doubtful = np.arange(400) < 40
    pool = animal_pool(0, np.where(is_doubtful, 0.5, 0.001))
    pool = replace(pool, key=np.where(is_doubtful, 0.1, (np.arange(400) - 40) / 360 + 1e-9) / pool.size)
    found = reviewed_animals(pool, np.arange(400) < 20, 40 + 72)
    one_sure_error = (1 - 0.2) / 0.2**2
    assert found.corrected.sum() == pytest.approx(380)
    assert found.variance.variances().ravel() == pytest.approx(one_sure_error, abs=1)
    assert not reviewed_animals(pool, np.arange(400) < 20, 400).variance.variances().any()


@given(st.integers(1, 6), st.integers(0, 3), st.floats(0.01, 1))
def test_ground_counts_once_however_many_windows_show_it(frames, candidates, chance):
    audit = np.arange(frames + candidates) < frames  # as if every frame's audit had drawn it
    windows = np.arange(len(audit))
    cover = Cover(0 * windows, windows, np.array([frames]), np.where(audit, chance, 1), audit, windows)
    assert cover.shares().sum() == pytest.approx(1)
    assert not candidates or not cover.shares()[audit].any()


@pytest.mark.parametrize("name", ["colony, screener misses 30%", "colony, as many false as real", "strips, 2% audits"])
def test_simulated_surveys_are_unbiased_and_covered(name):
    found = summarise(SETTINGS[name], 150)
    assert abs(found["bias"]) < 0.04
    assert found["coverage"] >= 0.9
    assert found["width_over_spread"] < 1.45
