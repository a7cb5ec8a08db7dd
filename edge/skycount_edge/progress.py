"""How a flight stands, for the person watching and for the station."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skycount_core.frames import Pose
from skycount_edge.holdings import Holdings
from skycount_proto.v1 import link_pb2 as pb

THERMAL_ZONES = Path("/sys/class/thermal")

_LOSSES = {
    "whole frames": "whole frames shed because the outbox in {} was full",
    "candidates": "weak candidates shed because the outbox in {} was full",
    "unwidened": "frames that the station wanted more of, but that were no longer kept",
}


@dataclass(frozen=True)
class Progress:
    flight_id: str | None  # None until there is a frame to send
    frames: int  # taken in this run, gaps included
    gaps: int
    skipped: int  # taken in an earlier run
    total: int | None
    frames_per_s: float
    connected: bool
    link_bytes: int
    waiting_bytes: int
    backlog_bytes: int
    backlog_s: float | None
    widening: int
    unsent_windows: int  # that a simulated radio had no time for
    finished: bool  # the station has verified everything, and the flight is closed
    notes: tuple[str, ...]
    held: Holdings | None = None  # the station's own word, once the flight has finished


def describe_losses(losses: Counter[str], folder: Path) -> list[str]:
    return [f"{what.format(folder)}: {losses[kind]:,}" for kind, what in _LOSSES.items() if losses[kind]]


def heartbeat(progress: Progress, pose: Pose, disk_free_bytes: int) -> pb.Heartbeat:
    return pb.Heartbeat(
        lat=pose.lat,
        lon=pose.lon,
        height_m=pose.height_m,
        frames_per_s=progress.frames_per_s,
        backlog_bytes=progress.backlog_bytes,
        backlog_s=progress.backlog_s,
        disk_free_bytes=disk_free_bytes,
        temperature_c=temperature_c(),
    )


def temperature_c(zones: Path = THERMAL_ZONES) -> float | None:
    """The hottest of Linux's thermal zones. A zone whose device is powered down cannot be read."""
    readings = []
    for path in zones.glob("thermal_zone*/temp"):
        with suppress(OSError, TypeError, ValueError):
            readings.append(int(path.read_bytes()) / 1000)
    return max(readings, default=None)
