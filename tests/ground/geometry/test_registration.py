from dataclasses import replace

import cv2
import numpy as np
import pytest

from skycount_core.frames import Pose
from skycount_core.geometry import pixel_to_ray, transform_points
from skycount_core.pictures import decode
from skycount_edge.screening.cutting import shrink_overview
from skycount_ground.geometry.registration.features import find_features
from skycount_ground.geometry.registration.ties import register
from tests.ground.geometry.known import flight_with_tie_points, wrongly_joined
from tests.ground.geometry.surveys import HEIGHT_M, SIZE_PX, mottled, overview
from tests.ground.making import CAMERA

LEVEL = pixel_to_ray(Pose(), CAMERA, CAMERA.focal_px)


def view(ground, camera_m, yaw_deg=0.0, max_bytes=1 << 20):
    """The features of an overview, and the homography from its frame's pixels to the ground."""
    to_rays = pixel_to_ray(Pose(yaw_deg=yaw_deg), CAMERA, CAMERA.focal_px)
    picture = decode(shrink_overview(overview(ground, np.linalg.inv(to_rays), camera_m), max_bytes))
    to_ground = np.array([[HEIGHT_M, 0, camera_m[0]], [0, HEIGHT_M, camera_m[1]], [0, 0, 1]]) @ to_rays
    return find_features(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), SIZE_PX, LEVEL), to_ground


@pytest.mark.parametrize("max_bytes", [1 << 20, 1], ids=["full overview", "smallest overview"])
@pytest.mark.parametrize(("camera_m", "yaw_deg"), [((0, 18), 3), ((0, 48), -2), ((48, 5), 180), ((20, 20), 77)])
def test_ties_show_the_same_spot_at_any_heading_down_to_a_fifth_of_overlap(camera_m, yaw_deg, max_bytes):
    (first, first_to_ground), (second, second_to_ground) = (
        view(mottled(0), (0, 0)),
        view(mottled(0), camera_m, yaw_deg, max_bytes),
    )
    ties = register(first, second)
    apart_m = transform_points(first_to_ground, ties[:, :2]) - transform_points(second_to_ground, ties[:, 2:])
    assert len(ties) > 30
    assert np.median(np.hypot(*apart_m.T)) < 0.06


def test_other_ground_of_the_same_kind_is_never_tied():
    first, _ = view(mottled(0), (0, 0))
    assert not any(len(register(first, view(mottled(0), (100, 10 * step))[0])) for step in range(12))


def test_a_repeated_patch_does_not_tie_frames_that_lie_apart():
    ground = mottled(0).copy()
    ground[1160:1240, 460:540] = ground[480:560, 500:580]
    assert not len(register(view(ground, (0, 0))[0], view(ground, (0, 140))[0]))


@pytest.mark.parametrize("shape", [(384, 512), (1, 1), (3, 2000)])
def test_a_blank_or_odd_overview_gives_no_ties(shape):
    blank = find_features(np.full(shape, 90, np.uint8), SIZE_PX, LEVEL)
    assert not len(register(blank, view(mottled(0), (0, 0))[0]))


@pytest.fixture(scope="module")
def real(real_data):
    return flight_with_tie_points(real_data("flight"))


@pytest.mark.parametrize("withheld", [{}, {"lat": None, "lon": None}])
def test_the_tie_points_of_a_real_flight_are_linked_across_its_turned_line(real, withheld):
    known, pairs = real
    _, animals = known.with_pose(**withheld).associate()
    linked = np.equal(*animals.of_sighting[pairs].T)
    across = np.not_equal(*(known.boxes[pairs, 0] < 4).T)
    assert min(linked.mean(), linked[across].mean()) >= 0.9


def test_few_tie_points_of_a_real_flight_are_joined_to_a_wrong_one(real, real_data):
    known, _ = real
    assert wrongly_joined(known, known.associate()[1], real_data("flight")).mean() < 0.02


def test_a_few_stills_with_no_tags_are_tied_in_any_order(real):
    known, order = real[0].with_pose(lat=None, lon=None, height_m=None), [0, 4, 7, 3, 1, 5, 2, 6]
    shuffled = replace(known, frames=[known.frames[i] for i in order], overviews=[known.overviews[i] for i in order])
    placement, _ = replace(shuffled, boxes=np.empty((0, 6)), appearance=None).associate()
    assert len(set(placement.component)) == 1
