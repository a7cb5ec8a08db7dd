import math
import os
import socket
import time
from contextlib import closing
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as dialect

from skycount_core import geometry
from skycount_core.frames import Camera, Pose
from skycount_edge.sources import SourceOptions
from skycount_edge.telemetry.attitude import from_angles, to_angles
from skycount_edge.telemetry.autopilot import Autopilot
from skycount_edge.telemetry.mavlink import read_tlog
from skycount_edge.telemetry.track import TelemetryError, Track
from tests.cameras import START, packet, position_packet, time_packet, write_tlog
from tests.servers import free_ports, wait_until

COS, SIN = math.cos(math.radians(15)), math.sin(math.radians(15))
DOWN_TURNED_30 = [c / math.sqrt(2) for c in (COS, SIN, -COS, SIN)]


@pytest.fixture
def log_of(tmp_path):
    def read(*packets, **options):
        start = [time_packet(10, START), position_packet(10, 53, 1, yaw_deg=100)]
        return read_tlog(write_tlog(tmp_path / "a.tlog", [*start, *packets]), SourceOptions(**options))

    return read


def pose_at(log, second=0.0):
    return log.track.pose_at(START.timestamp() + second)


def test_poses_are_interpolated_across_north_and_the_antimeridian():
    track = Track()
    track.add(0, Pose(10, 179.9999, 40, 350, -90, 0))
    track.add(2, Pose(10.0002, -179.9997, 50, 30, -90, 0))
    pose = track.pose_at(1)
    assert (pose.lat, pose.lon, pose.height_m, pose.yaw_deg) == pytest.approx((10.0001, -179.9999, 45, 10), abs=1e-6)


def test_no_pose_is_invented_in_a_long_silence(log_of):
    log = log_of(position_packet(70, 54, 1))
    assert pose_at(log, 30) == pose_at(log, 65) == Pose() and pose_at(log, 60).lat == 54


@given(st.floats(-180, 180), st.floats(-120, 0), st.floats(-180, 180))
def test_angles_survive_a_rotation_matrix(yaw, pitch, roll):
    rays = [
        geometry.pixel_to_ray(Pose(None, None, None, *angles), Camera(4, 3), 3)
        for angles in ((yaw, pitch, roll), to_angles(from_angles(yaw, pitch, roll)))
    ]
    assert rays[1] == pytest.approx(rays[0], abs=1e-3)


@pytest.mark.parametrize(("flags", "yaw_deg"), [(64, 30), (32, 130), (16, 30), (32 | 16, 130), (0, 130)])
def test_a_gimbals_yaw_is_from_north_or_the_nose_by_its_flags(log_of, flags, yaw_deg):
    status = packet("GIMBAL_DEVICE_ATTITUDE_STATUS", 1, 154, time_boot_ms=5, flags=flags, q=DOWN_TURNED_30)
    pose = pose_at(log_of(packet("ATTITUDE", time_boot_ms=10_000, yaw=math.radians(100), roll=0.4), status))
    assert (pose.yaw_deg, pose.pitch_deg, pose.roll_deg) == pytest.approx((yaw_deg, -90, 0), abs=1e-3)


def test_a_fixed_camera_follows_the_airframe_and_its_mount(log_of):
    nose_up = packet("ATTITUDE", time_boot_ms=10_000, yaw=math.radians(100), pitch=math.radians(5))
    pose = pose_at(log_of(nose_up))
    assert (pose.yaw_deg, pose.pitch_deg, pose.roll_deg) == pytest.approx((100, -85, 0), abs=1e-3)
    assert pose_at(log_of(mount_yaw_deg=-90)).yaw_deg == pytest.approx(10)


def distance(cm, orientation=25):
    limits = {"min_distance": 20, "max_distance": 10_000}
    return packet("DISTANCE_SENSOR", time_boot_ms=10_000, current_distance=cm, orientation=orientation, **limits)


TERRAIN = packet("TERRAIN_REPORT", spacing=100, loaded=5, current_height=42)


@pytest.mark.parametrize(
    ("packets", "height"),
    [
        ([], (50, False)),
        ([packet("TERRAIN_REPORT", spacing=0, current_height=0)], (50, False)),
        ([TERRAIN], (42, True)),
        ([TERRAIN, distance(4000)], (40, True)),
        ([TERRAIN, distance(10_000), distance(900, orientation=0)], (42, True)),
        ([distance(4000), packet("ATTITUDE", time_boot_ms=10_000, roll=math.radians(60))], (20, True)),
    ],
)
def test_height_over_the_ground_is_preferred(log_of, packets, height):
    pose = pose_at(log_of(*packets))
    assert (round(pose.height_m, 3), pose.above_ground) == height


def test_a_captured_image_gives_its_own_pose(log_of):
    place = {"lat": 531_000_000, "lon": 10_000_000, "relative_alt": 61_000, "capture_result": 1}
    shutter_us = round((START.timestamp() + 20) * 1e6)
    log = log_of(packet("CAMERA_IMAGE_CAPTURED", 1, 100, time_utc=shutter_us, q=DOWN_TURNED_30, **place))
    pose = pose_at(log, 20)
    assert (pose.lat, pose.height_m, pose.yaw_deg) == pytest.approx((53.1, 61, 30), abs=1e-3)
    assert log.track.triggers_s == [START.timestamp() + 20]


def test_a_reboot_another_aircraft_and_corrupt_packets_do_not_mislead(log_of):
    corrupt = bytearray(position_packet(99, 10, 10))
    corrupt[15] ^= 1
    log = log_of(
        *(position_packet(99, 20, 20, system=2), bytes(corrupt), position_packet(99, 30, 30)[:17]),
        position_packet(100, 53.1, 1, yaw_deg=None),
        *(position_packet(4, 53.2, 1), time_packet(5, START + timedelta(seconds=601))),
    )
    found = [(reading.pose.lat, reading.pose.yaw_deg, (reading.time - START).seconds) for reading in log.readings]
    assert found == [(53, 100, 0), (53.1, None, 90), (53.2, 0, 600)]


@pytest.mark.parametrize("packets", [[], [b"\xfd" * 500], [position_packet(1, 0, 0)]])
def test_a_log_without_a_position_says_so(tmp_path, packets):
    with pytest.raises(TelemetryError, match="no usable telemetry"):
        read_tlog(write_tlog(tmp_path / "a.tlog", packets), SourceOptions())


@pytest.mark.linux
def test_mavlink_is_read_from_a_noisy_serial_line():
    aircraft, agent = os.openpty()
    autopilot = Autopilot(f"{os.ttyname(agent)},115200", SourceOptions())
    while (pose := autopilot.pose_at(time.monotonic(), 0.1)).lat is None:
        os.write(aircraft, b"\x07noise" + position_packet(1, 53, 1))
    autopilot.close()
    os.close(aircraft), os.close(agent)
    assert (pose.lat, pose.height_m) == (53, 50)


@pytest.mark.parametrize("unknown_mm", [-1000, 0])
def test_a_capture_without_a_height_takes_the_tracks(log_of, unknown_mm):
    place = {"lat": 530_000_000, "lon": 10_000_000, "relative_alt": unknown_mm, "capture_result": 1}
    assert pose_at(log_of(packet("CAMERA_IMAGE_CAPTURED", time_boot_ms=10_000, **place))).height_m == 50


def heartbeat(system=1, kind=dialect.MAV_TYPE_QUADROTOR):
    return packet("HEARTBEAT", system, type=kind, autopilot=dialect.MAV_AUTOPILOT_ARDUPILOTMEGA)


@pytest.mark.parametrize(
    "tracker",
    [
        [position_packet(9, 20, 20, 0, system=2)],
        [position_packet(9, 20, 20, 12, system=2)],
        [heartbeat(2, dialect.MAV_TYPE_ANTENNA_TRACKER), *(position_packet(9, n, 20, 80, system=2) for n in (20, 21))],
    ],
)
def test_a_tracker_that_speaks_first_is_not_the_aircraft(tmp_path, tracker):
    flown = time_packet(10, START), position_packet(10, 53, 1), position_packet(12, 53.002, 1)
    log = read_tlog(write_tlog(tmp_path / "a.tlog", [*tracker, *flown]), SourceOptions())
    assert (pose_at(log, 1).lat, log.notes) == (pytest.approx(53.001), [])


@pytest.mark.parametrize("senders", [[(1, 1), (1, 2)], [(1, 2), (1, 1)], [(171, 0), (154, 0)]])
@pytest.mark.parametrize(("options", "pitch_deg"), [({}, -90), ({"pitch_deg": -10}, 0)])
def test_of_two_gimbals_the_one_that_looks_down_is_the_cameras(log_of, senders, options, pitch_deg):
    statuses = [
        packet(
            "GIMBAL_DEVICE_ATTITUDE_STATUS", 1, component, time_boot_ms=10_000, flags=44, q=q, gimbal_device_id=number
        )
        for (component, number), q in zip(senders, ([1, 0, 0, 0], DOWN_TURNED_30), strict=True)
    ]
    assert pose_at(log_of(*statuses, *statuses[::-1], **options)).pitch_deg == pytest.approx(pitch_deg, abs=1e-3)


def test_a_silent_autopilot_is_asked_for_its_streams_and_heard_beside_a_tracker(monkeypatch):
    monkeypatch.setattr("skycount_edge.telemetry.autopilot.SILENCE_S", 0)
    port, asked = free_ports(1)[0], {}
    with (
        closing(Autopilot(f"udp:127.0.0.1:{port}", SourceOptions())) as autopilot,
        socket.socket(type=socket.SOCK_DGRAM) as radio,
    ):
        radio.connect(("127.0.0.1", port))
        radio.settimeout(30)
        radio.send(heartbeat(7))
        while len(asked) < 3:
            [command] = dialect.MAVLink(None).parse_buffer(radio.recv(999))
            assert (command.target_system, command.command) == (7, dialect.MAV_CMD_SET_MESSAGE_INTERVAL)
            asked[command.param1] = command.param2
        while (pose := autopilot.pose_at(time.monotonic(), 0.1)).lat is None:
            radio.send(position_packet(1, 20, 20, 0, system=2) + position_packet(1, 53, 1, system=7))
    assert (asked, pose.lat) == ({33: 200_000, 30: 100_000, 2: 1_000_000}, 53)


def test_an_autopilot_that_stays_silent_has_its_parameters_named(monkeypatch, caplog):
    monkeypatch.setattr("skycount_edge.telemetry.autopilot.ADVICE_AFTER_S", 0)
    with closing(Autopilot(f"udp:127.0.0.1:{free_ports(1)[0]}", SourceOptions())):
        wait_until(lambda: "SRn_POSITION" in caplog.text)
