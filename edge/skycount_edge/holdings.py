"""What the station holds of a source's frames. Only it knows: a survey may be new, restored or deleted."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skycount_core import wire
from skycount_core.enrolment import Enrolment
from skycount_edge.outbox.bundles import DISK_FULL
from skycount_edge.uplink.channel import LinkError, RefusedError, connection_on, open_channel
from skycount_edge.uplink.sender import LAST_RETRY_S
from skycount_proto.v1 import link_pb2 as pb


@dataclass(frozen=True)
class Holdings:
    surveys: tuple[str, ...]  # by name
    searched: int
    gaps: int
    disk_full_gaps: int  # among the gaps
    unsent_windows: int
    missing: int  # frames that are not in the survey at all
    sent_elsewhere: int  # stills in a watched folder that an earlier flight took to another survey

    @property
    def is_short(self) -> bool:
        """Whether ground that could have been searched is not in the survey."""
        return bool(self.disk_full_gaps or self.missing or (self.sent_elsewhere and not self.searched))

    def describe_shortfall(self, outbox_dir: Path) -> str | None:
        if self.disk_full_gaps or self.unsent_windows:
            lost = f"{self.disk_full_gaps:,} frames" if self.disk_full_gaps else f"{self.unsent_windows:,} windows"
            return (
                f"{lost} were not searched, since the outbox in {outbox_dir} was full; make room there or raise "
                "--max-outbox-mb, then run this again, or `skycount reconcile` on the card"
            )
        if self.missing:
            return f"{self.missing:,} frames are not in the aircraft's present survey; run this again to send them"
        if self.sent_elsewhere:
            return (
                f"{self.sent_elsewhere:,} stills went to another survey before, and were not sent again; "
                "if they belong in this one too, run this without --watch"
            )
        return None


class Lookup:
    """Asks the station about frames, in the survey that this run's reports go to."""

    def __init__(self, enrolment: Enrolment, survey: str, on_event: Callable[[str], None]) -> None:
        self._enrolment, self._survey, self._on_event = enrolment, survey, on_event
        self._whole: dict[bytes, bool] = {}

    def holds_whole(self, frame_id: bytes, following: Callable[[], Sequence[bytes]], stop: threading.Event) -> bool:
        """Waits for the link until `stop`. The `following` frames are asked about too, to save round trips."""
        told = False
        while frame_id not in self._whole:
            asked = [frame_id, *following()][: wire.MAX_LOOKUP_FRAMES]
            try:
                held = self._ask(asked)
            except RefusedError:
                raise
            except LinkError as error:
                if not told:
                    self._on_event(f"{error}; waiting to ask whether it still holds frames that were sent before")
                told = True
                if stop.wait(LAST_RETRY_S):
                    return True
            else:
                self._whole |= {one: one in held and _is_whole(held[one]) for one in asked}
        return self._whole[frame_id]

    def holdings(self, required: Collection[bytes], gaps: Collection[bytes], leftover: Collection[bytes]) -> Holdings:
        """A gap that is not held has been filled. A `leftover` frame that is not held belongs to another survey."""
        held = self._ask([*{*required, *gaps, *leftover}])
        reasons = [one.record.gap for one in held.values() if one.record.HasField("gap")]
        return Holdings(
            surveys=tuple(sorted({one.survey for one in held.values()} - {""})),
            searched=len(held) - len(reasons),
            gaps=len(reasons),
            disk_full_gaps=reasons.count(DISK_FULL),
            unsent_windows=sum(one.unsent_windows for one in held.values()),
            missing=sum(frame_id not in held for frame_id in required),
            sent_elsewhere=sum(frame_id not in held for frame_id in leftover),
        )

    def _ask(self, frame_ids: Sequence[bytes]) -> Mapping[bytes, pb.HeldFrame]:
        with connection_on(open_channel(self._enrolment), self._enrolment) as connection:
            return {
                held.id: held
                for start in range(0, len(frame_ids), wire.MAX_LOOKUP_FRAMES)
                for held in connection.lookup(frame_ids[start : start + wire.MAX_LOOKUP_FRAMES], self._survey, True)
            }


def _is_whole(held: pb.HeldFrame) -> bool:
    return held.record.gap != DISK_FULL and not held.unsent_windows
