"""One simulated colony counted from stills, from MP4 with SRT, and from RTSP with MAVLink over loopback."""

import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import av

from benchmarks.harness import Figure, scratch
from skycount.simulator.card import write_stills, write_video
from skycount.simulator.flight import Plan, SimulatedFlight
from skycount.workflows.count_job import CountJob
from skycount.workflows.count_result import CountResult
from skycount.workflows.one_machine import count_source
from skycount_edge.sources import Source, SourceOptions, open_source
from skycount_edge.telemetry.subtitles import read_subtitles
from skycount_ground.base.settings import load_settings
from skycount_ground.operations.opening import open_station
from tests.cameras import RtspCamera, encode_h264, position_packet
from tests.servers import free_ports

PLAN = Plan(lines=3, stills_per_line=6, width_px=1600, height_px=1200, cm_per_px=3, speed_m_per_s=10, seals=160)
FRAMES_PER_S = 10
BLACK_S, STALLED_S = range(3, 5), range(9, 14)


def count(source: Source, name: str) -> CountResult:
    with scratch() as data_dir, open_station(load_settings(data_dir=data_dir)) as station:
        return count_source(station, source, CountJob(name, survey=name))


def count_live(video: Path, focal_px: float | None, faults: bool) -> CountResult:
    """Plays the video at its own pace, with each cue's pose as an autopilot's message."""
    with av.open(video) as file:
        pictures = (frame.to_ndarray(format="bgr24") for frame in file.decode(video=0))
        shown = (pixels * (not faults or n // FRAMES_PER_S not in BLACK_S) for n, pixels in enumerate(pictures))
        coded = encode_h264(shown, FRAMES_PER_S)
    poses = [reading.pose for reading in read_subtitles(video.with_suffix(".SRT")).readings]
    (port,) = free_ports(1)
    with RtspCamera() as camera, socket.socket(type=socket.SOCK_DGRAM) as radio:
        source = open_source(camera.url, SourceOptions(telemetry=f"udp:127.0.0.1:{port}", focal_px=focal_px))

        def play() -> None:
            camera.playing.wait()
            started_s = time.monotonic()
            for index, (picture, pose) in enumerate(zip(coded, poses, strict=True)):
                time_s = index / FRAMES_PER_S
                time.sleep(max(0, started_s + time_s - time.monotonic()))
                message = position_packet(time_s, pose.lat, pose.lon, pose.height_m, pose.yaw_deg)
                radio.sendto(message, ("127.0.0.1", port))
                if not faults or int(time_s) not in STALLED_S:
                    camera.send(picture, time_s)
            time.sleep(1)
            source.stop()

        threading.Thread(target=play, daemon=True).start()
        return count(source, "live")


def measure(seed: int) -> Iterator[Figure]:
    flight = SimulatedFlight(PLAN, seed)
    with scratch() as work:
        truth = write_stills(flight, work / "stills")["counts"]["seal"]
        write_video(flight, video := work / "flight.MP4", FRAMES_PER_S)
        results = {
            "stills": count(open_source(work / "stills"), "stills"),
            "MP4 with SRT": count(open_source(video), "video"),
            "RTSP with MAVLink": count_live(video, flight.camera.focal_px, faults=False),
        }
        for name, result in results.items():
            note = f"{result.frames} frames, {len(result.gaps)} gaps; the stills show {truth}"
            yield Figure(name, result.total, "seals", note=note)
        totals = [result.total for result in results.values()]
        yield Figure("the most over the least", 100 * (max(totals) / min(totals) - 1), "%", at_most=3)
        reasons = [gap["reason"] for gap in count_live(video, flight.camera.focal_px, faults=True).gaps]
        for fault in ("black", "stalled"):
            yield Figure(f"gaps where the stream was {fault}", sum(fault in reason for reason in reasons), at_least=1)
