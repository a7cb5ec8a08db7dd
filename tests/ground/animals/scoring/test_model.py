from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from skycount_core.counting import counts
from skycount_core.model_file import Species, read_model
from skycount_ground.animals.scoring.correction import Correction, learn_correction
from skycount_ground.animals.scoring.covariates import Histories, covariates
from skycount_ground.animals.scoring.features import LOG_ODDS, WIDTH, features_of, scores
from skycount_ground.animals.scoring.logistic import fit_logistic


def histories(east_m, margin=1.0, species=0, screened=0.9, probe=0.0, in_mosaic=False):
    """Animals a metre long, in a row, each seen once."""
    east_m, margin, species, screened, probe = np.broadcast_arrays(east_m, margin, species, screened, probe)
    ones, embedding = np.ones(len(east_m)), np.outer(probe, np.eye(32)[0])
    spots_m = np.outer(east_m, [1.0, 0, 0])
    looks = ones, spots_m, 0 * spots_m, embedding
    return Histories(species.astype(int), margin, ones, 0 * ones, screened, *looks, np.full(len(ones), in_mosaic))


def log_odds(animals, weights=None):
    return features_of(animals, np.ones(len(animals.margin), bool), weights)[:, LOG_ODDS]


def test_no_animals_have_no_features():
    assert features_of(histories([]), np.zeros(0, bool), None).shape == (0, WIDTH)


@pytest.mark.parametrize(("apart_m", "species", "in_herd"), [(3, 0, True), (60, 0, False), (3, 1, False)])
def test_a_herd_is_near_and_of_one_kind(apart_m, species, in_herd):
    herd = covariates(histories([0, apart_m], 3, species=[0, species]))["herd"]
    assert herd[0] > 0.4 if in_herd else herd[0] < 0.001


def test_clutter_is_the_doubtful_things_nearby_whatever_their_kind():
    among_animals, among_stones, far_from_stones = (
        covariates(histories(east_m, [3, margin, margin], species=[0, 1, 1]))["clutter"][0]
        for east_m, margin in (([0, 2, 4], 9), ([0, 2, 4], -4), ([0, 90, 92], -4))
    )
    assert max(among_animals, far_from_stones) < 0.05 < 1 < among_stones


def test_the_single_view_of_a_mosaic_counts_for_more_than_a_single_view_on_a_flight():
    on_flight, in_mosaic = histories([0], probe=0.5), histories([0], probe=0.5, in_mosaic=True)
    weights = read_model("verifier").info.scoring
    assert log_odds(in_mosaic, weights) > log_odds(on_flight, weights) + 0.2
    assert log_odds(in_mosaic) == log_odds(on_flight)  # a taught model's threshold was chosen on single pictures


def test_two_pieces_of_a_mosaic_give_no_second_view():
    on_a_seam = replace(histories([0], in_mosaic=True), found=np.array([2.0]))
    assert covariates(on_a_seam)["views"] == 0


def test_only_the_fainter_of_two_boxes_on_one_spot_overlaps():
    assert covariates(histories([0, 0, 2], [9, 0, 0]))["overlap"] == pytest.approx([0, 1, 0], abs=0.01)


@pytest.mark.parametrize(
    ("others", "counted"),
    [
        pytest.param([(200, 0.9, 0)], False, id="a sound screener"),
        pytest.param([(200, 0.0, 0)], True, id="one that is blind here"),
        pytest.param([(200, 0.9, 1), (100, 0.0, 0)], True, id="one that does not know this species"),
    ],
)
def test_the_screeners_doubt_counts_only_where_it_agrees_on_the_surest_animals(others, counted):
    groups = np.array([(1, 0, 0), *others])
    _, screened, species = np.repeat(groups, groups[:, 0].astype(int), 0).T
    margin = np.where(np.arange(len(species)), 3, 0.5)
    assert (log_odds(histories(100 * np.arange(len(species)), margin, species, screened))[0] > 0) == counted


def test_without_weights_of_its_own_a_verifier_counts_lone_animals_like_any_other():
    alone, *in_herd = log_odds(histories([0, 500, 502, 504], 0.2, probe=1))
    assert alone == in_herd[0] > 0


def test_an_animal_without_an_embedding_is_scored_without_the_verifiers_own_weights():
    animals, weights = histories([0, 100], probe=[0, 1]), {"intercept": -5, "probe": 2}
    assert log_odds(animals, weights).tolist() == [log_odds(animals)[0], -3]


@pytest.mark.parametrize(
    ("east_m", "margin", "probe", "counted"),
    [
        pytest.param([0], 2.0, 1.0, True, id="a clear animal, alone"),
        pytest.param([0], 0.5, 0.0, False, id="a stone"),
        pytest.param(range(0, 30, 3), -0.7, 0.8, True, id="a faint herd"),
        pytest.param(range(0, 3000, 3), -1.2, -0.3, False, id="a field of boulders"),
    ],
)
def test_the_shipped_weights(east_m, margin, probe, counted):
    animals = histories(np.array(east_m), margin, probe=probe or 0.01)
    assert set(log_odds(animals, read_model("verifier").info.scoring) > 0) == {counted}


@given(st.floats(0.01, 0.99), st.floats(0.05, 40))
def test_even_odds_lie_at_the_threshold_and_only_the_impossible_scores_zero(threshold, distance):
    species, kind = [Species("yak", 2, 1, 4, threshold)], np.zeros(3, int)
    score = scores(species, kind, np.array([distance, -distance, -np.inf]))
    assert (counts(species, kind, score).tolist(), (score > 0).tolist()) == ([True, False, False], [True, True, False])


def test_logistic_regression_finds_the_coefficients():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(20_000, 3))
    outcome = rng.random(len(design)) < expit(design @ [2, -1, 0])
    assert fit_logistic(design, outcome, 0.5) == pytest.approx([2, -1, 0], abs=0.1)


def reviewed(rng, prior):
    features = rng.normal(0, 0.1, (len(prior), WIDTH)).astype(np.float16)
    features[:, LOG_ODDS] = prior
    return np.arange(len(prior)).astype(str), np.full(len(prior), "seal"), features


def test_verdicts_that_the_scores_explain_already_seldom_make_a_correction():
    rng, made = np.random.default_rng(0), 0
    for _ in range(40):
        prior = rng.normal(0, 2, 60)
        made += learn_correction(*reviewed(rng, prior), rng.random(60) < expit(prior)) is not None
    assert made <= 6


def rescored(prior, verdicts):
    """The log odds of a weak model's boxes, which all look alike, after verdicts on the first of them."""
    ids, species, features = reviewed(np.random.default_rng(0), prior)
    judged = slice(len(verdicts))
    learnt = learn_correction(ids[judged], species[judged], features[judged], np.array(verdicts))
    return prior + (learnt.shifts(ids, species, features) if learnt else 0)


@pytest.mark.parametrize("side", [pytest.param(1, id="Counted"), pytest.param(-1, id="Faint")])
@pytest.mark.parametrize(("page", "exceptions"), [(12, 0), (48, 0), (120, 0), (48, 2)])
def test_a_page_that_is_passed_with_one_key_moves_no_animal_across_the_threshold(side, page, exceptions):
    prior = side * np.concatenate([np.linspace(0.05, 2, page), np.linspace(-0.05, -4, 200)])
    verdicts = (np.arange(page) % 20 == 9) & (np.arange(page) < 20 * exceptions)
    assert ((rescored(prior, verdicts != (side > 0)) >= 0) == (prior >= 0)).all()


@pytest.mark.parametrize("side", [pytest.param(1, id="Counted"), pytest.param(-1, id="Faint")])
def test_mistakes_at_the_threshold_correct_like_scores_and_leave_those_far_from_any_verdict(side):
    prior = side * np.concatenate([np.linspace(0.05, 0.5, 48), [1.0, 3.5, -3.5]])
    near, far, opposite = side * rescored(prior, np.full(48, side < 0))[48:]
    assert near < 0 < 2 < far and opposite > -5


@pytest.mark.parametrize("prior", [-1.0, -12.0])
def test_a_correction_makes_up_for_scores_that_are_too_low_however_sure(prior):
    ids, species, features = reviewed(np.random.default_rng(0), np.full(60, prior))
    learnt = Correction.from_bytes(
        learn_correction(ids[:40], species[:40], features[:40], np.ones(40, bool)).to_bytes()
    )
    shifts = learnt.shifts(ids, species, features)
    assert (shifts[:40] == 0).all()
    assert (prior + shifts[40:] > 0).all()
