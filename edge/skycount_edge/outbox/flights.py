"""The flights in an outbox."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from skycount_core.frames import FLIGHT_BREAK_S, Frame
from skycount_edge.screening import Screener
from skycount_proto.v1 import link_pb2 as pb

ASSUMED_INTERVAL_S = 2.0  # between frames that state no time


@dataclass
class Flight:
    """`widening`, `whole_frames` and `scales` are the station's wishes. It repeats them, so they are not stored."""

    number: int
    id: str
    origin: str  # stands for the source and the survey; an agent resumes only a flight of its own origin
    name: str
    survey: str
    landed: bool = True  # it will get no more frames
    own: bool = False  # this run of the agent began or resumed it
    widening: int = 0
    whole_frames: list[bytes] = field(default_factory=list)
    scales: dict[bytes, float] = field(default_factory=dict)  # cm per pixel, by frame
    scale_error: float = 1.0  # the true resolution over the tagged one, at the last frame that was corrected
    screened_afresh: int = 0
    wanted_screener: tuple[bytes, bytes] | None = None  # an id and its weights, until the aircraft has answered
    answered_screener_id: bytes | None = None
    screener: Screener | None = None  # None until the station has said which it wants
    by_other_screener: dict[bytes, None] = field(default_factory=dict)  # frames to screen afresh, in order


@dataclass(frozen=True)
class Rescreening:
    """A kept frame that the station wants more of. If `afresh`, its windows are to be replaced."""

    flight: Flight
    record: pb.FrameRecord
    widening: int
    cm_per_px: float | None = None  # as the station measured it

    @property
    def by_other_screener(self) -> bool:
        return self.flight.screener is not None and self.flight.screener.id != self.record.screener_id

    @property
    def afresh(self) -> bool:
        return self.cm_per_px is not None or self.by_other_screener


def time_s_of(frame: Frame) -> float | None:
    return frame.time.timestamp() if frame.time else None


def is_break(earlier_s: float | None, later_s: float | None) -> bool:
    return earlier_s is not None and later_s is not None and abs(later_s - earlier_s) > FLIGHT_BREAK_S


def flown_s(times_s: Sequence[float | None]) -> float:
    """The time in the air from the first of these frames to the last."""
    known = sorted(time_s for time_s in times_s if time_s is not None)
    intervals = [later - earlier for earlier, later in pairwise(known) if not is_break(earlier, later)]
    return sum(intervals) or ASSUMED_INTERVAL_S * max(1, len(times_s) - 1)
