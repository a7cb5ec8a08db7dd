import cv2
import numpy as np
import pytest

from skycount_core.frames import Band, Distortion
from skycount_edge.sources import SourceOptions, open_source
from skycount_edge.sources.cameras import Optics, focal_length_px
from tests.cameras import write_still

CALIBRATED = {"CalibratedFocalLength": 366, "DewarpData": "2026-01-01;400,400,4,-8,-0.27,0.11,0.01,-0.02,-0.03"}
THERMAL = {"ImageSource": "InfraredCamera"}


@pytest.mark.parametrize(
    ("exif", "xmp", "focal_px"),
    [
        ({"Model": "FC3582", "FocalLengthIn35mmFilm": 24}, {}, 554.7),
        ({"Model": "FC3582", "FocalLengthIn35mmFilm": 48}, {}, 554.7),
        ({"Model": "FC3582", "FocalLengthIn35mmFilm": 48, "FocalLength": 6.72}, {}, 555.4),
        ({"FocalLengthIn35mmFilm": 24}, {}, 554.7),
        ({"FocalLengthIn35mmFilm": 48}, {}, 554.7),
        ({"FocalLengthIn35mmFilm": 162}, {}, 3744.2),
        ({"FocalLengthIn35mmFilm": 24}, {"CalibratedFocalLength": 280}, 560),
        ({"FocalLengthIn35mmFilm": 48}, {"CalibratedFocalLength": 560}, 560),
        ({}, {"CalibratedFocalLength": 280}, 560),
    ],
)
def test_a_digital_zoom_is_allowed_for_once(frame_of, exif, xmp, focal_px):
    camera = frame_of(size=(400, 300), exif=exif | {"DigitalZoomRatio": 2}, xmp=xmp).camera
    assert camera.focal_px == pytest.approx(focal_px, abs=0.1)


@pytest.mark.parametrize(
    ("preset", "size_px", "focal_px"),
    [
        ("pi-camera-2", (1920, 1080), 2714),
        ("pi-camera-2", (3280, 2464), 2714),
        ("pi-camera-2", (1640, 1232), 1357),
        ("pi-hq-6mm", (1920, 1080), 1935),
    ],
)
def test_a_pi_cameras_1080p_is_a_crop(preset, size_px, focal_px):
    assert focal_length_px(size_px, Optics(), SourceOptions(camera=preset)) == pytest.approx(focal_px, abs=1)


def test_the_lenss_own_calibration_goes_with_a_picture_that_is_not_dewarped(frame_of):
    camera = frame_of(size=(400, 300), xmp=CALIBRATED | {"DewarpFlag": 0}).camera
    assert (camera.focal_px, camera.distortion) == (400, Distortion(-0.27, 0.11, 0.01, -0.02, -0.03, 0.01, -0.02))
    resized = frame_of(size=(200, 150), xmp=CALIBRATED | {"CalibratedOpticalCenterX": 200}).camera
    assert (resized.focal_px, resized.distortion) == (200, camera.distortion)
    dewarped = frame_of(size=(400, 300), xmp=CALIBRATED | {"DewarpFlag": 1}).camera
    assert (dewarped.focal_px, dewarped.distortion) == (366, None)


@pytest.mark.parametrize(("orientation", "turn"), [(3, -1), (6, 1j), (8, -1j)])
def test_distortion_turns_upright_with_the_picture(frame_of, orientation, turn):
    def seen_at(ray, orientation):
        lens = frame_of(xmp=CALIBRATED, exif={"Orientation": orientation}).camera.distortion
        matrix = np.array([[1, 0, lens.centre_x], [0, 1, lens.centre_y], [0, 0, 1]])
        coefficients = np.array([lens.k1, lens.k2, lens.p1, lens.p2, lens.k3])
        point = cv2.projectPoints(np.array([[ray.real, ray.imag, 1]]), np.zeros(3), np.zeros(3), matrix, coefficients)
        return complex(*point[0].ravel())

    assert seen_at((0.4 + 0.2j) * turn, orientation) == pytest.approx(seen_at(0.4 + 0.2j, 1) * turn)


@pytest.mark.parametrize(
    ("size", "exif", "focal_px"),
    [
        ((640, 512), {"Model": "ZH20T", "FocalLength": 13.5, "FocalLengthIn35mmFilm": 58}, 1125),
        ((1280, 1024), {"Model": "M30T", "FocalLength": 9.1}, 1516.7),
        ((640, 512), {"Model": "XT2", "FocalLength": 13}, 764.7),
        ((336, 256), {"Model": "FLIR", "FocalLength": 9}, 529.4),
    ],
)
def test_a_thermal_cameras_sensor_is_known(frame_of, size, exif, focal_px):
    camera = frame_of(size=size, exif=exif, xmp=THERMAL).camera
    assert (camera.band, camera.focal_px) == (Band.THERMAL, pytest.approx(focal_px, abs=0.1))


@pytest.mark.parametrize(
    ("make", "options", "band"),
    [
        ("", {}, Band.VISIBLE),
        ("", {"lens": "thermal"}, Band.THERMAL),
        ("", {"camera": "mavic-3t-thermal"}, Band.THERMAL),
        ("Sony", {"lens": "thermal"}, Band.VISIBLE),
    ],
)
def test_options_give_the_band_of_a_picture_that_names_no_camera(frame_of, make, options, band):
    assert frame_of(SourceOptions(**options), exif={"Make": make, "Model": ""}).camera.band is band


@pytest.mark.parametrize(("band", "name"), [(Band.VISIBLE, "DJI_0001_V.JPG"), (Band.THERMAL, "DJI_0001_T.JPG")])
def test_a_models_band_chooses_the_twin(tmp_path, band, name):
    write_still(tmp_path / "DJI_0001_V.JPG")
    write_still(tmp_path / "DJI_0001_T.JPG", seed=1, xmp=THERMAL)
    source = open_source(tmp_path, SourceOptions().for_band(band))
    assert [(shot.frame.name, shot.frame.camera.band) for shot in source] == [(name, band)]
    assert any("thermal twins were left out" in note for note in source.notes) == (band is Band.VISIBLE)
