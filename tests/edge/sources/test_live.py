import os
import queue
import socket
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from skycount_core import pictures
from skycount_edge.sources import SourceError, SourceOptions, live, open_source, watching
from tests.cameras import (
    START,
    RtspCamera,
    encode_h264,
    ground,
    packet,
    position_packet,
    still_bytes,
    time_packet,
    write_still,
)
from tests.servers import free_ports, wait_until


@pytest.fixture(autouse=True)
def quick_to_settle(monkeypatch):
    monkeypatch.setattr(live, "SETTLE_S", 0.2)


@contextmanager
def running(location, **options):
    """The source, and a queue of its shots."""
    source, shots = open_source(location, SourceOptions(**options)), queue.Queue()
    reader = threading.Thread(target=lambda: [shots.put(shot) for shot in source])
    reader.start()
    try:
        yield source, shots
    finally:
        source.stop()
        reader.join()


def until(shots, wanted, act=lambda: None):
    """Keep acting until such a shot comes."""
    while True:
        act()
        try:
            if wanted(shot := shots.get(timeout=0.05)):
                return shot
        except queue.Empty:
            continue


def send(port, *packets):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"".join(packets), ("127.0.0.1", port))


def test_a_stream_outlasts_black_frames_a_stall_and_a_change_of_size():
    land, black, small = (
        encode_h264([picture], 10)[0] for picture in (ground(192, 144), ground(192, 144) * 0, ground(128, 96))
    )
    port, started_s = free_ports(1)[0], time.monotonic()
    with RtspCamera() as camera, running(camera.url, telemetry=f"udp:127.0.0.1:{port}", focal_px=96) as (_, shots):

        def show(coded):
            send(port, position_packet(1, 53, 1, yaw_deg=90), time_packet(1, START))
            camera.send(coded, time.monotonic() - started_s)

        first = until(shots, lambda shot: shot.frame.pose.lat and not shot.frame.gap, lambda: show(land))
        assert (first.frame.pose.lat, first.frame.pose.height_m, first.frame.time.date()) == (53, 50, START.date())
        assert first.frame.camera.focal_px == pytest.approx(96) and first.frame.pose.yaw_deg == pytest.approx(90)
        assert np.abs(first.pixels.astype(int) - ground(192, 144)).mean() < 8
        until(shots, lambda shot: shot.frame.gap == "the picture is black", lambda: show(black))
        until(shots, lambda shot: shot.frame.gap == "the stream stalled")
        camera.hang_up()
        back = until(shots, lambda shot: not shot.frame.gap, lambda: show(small))
        assert back.pixels.shape == (96, 128, 3) and back.frame.camera.focal_px == pytest.approx(64)


def test_a_picture_held_back_in_a_stall_is_not_given_as_a_later_one():
    coded = [encode_h264([ground(128 + 8 * n, 96, n)], 10)[0] for n in range(3)]
    with RtspCamera() as camera, running(camera.url) as (source, shots):
        started_s = time.monotonic()
        until(shots, lambda shot: shot.pixels is not None, lambda: camera.send(coded[0], time.monotonic() - started_s))
        camera.send(coded[1], time.monotonic() - started_s)
        until(shots, lambda shot: shot.frame.gap)
        wait_until(lambda: source._failure != live.NOT_YET)
        back = until(
            shots, lambda shot: not shot.frame.gap, lambda: camera.send(coded[2], time.monotonic() - started_s)
        )
    assert back.frame.camera.width_px == 144


def test_a_camera_that_never_answers_is_an_error_without_its_password():
    port = free_ports(1)[0]
    with pytest.raises(SourceError, match=rf"^rtsp://127.0.0.1:{port}/live: "):
        list(open_source(f"rtsp://pilot:secret@127.0.0.1:{port}/live?key=1", SourceOptions(idle_s=0.3)))


@pytest.fixture
def csi_camera(tmp_path, monkeypatch):
    """A stand-in for rpicam-vid that writes 30 unlike pictures, and then nothing."""
    (tmp_path / "video").write_bytes(b"".join(pictures.encode(ground(128 + 8 * n, 96, n)) for n in range(30)))
    script = f"import sys\nsys.stdout.buffer.write(open('{tmp_path}/video', 'rb').read())"
    (tmp_path / "rpicam-vid").write_text(f'#!/bin/sh\nmkdir {tmp_path}/ran && exec {sys.executable} -c "{script}"\n')
    (tmp_path / "rpicam-vid").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("room_bytes", [1 << 20, 10_000])
@pytest.mark.linux
def test_shots_queue_behind_a_slow_screener_and_overflow_is_a_gap(csi_camera, monkeypatch, room_bytes):
    monkeypatch.setattr(live, "MAX_WAITING_BYTES", room_bytes)
    source = open_source("csi:0")
    shots = iter(source)
    taken = [next(shots)]
    wait_until(lambda: source._waiting.qsize() >= 29)
    source.stop()
    taken = [shot for shot in [*taken, *shots] if shot.frame.gap != "the stream stalled"]
    assert len({shot.frame.id for shot in taken}) == len(taken) >= 29 and any(shot.encoded for shot in taken)
    assert any(shot.frame.gap for shot in taken) == (room_bytes == 10_000)


def test_a_still_is_taken_only_once_it_is_whole(tmp_path):
    whole = still_bytes(0)
    (tmp_path / "1.jpg").write_bytes(whole[:-200])
    with running(tmp_path, watch=True) as (_, shots):
        write_still(tmp_path / "new/2.jpg", 5)
        assert shots.get().frame.name == "new/2.jpg"
        (tmp_path / "1.jpg").write_bytes(whole)
        assert shots.get().encoded == whole
    assert shots.empty()


def test_an_abandoned_still_is_a_gap_until_it_is_finished(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "ABANDONED_S", 0.3)
    (tmp_path / "1.jpg").write_bytes(still_bytes(0)[:-200])
    with running(tmp_path, watch=True) as (_, shots):
        assert shots.get().frame.gap == "the file is cut short"
        write_still(tmp_path / "1.jpg")
        assert shots.get().frame.gap is None


def test_a_watch_ends_when_idle_and_leaves_twins_out(tmp_path):
    write_still(tmp_path / "DJI_1_T.jpg", seed=3)
    write_still(tmp_path / "DJI_1_V.jpg")
    (tmp_path / "2_V.jpg").write_bytes(b"")
    source = open_source(tmp_path, SourceOptions(watch=True, idle_s=0.4))
    assert {shot.frame.name: shot.frame.gap for shot in source} == {"DJI_1_V.jpg": None, "2_V.jpg": "the file is empty"}
    assert [left.name for left in source.left_out] == ["DJI_1_T.jpg"]


def test_a_watched_still_takes_the_pose_of_the_autopilots_trigger(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "WRITE_S", 300)
    port = free_ports(1)[0]
    write_still(tmp_path / "earlier.jpg", 900, lat_lon=None)
    with running(tmp_path, watch=True, telemetry=f"udp:127.0.0.1:{port}") as (source, shots):
        send(port, packet("CAMERA_FEEDBACK", lat=530_000_000, lng=10_000_000, alt_rel=70, yaw=45))
        wait_until(lambda: source._autopilot.trigger_before(time.monotonic() - 0.05, 300))
        assert shots.get().frame.pose.lat is None
        write_still(tmp_path / "1.jpg", lat_lon=None)
        pose = shots.get().frame.pose
    assert (pose.lat, pose.height_m, pose.yaw_deg, pose.pitch_deg) == pytest.approx((53, 70, 45, -90))
