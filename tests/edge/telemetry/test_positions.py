import pytest

from skycount_core.tables import TableError
from skycount_edge.telemetry.positions import read_positions
from tests.cameras import START


def log_of(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    return read_positions(tmp_path / "a.csv")


def test_rows_over_time_are_interpolated_in_any_order(tmp_path):
    rows = "2026-04-12T11:30:02+02:00,53.2,1,60,20,-90\n2026-04-12 09:30:00,53,1,40,0,-90\n"
    pose = log_of(tmp_path, "Time,Latitude,Longitude,AGL,Yaw,Pitch\n" + rows).track.pose_at(START.timestamp() + 1)
    assert (pose.lat, pose.height_m, pose.yaw_deg, pose.above_ground) == pytest.approx((53.1, 50, 10, True))


def test_an_altitude_is_not_taken_for_a_height(tmp_path):
    log = log_of(tmp_path, "time_s,lat,lon,altitude\n0,53,1,812\n")
    assert log.track.pose_at(0).height_m is None and "above the sea" in log.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lat,lon\n1,2\n", "file, time or time_s"),
        ("file,lat,lon\na,5400000,500000\n", "line 2: .* in degrees"),
        ("file,lat,lon\na,1,2\na,1,3\n", "line 3: a has another position"),
        ("file,lat,lon,pitch\na,1,2,1.5\n", "-90 for down"),
        ("time,lat,lon\n15/01/2026 09:30,53,1\n15/01/2026 09:30,53.1,1\n", "without its seconds"),
        ("file,lat,lon\na,42.5 W,63.6 S\n", "line 2: lat is .42.5 W."),
        ("file,lat,lat_ref,lon\na,42.5,W,63.6\n", "not N or S"),
        ("file,x,y\na,1,53\n", "no column named lat or lon"),
    ],
)
def test_a_table_that_would_misplace_frames_is_refused(tmp_path, text, message):
    with pytest.raises(TableError, match=message):
        log_of(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "SourceFile,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef\n./a.jpg,42.5,S,63.6,W\n",
        "SourceFile,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef\n./a.jpg,-42.5,South,63.6,west\n",
        'SourceFile,GPSLatitude,GPSLongitude\n./a.jpg,"42 deg 30\' 0.00"" S","63 deg 36\' 0.00"" W"\n',
        "file,lat,lon\na.jpg,42.5° S,63.6° W\n",
        "file;lat;lon\na.jpg;S 42°30,0\u2032;W63 36 0\n",
        "file,lat,lon\na.jpg,-42:30:00,63.6w\n",
        "file,Latitude (°),Longitude [degrees]\na.jpg,-42.5,-63.6\n",
        '# CoordinateSystem: GEOGCS["WGS 84"]\n#Label,X/Longitude,Y/Latitude,Z/Altitude\na.jpg,-63.6,-42.5,80\n',
        "a.jpg,-42.5,-63.6,80.0\n",
        "Flight 3,,,\n\na.jpg,-42.5,-63.6,80.0\n",
        "\r\na.jpg;-42,5;-63,6;80;1;2;3\r\n",
    ],
)
def test_a_position_is_read_however_it_is_written(tmp_path, text):
    pose = log_of(tmp_path, text).by_still["a.jpg"]
    assert (pose.lat, pose.lon, pose.height_m) == pytest.approx((-42.5, -63.6, None))


@pytest.mark.parametrize(
    ("columns", "values", "pose"),
    [
        ("Height (ft),Yaw (°),Pitch (°)", "100,176,-90", (30.48, 176, -90, None)),
        ("height_m,agl_m,yaw_rad", "60,,3.14159265", (60, 180, None, None)),
        ("RelativeAltitude,GimbalYawDegree,GimbalPitchDegree", "+26.60,+176.0,-90.0", (26.6, 176, -90, None)),
        (
            "pitch(degrees),roll(degrees),gimbal_heading(degrees),gimbal_pitch(degrees)",
            "-5,9,176,-90",
            (None, 176, -90, None),
        ),
        ("FlightYawDegree,GimbalPitchDegree", "0,0", (None, None, None, None)),
    ],
)
def test_heights_and_angles_are_read_in_their_units(tmp_path, columns, values, pose):
    read = log_of(tmp_path, f"file,lat,lon,{columns}\na,1,2,{values}\n").by_still["a"]
    assert (read.height_m, read.yaw_deg, read.pitch_deg, read.roll_deg) == pytest.approx(pose)


def test_metashapes_pitch_counts_from_straight_down(tmp_path):
    pose = log_of(tmp_path, "#Label,X/Longitude,Y/Latitude,Yaw,Pitch,Roll\na,1,53,176,5,0\n").by_still["a"]
    assert (pose.yaw_deg, pose.pitch_deg) == pytest.approx((176, -85))


@pytest.mark.parametrize(
    ("columns", "stamps", "seconds"),
    [
        ("date,time", ["2026-04-12,09:30:00", "2026-04-12,9:30:01 AM"], [0, 1]),
        ("timestamp", ["1775986200.0", "1775986201.5"], [0, 1.5]),
        ("timestamp", ["1775986200000", "1775986200250"], [0, 0.25]),
        ("time", ["2026-04-12 09:30:00", "2026-04-12 09:30:00", "2026-04-12 09:30:01"], [0, 0.5, 1]),
        ("time(millisecond),datetime(utc)", ["0,2026-04-12 09:30:00", "100,2026-04-12 09:30:01"], [0.9, 1]),
    ],
)
def test_times_are_as_fine_as_the_table_gives_them(tmp_path, columns, stamps, seconds):
    log = log_of(tmp_path, f"{columns},lat,lon\n" + "".join(f"{stamp},53,1\n" for stamp in stamps))
    assert [time_s - START.timestamp() for time_s in log.track.lat.times_s] == pytest.approx(seconds, abs=1e-5)
