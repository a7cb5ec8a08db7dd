import io

import pytest
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from skycount_edge.sources import SourceOptions, open_source
from skycount_edge.sources.inspection import inspect_path
from tests.cameras import ground, write_still
from tests.edge.sources.test_tags import NADIR

NO_REFERENCES = {1: None, 3: None}


def angles(pose):
    return pose.yaw_deg, pose.pitch_deg, pose.roll_deg


def pose_of_packet(tmp_path, packet):
    Image.fromarray(ground()).save(tmp_path / "a.jpg", xmp=packet.encode())
    (shot,) = open_source(tmp_path)
    return shot.frame.pose


@pytest.mark.parametrize("directory", [None, ExifTags.IFD.Exif])
def test_xmp_is_read_from_inside_exif(tmp_path, directory):
    tags = Image.Exif()
    tags[ExifTags.Base.Model] = "XT2"
    tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLength] = 8.0
    elements = "".join(f"<drone-dji:{name}>{value}</drone-dji:{name}>" for name, value in NADIR.items())
    (tags.get_ifd(directory) if directory else tags)[ExifTags.Base.XMLPacket] = elements.encode()
    Image.fromarray(ground(740, 555)).save(file := io.BytesIO(), "JPEG", exif=tags)
    (tmp_path / "a.jpg").write_bytes(file.getvalue())
    [item] = inspect_path(tmp_path).items
    assert [item[key] for key in ("height_m", "yaw_deg", "pitch_deg", "focal_px")] == pytest.approx([50, 30, -90, 800])


def test_xmp_gives_the_hemisphere_that_exif_lacks(frame_of):
    pose = frame_of(lat_lon=(42.5, 63.6), gps=NO_REFERENCES, xmp={"GpsLatitude": -42.5, "GpsLongitude": -63.6}).pose
    assert (pose.lat, pose.lon) == pytest.approx((-42.5, -63.6))


def test_no_hemisphere_is_guessed(tmp_path):
    source = open_source(write_still(tmp_path / "a.jpg", gps=NO_REFERENCES))
    assert [shot.frame.pose.lat for shot in source] == [None] and "hemisphere" in source.notes[0]


@pytest.mark.parametrize(
    ("seconds", "written", "lat"),
    [
        (IFDRational(1, 1), "53.500333333", 53.500333333),
        (IFDRational(12_345, 10_000), "53.5003", 53.5 + 1.2345 / 3600),
        (IFDRational(1, 1), "53.510000001", 53.5 + 1 / 3600),
    ],
)
def test_the_finer_of_two_positions_stands_unless_exif_was_corrected(frame_of, seconds, written, lat):
    pose = frame_of(gps={2: (53, 30, seconds)}, xmp={"GpsLatitude": written}).pose
    assert pose.lat == pytest.approx(lat, abs=1e-10)


@pytest.mark.parametrize(
    ("make", "model", "written", "pitch_deg"),
    [
        ("Camera", "XL715", -90, -90),
        ("Autel Robotics", "XT701", -35, -35),
        ("Other", "1", -80, -80),
        ("X", "1", -20, -110),
    ],
)
def test_camera_pitch_counts_from_the_horizon_or_from_down(frame_of, make, model, written, pitch_deg):
    xmp = {"Pitch": written, "Yaw": 120, "Roll": 0}
    pose = frame_of(prefix="Camera", xmp=xmp, exif={"Make": make, "Model": model}).pose
    assert angles(pose) == pytest.approx((120, pitch_deg, 0))


@pytest.mark.parametrize(
    "camera",
    [
        '<s:CameraOrientationNED rdf:parseType="Resource"><s:Roll>2</s:Roll><s:Pitch>-60</s:Pitch><s:Yaw>127</s:Yaw>'
        "</s:CameraOrientationNED>",
        '<s:CameraOrientationNED s:Roll="2" s:Pitch="-60" s:Yaw="127"/>',
        '<s:CameraOrientationNED><rdf:Description s:Roll="2" s:Pitch="-60" s:Yaw="127"/></s:CameraOrientationNED>',
    ],
)
def test_skydios_camera_is_told_from_its_airframe(tmp_path, camera):
    airframe = '<s:VehicleOrientationNED s:Roll="9" s:Pitch="9" s:Yaw="9"/>'
    assert angles(pose_of_packet(tmp_path, airframe + camera + airframe)) == (127, -60, 2)


@pytest.mark.parametrize(("yaw_deg", "expected"), [(0, (120, None, None)), (40, (40, 0, 0))])
def test_a_gimbal_that_reads_all_zeros_is_unknown(frame_of, yaw_deg, expected):
    xmp = NADIR | {"GimbalYawDegree": yaw_deg, "GimbalPitchDegree": "+0.00", "FlightYawDegree": 120}
    assert angles(frame_of(xmp=xmp, exif={"Model": "ZenmuseP1"}).pose) == expected


@pytest.mark.parametrize(
    ("tags", "height"),
    [
        ({}, (95, True)),
        ({"GimbalPitchDegree": -60}, (82.27, True)),
        ({"GimbalPitchDegree": -20}, (60, False)),
        ({"LRFStatus": "TooFar"}, (60, False)),
        ({"LRFTargetDistance": "0.000"}, (60, False)),
    ],
)
def test_a_rangefinder_gives_the_height_over_the_ground(frame_of, tags, height):
    xmp = NADIR | {"LRFStatus": "Normal", "LRFTargetDistance": 95} | tags
    pose = frame_of(SourceOptions(takeoff_height_m=10), xmp=xmp).pose
    assert (round(pose.height_m, 2), pose.above_ground) == height


@pytest.mark.parametrize(
    ("row", "place"), [("42.5,63.6", (-42.5, -63.6)), ("-63.6,-42.5", (-42.5, -63.6)), ("-42,-63", (-42, -63))]
)
def test_a_table_overrides_neither_a_range_nor_a_position_that_it_garbles(frame_of, tmp_path, row, place):
    (tmp_path / "p.csv").write_text(f"file,lat,lon,height_m\na.jpg,{row},60\n")
    xmp = NADIR | {"LRFTargetDistance": 95}
    pose = frame_of(SourceOptions(telemetry=tmp_path / "p.csv"), lat_lon=(-42.5, -63.6), xmp=xmp).pose
    assert (pose.lat, pose.lon, pose.height_m) == pytest.approx((*place, 95))
