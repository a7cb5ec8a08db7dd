from dataclasses import replace

import numpy as np
import pytest

from skycount_core.geometry import LocalPlane
from skycount_edge.screening.cutting import overview_picture
from tests.ground.geometry.surveys import Made
from tests.ground.making import grey

TRUE_SPAN_M = (80 * 60) ** 0.5
SMALL = Made(lines=3, per_line=6, animals=150)


def with_frame_pose(known, index, **fields):
    frames = list(known.frames)
    frames[index] = replace(frames[index], pose=replace(frames[index].pose, **fields))
    return replace(known, frames=frames)


def assert_associated_exactly(known):
    placement, animals = known.associate()
    assert (known.mistakes(animals), animals.counted.sum()) == ((0, 0), known.animals)
    return placement, animals


def test_a_line_tagged_half_a_turn_out_is_turned_round():
    placement, _ = assert_associated_exactly(SMALL.fly())
    rightwards = placement.to_ground[:, 0, 0] + 1j * placement.to_ground[:, 1, 0]
    assert np.degrees(np.abs(np.angle(rightwards * np.repeat([1, -1, 1], 6)))).max() < 8


@pytest.mark.parametrize(
    "tagged",
    [
        {"height_m": 20.0},
        {"height_m": 588.0},
        {"height_m": None},
        {"height_m": -4.0},
        {"yaw_deg": None},
        {"yaw_deg": 77.0},
        {"pitch_deg": None, "roll_deg": None},
    ],
    ids=str,
)
def test_positions_and_ties_overrule_a_wrong_or_missing_tag(tagged):
    placement, _ = assert_associated_exactly(SMALL.fly().with_pose(**tagged))
    assert placement.placed.all()
    assert placement.span_m == pytest.approx(TRUE_SPAN_M, rel=0.06)


@pytest.mark.parametrize(
    "fix", [{"lat": 0.0, "lon": 0.0}, {"lat": 53.51}, {"lat": -53.5, "lon": -171.9}, {"lat": None}]
)
@pytest.mark.parametrize("index", [0, 8])
def test_a_frame_with_a_false_fix_is_placed_by_its_neighbours(index, fix):
    placement, _ = assert_associated_exactly(with_frame_pose(SMALL.fly(), index, **fix))
    assert placement.placed.all()
    assert abs(placement.nadir_m[index + 1] - placement.nadir_m[index]) == pytest.approx(18, abs=4)


def test_a_receiver_that_repeats_its_last_fix_does_not_fold_the_flight():
    assert_associated_exactly(SMALL.fly().with_pose(lat=53.5, lon=8.1))


@pytest.mark.parametrize("plane", [LocalPlane(75, 20), LocalPlane(-17, 179.9996), LocalPlane(89.99, 0)], ids=str)
def test_linking_holds_far_north_and_across_the_antimeridian(plane):
    assert_associated_exactly(replace(SMALL, plane=plane).fly())


@pytest.mark.parametrize("withheld", [{"lat": None, "lon": None}, {"pitch_deg": -10.0}], ids=["no position", "horizon"])
def test_frames_that_cannot_be_placed_are_linked_and_given_no_place(withheld):
    placement, animals = assert_associated_exactly(SMALL.fly().with_pose(**withheld))
    assert not placement.placed.any()
    assert np.isnan(animals.position_m).all()


def test_a_picture_of_the_horizon_borrows_no_footprint():
    placement, _ = with_frame_pose(SMALL.fly(), 3, pitch_deg=-10.0).associate()
    assert np.flatnonzero(~placement.placed).tolist() == [3]


@pytest.mark.parametrize("tagged", [{}, {"pitch_deg": None}])
def test_an_oblique_camera_is_registered_across_lines_whether_or_not_it_says_so(tagged):
    assert_associated_exactly(replace(SMALL, lines=2, pitch_deg=-68, pictured=True).fly().with_pose(**tagged))


def test_a_flight_without_positions_is_joined_again_after_blank_frames():
    known, blank = Made(lines=3, per_line=8, pictured=True).fly().with_pose(lat=None, lon=None), [11, 12, 13]
    overviews = [overview_picture(grey(512, 384)) if i in blank else one for i, one in enumerate(known.overviews)]
    assert_associated_exactly(
        replace(known, overviews=overviews, boxes=known.boxes[~np.isin(known.boxes[:, 0], blank)])
    )


def test_shuffled_stills_without_positions_are_joined_by_their_likeness():
    known = Made(lines=3, per_line=8, step_m=24, pictured=True).fly().with_pose(yaw_deg=None).shuffled()
    placement, _ = assert_associated_exactly(known)
    assert len(set(placement.datum)) == 1


def test_a_frozen_picture_does_not_pull_frames_together():
    known = Made(lines=1, per_line=4, step_m=100, pictured=True).fly()
    placement, _ = replace(known, overviews=known.overviews[:1] * 4).associate()
    assert np.abs(np.diff(placement.nadir_m)) == pytest.approx(100, abs=5)


@pytest.mark.parametrize("withheld", [{}, {"lat": None, "lon": None}], ids=["positions", "none"])
@pytest.mark.parametrize("step_m", [0.0, 2.0, 18.0])
def test_each_frame_is_registered_with_only_a_few_others(step_m, withheld):
    known = Made(lines=3, per_line=40, step_m=step_m, animals=100).fly().with_pose(**withheld)
    assert_associated_exactly(known)
    assert len(known.registrar.asked) < 3 * len(known.frames)
