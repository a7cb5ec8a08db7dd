import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skycount_core import geometry, pictures
from skycount_edge.sources import SourceError, SourceOptions, open_source
from skycount_edge.sources.tags import read_tags
from skycount_edge.sources.xmp import read_properties
from tests.cameras import START, ground, still_bytes, write_still

NADIR = {"RelativeAltitude": "+50.00", "GimbalYawDegree": "+30", "GimbalPitchDegree": "-90", "GimbalRollDegree": "0"}
CALIBRATED = {"CalibratedFocalLength": 50}


def test_a_dji_still_gives_its_time_and_pose(frame_of):
    frame = frame_of(lat_lon=(-20.5, -43.25), xmp=NADIR | {"FlightYawDegree": 100})
    pose = frame.pose
    assert (frame.time, pose.lat, pose.lon) == (START, -20.5, -43.25)
    assert (pose.height_m, pose.yaw_deg, pose.pitch_deg, pose.roll_deg) == (50, 30, -90, 0)


def test_altitude_above_the_sea_is_not_a_height(frame_of):
    assert frame_of(xmp={"AbsoluteAltitude": 812}).pose.height_m is None


def test_a_receiver_without_a_fix_gives_no_position(frame_of):
    assert frame_of(lat_lon=(0, 0)).pose.lat is None


def test_a_zone_and_a_fraction_of_a_second_are_used(frame_of):
    time = frame_of(exif={"OffsetTimeOriginal": "-03:30", "SubsecTimeOriginal": "25"}).time
    assert (time - START).total_seconds() == 3.5 * 3600 + 0.25


@pytest.mark.parametrize("written", ["", "0000:00:00 00:00:00", "    :  :     :  :  ", "2026:13:40 25:00:00"])
def test_an_unset_clock_gives_no_time(frame_of, written):
    assert frame_of(exif={"DateTimeOriginal": written}).time is None


@pytest.mark.parametrize(
    ("xmp", "model", "angles"),
    [
        (NADIR | {"GimbalRollDegree": "+180.00"}, "Test", (-150, -90, 0)),
        (NADIR | {"GimbalYawDegree": "0.00", "FlightYawDegree": "120"}, "Test", (120, -90, 0)),
        (NADIR | {"GimbalYawDegree": 0, "GimbalPitchDegree": 0, "FlightYawDegree": 75}, "FC7203", (75, None, None)),
        (NADIR | {"GimbalYawDegree": "nan", "GimbalRollDegree": ""}, "Test", (None, -90, None)),
    ],
)
def test_gimbal_quirks_are_undone(frame_of, xmp, model, angles):
    pose = frame_of(xmp=xmp, exif={"Model": model}).pose
    assert (pose.yaw_deg, pose.pitch_deg, pose.roll_deg) == angles


@pytest.mark.parametrize(
    ("prefix", "names"),
    [
        ("sensefly", ("Height", "Heading", "PitchAngle", "RollAngle")),
        ("Camera", ("AboveGroundAltitude", "Yaw", "Pitch", "Roll")),
    ],
)
def test_a_fixed_camera_looks_left_when_the_right_wing_is_down(frame_of, prefix, names):
    xmp = dict(zip(names, ("200/2", 90, 0, 10), strict=True))
    frame = frame_of(prefix=prefix, xmp=xmp, exif={"FocalLengthIn35mmFilm": 28})
    to_ground = geometry.pixel_to_ground(frame.pose, frame.camera)
    centre, top = geometry.transform_points(to_ground, [[32, 24], [32, 0]])
    assert centre == pytest.approx([0, 100 * np.tan(np.radians(10))], abs=0.01)
    assert (top - centre)[1] == pytest.approx(0, abs=0.01) and top[0] > 0


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_turning_a_picture_upright_keeps_its_pixels_on_their_ground(tmp_path, orientation):
    places = []
    for turn in (1, orientation):
        path = write_still(tmp_path / "a.jpg", xmp=NADIR | CALIBRATED, exif={"Orientation": turn})
        (shot,) = open_source(path)
        pixels, frame = pictures.decode(shot.encoded).sum(2), shot.frame
        assert pixels.shape == (frame.camera.height_px, frame.camera.width_px)
        y, x = np.unravel_index(pixels.argmax(), pixels.shape)
        places.append(geometry.pixel_to_lat_lon(frame.pose, frame.camera, [x + 0.5, y + 0.5]))
    assert places[1] == pytest.approx(places[0], abs=1e-8)


@pytest.mark.parametrize(
    ("size", "exif", "xmp", "options", "focal_px"),
    [
        ((400, 300), {}, {}, {}, None),
        ((400, 300), {"FocalLength": 4.5}, {}, {}, None),
        ((400, 300), {"FocalLengthIn35mmFilm": 0}, {}, {}, None),
        ((400, 300), {"FocalLengthIn35mmFilm": 24}, {}, {}, 277.35),
        ((400, 225), {"FocalLengthIn35mmFilm": 24}, {}, {}, 277.35),
        ((450, 300), {"FocalLengthIn35mmFilm": 24}, {}, {}, 300),
        ((400, 300), {"FocalLengthIn35mmFilm": 24, "Model": "FC6310"}, {}, {}, 300),
        ((400, 300), {"FocalLengthIn35mmFilm": 24}, {"CalibratedFocalLength": 280}, {}, 280),
        ((400, 300), {"FocalLengthIn35mmFilm": 24}, {"CalibratedFocalLength": 2800}, {}, 277.35),
        ((400, 300), {"ExifImageWidth": 4000}, {"CalibratedFocalLength": 2800}, {}, 280),
        (
            (400, 300),
            {"ExifImageWidth": 400},
            {"CalibratedFocalLength": 2800, "CalibratedOpticalCenterX": 2000},
            {},
            280,
        ),
        ((400, 300), {}, {"DewarpData": " 2020-01-01;281.5,281.2,1,-2,-0.2,0.1,0,0,0"}, {}, 281.35),
        ((400, 300), {"FocalLength": 5, "FocalPlaneXResolution": 600, "FocalPlaneResolutionUnit": 3}, {}, {}, 300),
        ((450, 300), {"FocalLength": 8.8, "Model": "FC6310"}, {}, {}, 300),
        ((400, 300), {"FocalLength": 4.5}, {}, {"sensor_width_mm": 6}, 300),
        ((450, 300), {}, {}, {"camera": "Phantom 4 Pro"}, 300),
        ((400, 300), {}, {}, {"hfov_deg": 90}, 200),
        ((400, 300), {"FocalLengthIn35mmFilm": 24}, {}, {"focal_px": 500}, 277.35),
        ((400, 300), {"FocalLengthIn35mmFilm": 24}, {}, {"focal_px": 500, "override_tags": True}, 500),
    ],
)
def test_the_focal_length_comes_from_whatever_is_stated(frame_of, size, exif, xmp, options, focal_px):
    camera = frame_of(SourceOptions(**options), size=size, exif=exif, xmp=xmp).camera
    assert camera.focal_px == pytest.approx(focal_px, abs=0.01)


@pytest.mark.parametrize(
    ("tagged", "options", "height_m"),
    [
        (588, {}, None),
        (588, {"height_m": 60}, 60),
        (-12, {}, None),
        (-12, {"takeoff_height_m": 80}, 68),
        (50, {"height_m": 60}, 50),
        (50, {"height_m": 60, "override_tags": True}, 60),
    ],
)
def test_an_absurd_height_is_unknown_and_options_supply_it(frame_of, tagged, options, height_m):
    assert frame_of(SourceOptions(**options), xmp={"RelativeAltitude": tagged}).pose.height_m == height_m


def test_properties_are_read_as_elements_under_any_prefix():
    packet = "<d xmlns:p0='http://ns.sensefly.com/sensefly/1.0/'><p0:Height> 72.6 </p0:Height><x:Height>9</x:Height>"
    assert read_properties(packet)["sensefly:Height"] == "72.6"


def test_stray_bytes_between_segments_lose_nothing(tmp_path):
    whole = still_bytes(xmp=NADIR)
    (tmp_path / "a.jpg").write_bytes(whole.replace(b"\xff\xe1", b"\0\0\0\xff\xe1") + bytes(5000))
    (shot,) = open_source(tmp_path)
    assert shot.frame.pose.height_m == 50
    assert np.array_equal(pictures.decode(shot.encoded), pictures.decode(whole))


@pytest.mark.parametrize("suffix", ["png", "tif", "jpeg", "bmp", "webp"])
def test_a_picture_without_tags_is_a_frame(tmp_path, suffix):
    Image.fromarray(ground()).save(tmp_path / f"a.{suffix}")
    (shot,) = open_source(tmp_path)
    assert (shot.frame.gap, shot.frame.time, shot.frame.camera.width_px) == (None, None, 64)


def test_a_turned_tiff_has_the_size_that_it_is_decoded_at(tmp_path):
    Image.fromarray(ground()).save(tmp_path / "a.tif", tiffinfo={274: 6})
    (shot,) = open_source(tmp_path)
    assert pictures.decode(shot.encoded).shape[:2] == (shot.frame.camera.height_px, shot.frame.camera.width_px)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), max_size=12))
def test_a_damaged_header_is_read_or_refused(changes):
    data = bytearray(still_bytes(xmp=NADIR, exif={"FocalLength": 4.5, "Orientation": 6}))
    for index, value in changes:
        data[index] = value
    try:
        pose = read_tags(io.BytesIO(data), "a.jpg").reading.pose
    except SourceError:
        return
    assert pose.lat is None or (abs(pose.lat) <= 90 and abs(pose.lon) <= 180)
