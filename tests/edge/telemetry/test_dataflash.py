import math
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skycount_edge.sources import SourceOptions, open_source
from skycount_edge.telemetry.opening import read_log
from skycount_edge.telemetry.track import TelemetryError
from tests.cameras import START, write_still

WEEK, WEEK_MS = 2414, 34_218_000  # START by GPS time, 100 s after the autopilot's boot
SHUTTER = "QBIHLLefff", "TimeUS,I,GPSTime,GPSWeek,Lat,Lng,RelAlt,R,P,Y"
FORMATS = {
    "GPS": ("QBBIHLL", "TimeUS,I,Status,GMS,GWk,Lat,Lng"),
    "POS": ("QLLf", "TimeUS,Lat,Lng,RelHomeAlt"),
    "ATT": ("QccC", "TimeUS,Roll,Pitch,Yaw"),
    "MNT": ("QBffff", "TimeUS,I,DPitch,Pitch,YawB,YawE"),
    "RFND": ("QfBB", "TimeUS,Dist,Stat,Orient"),
    "MSG": ("QZ", "TimeUS,Message"),
    "TRIG": SHUTTER,
    "CAM": SHUTTER,
}
FIX = ("GPS", 0, 0, 3, WEEK_MS, WEEK, 530_000_000, 10_000_000)


def log_bytes(*records):
    """Each record is a name, the seconds since START, and its other fields as they are stored."""
    data, layouts = b"", {}
    for number, (name, (codes, columns)) in enumerate(FORMATS.items()):
        layout = struct.Struct(
            "<" + codes.translate(str.maketrans({"L": "i", "e": "i", "c": "h", "C": "H", "Z": "64s"}))
        )
        layouts[name] = number, layout
        texts = name.encode(), codes.encode(), columns.encode()
        data += b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", number, layout.size + 3, *texts)
    for name, second, *fields in records:
        number, layout = layouts[name]
        data += bytes([0xA3, 0x95, number]) + layout.pack(round((100 + second) * 1e6), *fields)
    return data


def shutter(name, second, lat):
    return name, second, 0, WEEK_MS + round(second * 1000), WEEK, round(lat * 1e7), 10**7, 2660, 0, 0, 40


def read(tmp_path, data):
    (tmp_path / "00000007.BIN").write_bytes(data)
    return read_log(tmp_path / "00000007.BIN", SourceOptions())


@pytest.mark.parametrize("exposures", [False, True])
def test_triggers_alone_place_stills_and_exposures_are_preferred(tmp_path, exposures):
    seconds = (0, 2, 7, 9)
    records = [shutter("TRIG", second, 53 + second / 1000) for second in seconds]
    records += [shutter("CAM", second + 0.3, 54 + second / 1000) for second in seconds if exposures]
    for second in seconds:
        write_still(tmp_path / f"{second}.jpg", second + 777, lat_lon=None)
    (tmp_path / "a.BIN").write_bytes(log_bytes(*records))
    poses = [shot.frame.pose for shot in open_source(tmp_path, SourceOptions(telemetry=tmp_path / "a.BIN"))]
    assert [pose.lat for pose in poses] == pytest.approx([53 + exposures + s / 1000 for s in seconds], abs=1e-7)
    assert (poses[1].height_m, poses[1].yaw_deg, poses[1].pitch_deg) == pytest.approx((26.6, 40, -90), abs=1e-3)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ([], (55, 100, -85)),
        ([("MNT", 1, 0, -80, math.nan, 30, math.nan), ("MNT", 1, 1, 0, 0, 0, 0)], (55, 130, -80)),
        ([("MNT", 1, 0, -90, -70, 30, 20), ("RFND", 1, 40, 4, 25), ("RFND", 1, 9, 4, 0)], (39.85, 20, -70)),
    ],
)
def test_the_track_is_dated_by_the_receiver(tmp_path, more, expected):
    flown = ("POS", 0, 530_000_000, 10**7, 50), ("ATT", 1, 0, 500, 10_000), ("POS", 2, 532_000_000, 10**7, 60)
    log = read(tmp_path, log_bytes(FIX, ("MSG", 0, b"\xa3\x95\x01"), *flown, *more))
    pose = log.track.pose_at(START.timestamp() + 1)
    assert log.start == START
    assert (pose.lat, pose.height_m, pose.yaw_deg, pose.pitch_deg) == pytest.approx((53.1, *expected), abs=0.01)


def test_a_cut_record_costs_only_itself(tmp_path):
    whole = log_bytes(FIX, *(("POS", second, 530_000_000 + second, 10**7, 50) for second in range(4)))
    log = read(tmp_path, whole[:-56] + whole[-46:-5])
    assert [reading.pose.lat for reading in log.readings] == pytest.approx([53, 53.0000002], abs=1e-9)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 800), st.integers(0, 255)), max_size=12))
def test_a_damaged_log_is_read_or_refused(tmp_path_factory, changes):
    data = bytearray(log_bytes(FIX, ("POS", 0, 530_000_000, 10**7, 50), shutter("CAM", 1, 53)))
    for index, value in changes:
        data[index] = value
    try:
        assert read(tmp_path_factory.getbasetemp(), bytes(data)).readings
    except TelemetryError as error:
        assert "no usable telemetry" in str(error)
