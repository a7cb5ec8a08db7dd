from dataclasses import replace
from datetime import timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_core import wire
from skycount_core.frames import Band, Camera, Distortion, Frame, Pose, Window, WindowKind
from skycount_proto.v1 import link_pb2 as pb

FRAME = Frame("ab" * 16, "a.jpg", camera=Camera(400, 300, 280.5, "M3E"))
AUDIT = Window(WindowKind.AUDIT, (10, 10, 90, 90), (0, 0, 100, 100), probability=0.013)
CANDIDATE = Window(WindowKind.CANDIDATE, (0, 0, 400, 300), (0, 0, 400, 300), 0.5)


@given(
    st.builds(Pose, *[st.none() | st.floats(-90, 90)] * 6, st.booleans()),
    st.none() | st.datetimes(timezones=st.just(timezone.utc)),
)
def test_a_record_crosses_the_link_unchanged(pose, time):
    frame = replace(FRAME, pose=pose, time=time)
    sent = wire.frame_record(frame, [AUDIT, CANDIDATE]).SerializeToString()
    assert wire.read_record(pb.FrameRecord.FromString(sent)) == (frame, [AUDIT, CANDIDATE])


def test_any_file_name_can_be_sent():
    gap = Frame(FRAME.id, "caf\udce9\0" + "x" * 5000, gap="")
    frame, _ = wire.read_record(wire.frame_record(gap))
    assert (frame.name[:5], len(frame.name), frame.gap) == ("caf?x", wire.MAX_TEXT_CHARS, "")


@pytest.mark.parametrize(
    ("changes", "windows", "rule"),
    [
        ({"id": "ab"}, [], "16 bytes"),
        ({"camera": None}, [], "needs a camera"),
        ({"camera": Camera(0, 300)}, [], "sides"),
        ({"camera": Camera(400, 300, float("inf"))}, [], "focal length"),
        ({"pose": Pose(lat=float("nan"))}, [], "lat is out of range"),
        ({"gap": "black"}, [AUDIT], "a gap has no windows"),
        ({}, [replace(AUDIT, probability=0)], "probability"),
        ({}, [replace(AUDIT, xyxy_px=(10, 10, 10, 90))], "must have an area"),
        ({}, [replace(AUDIT, context_xyxy_px=(0, 0, 401, 100))], "inside"),
        ({}, [replace(CANDIDATE, score=float("nan"))], "score"),
        ({}, [AUDIT] * (wire.MAX_WINDOWS_PER_FRAME + 1), "at most"),
    ],
)
def test_a_record_that_breaks_a_rule_is_refused(changes, windows, rule):
    with pytest.raises(wire.WireError, match=rule):
        wire.read_record(wire.frame_record(replace(FRAME, **changes), windows))


def test_a_cameras_distortion_and_band_cross_the_link():
    lens = Distortion(-0.27, 0.11, 1e-4, -3e-4, -0.03, 0.002, -0.01)
    frame = Frame("ab" * 16, "a.jpg", camera=Camera(640, 512, 758.0, "M3T", lens, Band.THERMAL))
    record = wire.frame_record(frame)
    assert wire.read_record(record)[0] == frame
    record.camera.distortion[0] = float("nan")
    with pytest.raises(wire.WireError, match="distortion"):
        wire.read_record(record)
