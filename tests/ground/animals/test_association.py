from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from skycount_core.model_file import Species
from skycount_ground.animals.association.matching import best_matching
from skycount_ground.animals.association.pins import apply_pins
from skycount_ground.animals.association.second_opinion import with_doubt
from skycount_ground.detection.verification.appearance import describe
from tests.ground.geometry.surveys import Made

HOVER = Made(lines=1, per_line=4, step_m=0, animals=1)
BOX = [2000, 1500, 2070, 1540]


@pytest.mark.parametrize(
    "made",
    [
        Made(moved=0.2),
        Made(moved=0.2, flock=150, animals=1200, box_error=0.05),
        Made(moved=0.2, missed=0.15, box_error=0.06),
        Made(moved=0.2, hills_m=6, box_error=0.05),
        Made(moved=0.2, water=True, missed=0.1, box_error=0.05),
        Made(moved=0.2, water=True, flock=150, animals=1200),
        Made(water=True, flock=1, animals=25),
        Made(water=True, lines=1, per_line=40, step_m=48, animals=150),
        Made(lines=2, per_line=50, step_m=2, missed=0.15, moved=0.2, box_error=0.05, animals=150),
    ],
    ids=["moved", "dense", "missed", "hills", "water", "dense on water", "loners on water", "little overlap", "video"],
)
def test_each_animal_is_found_once(made):
    known = made.fly()
    assert len(known.associate()[1].score) == pytest.approx(known.animals, rel=0.015)


@pytest.mark.parametrize("seed", [1, 8, 9])
def test_one_flock_on_water_is_not_taken_for_another(seed):
    known = Made(water=True, animals=250, flock=40, moved=0.2, missed=0.15, box_error=0.04, seed=seed).fly()
    assert known.associate()[1].counted.sum() == pytest.approx(known.animals, rel=0.05)


@settings(max_examples=15)
@given(st.integers(0, 99), st.booleans(), st.integers(1, 5), st.integers(1, 60))
def test_two_boxes_of_a_frame_are_never_one_animal(seed, water, per_line, animals):
    known = Made(2, per_line, animals=animals, moved=0.5, missed=0.2, water=water, seed=seed).fly()
    twice = replace(known, boxes=np.repeat(known.boxes, 2, 0))
    _, found = twice.associate()
    assert len(np.unique(np.column_stack([twice.boxes[:, 0], found.of_sighting]), axis=0)) == len(twice.boxes)


def hovering(*views):
    """Four frames of one spot. Each view is a frame and a box as the first frame would show it."""
    known = HOVER.fly()
    land, rows = known.registrar, []
    for frame, (x1, y1, x2, y2) in views:
        ray = np.linalg.solve(land.to_pixels[0], [(x1 + x2) / 2, (y1 + y2) / 2, 1])
        [(x, y)] = HOVER.project(
            land.to_pixels[frame], land.cameras_m[frame], land.cameras_m[:1] + 50 * ray[:2] / ray[2]
        )
        rows.append([frame, 0, x - (x2 - x1) / 2, y - (y2 - y1) / 2, x + (x2 - x1) / 2, y + (y2 - y1) / 2])
    return replace(known, boxes=np.array(rows).reshape(-1, 6))


def test_no_sightings_make_no_animals():
    assert len(hovering().associate()[1].score) == 0


def test_the_score_lies_a_little_above_the_mean_of_the_views():
    _, animals = hovering(*((frame, BOX) for frame in range(4))).associate(score=[0.9, 0.8, 0.3, 0.6])
    assert (animals.score.tolist(), animals.views.tolist()) == ([pytest.approx(0.65 + 0.229 / 2, abs=1e-3)], [4])


def test_a_box_that_other_views_looked_at_and_did_not_find_is_not_counted():
    assert hovering((1, BOX)).associate()[1].counted.tolist() == [False]


def test_a_view_whose_window_never_came_says_nothing():
    unsent = [np.array([[0.0, 0, 4000, 3000, False, 1]])] * 4
    assert hovering((1, BOX)).associate(windows=unsent)[1].score.tolist() == [pytest.approx(0.9)]


@pytest.mark.parametrize(("screener_recall", "counted"), [(1.0, False), (0.4, True)])
def test_views_that_the_screener_passed_over_count_against_a_box_as_far_as_it_is_reliable(screener_recall, counted):
    known = Made(lines=1, per_line=12, step_m=10, animals=60, flock=1, missed=1 - screener_recall).fly()
    stone = [6, 999, *BOX]
    boxes = np.insert(known.boxes, np.searchsorted(known.boxes[:, 0], 6), stone, 0)
    windows = [np.insert(boxes[boxes[:, 0] == frame, 2:], [4, 4], [True, 1], 1) for frame in range(12)]
    _, animals = replace(known, boxes=boxes).associate(windows=windows)
    assert animals.counted[animals.of_sighting[boxes[:, 1] == 999]].tolist() == [counted]


@pytest.mark.parametrize(
    ("score", "screened", "counted"),
    [(0.55, [0.9] * 4, True), (0.55, [0.1, 0.1, 0.9, 0.1], True), (0.55, [0.1] * 4, False), (0.95, [0.1] * 4, True)],
)
def test_a_middling_box_needs_the_screener_to_agree_in_one_view(score, screened, counted):
    windows = [np.array([[1900.0, 1400, 2200, 1700, True, one], [0, 0, 300, 300, True, 1]]) for one in screened]
    _, animals = hovering(*((frame, BOX) for frame in range(4))).associate(score=score, windows=windows)
    assert animals.counted.tolist() == [counted]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        pytest.param([(400, 0.9, 0.9, 0)], 0.2, id="a sound screener"),
        pytest.param([(320, 0.9, 0.9, 0), (80, 0.9, 0, 0)], 0.65, id="one that overlooks a fifth"),
        pytest.param([(400, 0.9, 0.9, 1), (10, 0.9, 0, 0)], 0.65, id="one that does not know this species"),
        pytest.param([(300, 0.7, 0.3, 0)], 0.65, id="two models that are never sure"),
    ],
)
def test_the_screeners_doubt_counts_only_where_it_agrees_on_the_surest_animals(others, expected):
    """Each group is its number of animals, their verifier's and screener's scores, and their species."""
    groups = np.array([(1, 0.65, 0, 0), *others])
    _, score, screened, species = np.repeat(groups, groups[:, 0].astype(int), 0).T
    far_apart_m = np.outer(np.arange(len(score)), [100, 0, 0])
    doubted = with_doubt(score, screened, species.astype(int), score > 0.5, far_apart_m)
    assert doubted[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("apart_m", "species", "expected"), [(10, 0, 0.65), (20, 0, 0.2), (10, 1, 0.2)])
def test_an_animal_beside_a_sure_one_of_its_kind_is_not_doubted(apart_m, species, expected):
    score, spots_m = np.array([0.65, 0.9]), np.array([[0, 0, 0], [0, apart_m, 0]])
    doubted = with_doubt(score, np.array([0, 0.9]), np.array([0, species]), score > 0.5, spots_m)
    assert doubted.tolist() == pytest.approx([expected, 0.9], abs=0.01)


def test_a_faint_second_box_does_not_double_an_animal():
    views = [(frame, np.add(BOX, shift_px)) for frame in range(4) for shift_px in (0, 5)]
    assert sorted(hovering(*views).associate(score=[0.9, 0.2, 0.2, 0.9] * 2)[1].score) == pytest.approx([0.2, 0.9])


@pytest.mark.parametrize(("limits_m", "counted"), [((0.5, 4), True), ((2, 4), False), ((0.1, 1), False)])
def test_an_animal_of_impossible_size_is_not_counted(limits_m, counted):
    known = hovering(*((frame, BOX) for frame in range(4)))
    assert known.associate(species=[Species("seal", 1.5, *limits_m)])[1].counted.tolist() == [counted]


def test_size_rules_nothing_out_where_the_scale_is_unknown():
    known = hovering(*((frame, BOX) for frame in range(4))).with_pose(height_m=None)
    assert known.associate(species=[Species("whale", 15, 10, 30)])[1].counted.tolist() == [True]


def test_a_box_cut_by_the_edge_joins_its_animal_and_does_not_sink_it():
    known = Made(lines=1, per_line=6, animals=600, flock=1).fly()
    cut = (known.boxes[:, 2:4] == 0).any(1) | (known.boxes[:, 4:] == [4000, 3000]).any(1)
    _, animals = known.associate(score=np.where(cut, 0.15, 0.7))
    assert cut.sum() > 20
    assert known.mistakes(animals) == (0, 0)
    assert animals.counted[animals.of_sighting[~cut]].all()


def test_colour_tells_apart_neighbours_that_changed_places():
    left, right = np.add(BOX, [-12, 0] * 2), np.add(BOX, [12, 0] * 2)
    known = hovering((0, left), (0, right), (1, np.add(BOX, [-2, 0] * 2)), (1, np.add(BOX, [2, 0] * 2)))
    ground = np.full((60, 60, 3), 128, np.uint8)
    pale, brown = ground.copy(), ground.copy()
    pale[20:40, 20:40], brown[20:40, 20:40] = (220, 220, 220), (40, 60, 100)
    looks = np.array([list(describe(picture, (20, 20, 40, 40))) for picture in (pale, brown, brown, pale)], np.uint8)
    assert replace(known, appearance=looks).associate()[1].of_sighting.tolist() == [0, 1, 1, 0]


@given(st.integers(0, 10_000), st.integers(0, 40))
def test_the_matching_is_the_best_there_is(seed, size):
    rng = np.random.default_rng(seed)
    gains = rng.integers(-3, 9, (size, size)) * (rng.random((size, size)) < 0.15)
    rows, columns = np.nonzero(gains)
    chosen = best_matching(rows, columns, gains[rows, columns].astype(float))
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen)
    assert gains[rows, columns][chosen].sum() == gains.clip(0)[linear_sum_assignment(gains.clip(0), True)].sum()


@given(st.integers(0, 10_000))
def test_pins_are_obeyed_and_put_no_two_boxes_of_a_frame_together(seed):
    rng = np.random.default_rng(seed)
    frame = np.repeat(np.arange(6), 4)
    label, pin = (np.concatenate([rng.permutation(7)[:4] for _ in range(6)]) for _ in range(2))
    pin[rng.random(24) < 0.6] = -1
    result, pinned = apply_pins(label, frame, pin), pin >= 0
    assert ((result[pinned, None] == result[pinned]) == (pin[pinned, None] == pin[pinned])).all()
    assert len(set(zip(frame, result, strict=True))) == 24


def test_an_animal_whose_colour_flickers_between_views_is_one():
    known = Made(lines=2, per_line=8, step_m=8, animals=40, flock=1).fly()
    frame, animal = known.boxes[:, :2].astype(int).T
    hue = np.where(animal % 5 == 0, 100 + 40 * (frame % 2), 60 + 3 * animal)
    known = replace(known, appearance=np.column_stack([hue] * 3).astype(np.uint8))
    assert known.mistakes(known.associate()[1]) == (0, 0)
