from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from skycount_core.model_file import Species
from skycount_ground.animals.association.matching import best_matching
from skycount_ground.animals.association.pins import apply_pins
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


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.9])
@pytest.mark.parametrize(("above", "counted"), [(0, True), (-0.01, False)])
def test_one_view_counts_from_its_species_threshold(threshold, above, counted):
    unsent = [np.array([[0.0, 0, 4000, 3000, False, 1]])] * 4  # and a view whose window never came says nothing
    _, animals = hovering((1, BOX)).associate(threshold + above, [Species("seal", 1.5, 0, 9, threshold)], unsent)
    assert (animals.counted.tolist(), animals.score[0]) == ([counted], pytest.approx(threshold, abs=0.02))


def test_views_that_agree_count_what_none_would_alone():
    _, animals = hovering(*((frame, BOX) for frame in range(4))).associate(score=[0.45, 0.4, 0.3, 0.45])
    assert (animals.counted.tolist(), animals.views.tolist()) == ([True], [4])


def test_a_box_that_other_views_looked_at_and_did_not_find_is_not_counted():
    assert hovering((1, BOX)).associate(score=0.8)[1].counted.tolist() == [False]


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


def test_a_faint_second_box_does_not_double_an_animal():
    views = [(frame, np.add(BOX, shift_px)) for frame in range(4) for shift_px in (0, 5)]
    assert sorted(hovering(*views).associate(score=[0.9, 0.2, 0.2, 0.9] * 2)[1].counted) == [False, True]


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
