from dataclasses import replace

import cv2
import numpy as np
import pytest

from skycount_core.frames import Camera, Distortion, Pose
from skycount_core.geometry import LocalPlane, pixel_to_lat_lon
from skycount_core.lens import lens_of

BARREL = Distortion(-0.267, 0.112, 0.0009, -0.0004, -0.033, 0.003, -0.008)  # about that of a Phantom 4 RTK
CAMERA = Camera(5472, 3648, 3670.0, distortion=BARREL)


def photographed(rays):
    """By OpenCV's own projection."""
    centre_px = np.array([CAMERA.width_px, CAMERA.height_px]) / 2 + CAMERA.focal_px * np.array([0.003, -0.008])
    matrix = np.array([[CAMERA.focal_px, 0, centre_px[0]], [0, CAMERA.focal_px, centre_px[1]], [0, 0, 1]])
    coefficients = np.array([BARREL.k1, BARREL.k2, BARREL.p1, BARREL.p2, BARREL.k3])
    points = np.column_stack([rays, np.ones(len(rays))])
    return cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, coefficients)[0][:, 0]


def test_a_pixel_is_placed_on_the_ground_that_the_lens_showed_there():
    places_m = np.random.default_rng(0).uniform([-40, -25], [40, 25], (50, 2))
    found = pixel_to_lat_lon(Pose(53.0, 8.0, 50.0), CAMERA, photographed(places_m * [1, -1] / 50))
    assert LocalPlane(53.0, 8.0).to_metres(found) == pytest.approx(places_m, abs=0.005)


def test_distorting_undoes_rectifying_and_never_folds_far_ground_into_the_frame():
    lens, size_px = lens_of(CAMERA), np.array([CAMERA.width_px, CAMERA.height_px])
    points_px = np.random.default_rng(0).random((200, 2)) * size_px
    assert lens.distorted(lens.rectified(points_px)) == pytest.approx(points_px, abs=0.01)
    far_px = lens.distorted(np.linspace(1.2, 6, 50)[:, None] * size_px)
    assert (far_px > size_px).all()


def test_coefficients_that_no_lens_has_are_passed_over():
    assert lens_of(replace(CAMERA, distortion=Distortion(k1=-5.0))) is None
