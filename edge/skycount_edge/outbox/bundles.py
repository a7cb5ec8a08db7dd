"""A screened frame as the reports that carry it, each in its lane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from skycount_core import wire
from skycount_core.frames import Frame, Pose, Window, WindowKind
from skycount_edge.screening import Screened, Screener
from skycount_edge.sources import Shot
from skycount_proto.v1 import link_pb2 as pb

DISK_FULL = "the aircraft's disk was full"
FRAMING_BYTES = 40  # a report's sequence, and the headers of gRPC, HTTP/2 and TLS


class Lane(IntEnum):
    """The order of sending. Backlog is the first four."""

    RECORD = 0
    AUDIT = 1
    CONFIDENT = 2
    OVERVIEW = 3
    REMAINING = 4
    DEFERRED_OVERVIEW = 5  # a stand-in went in its place


WINDOW_LANES = (Lane.AUDIT, Lane.CONFIDENT, Lane.REMAINING)


@dataclass(frozen=True)
class Item:
    lane: Lane
    score: float  # within a lane, the best goes first, and then the oldest
    report: bytes  # those of windows can be joined end to end, and still parse as one
    id: int = 0

    @property
    def size_bytes(self) -> int:
        return len(self.report) + FRAMING_BYTES


@dataclass(frozen=True)
class Bundle:
    """All that one screening of a frame adds to the outbox."""

    shot: Shot
    record: pb.FrameRecord  # with every window queued or sent so far
    items: list[Item]
    drawn_audit_bytes: int = 0  # before any thinning

    def bytes_before(self, lane: Lane) -> int:
        return sum(item.size_bytes for item in self.items if item.lane < lane)


def pack(screened: Screened, screener: Screener, widening: int = 0, held: Sequence[pb.Window] = ()) -> Bundle:
    """The report lists every window. Pictures go for all but those `held`, which were queued or sent before."""
    screener = screened.by or screener  # the flight may have switched since
    cm_per_px = screened.scale.to_training * screener.info.training_cm_per_px if screened.scale else None
    held_keys = {_key(window) for window in held}
    record = _acceptable_record(screened.frame, screened.windows, widening, cm_per_px)
    if screened.scale and screened.scale.basis_cm_per_px:
        record.basis_cm_per_px = screened.scale.basis_cm_per_px
    if not record.HasField("gap"):
        record.screener_id = screener.id
    items = [record_item(record)]
    for window, message, picture in zip(screened.windows, record.windows, screened.pictures, strict=False):
        if _key(message) not in held_keys:
            lane = Lane.CONFIDENT if screener.is_confident(window) else Lane.REMAINING
            report = pb.Report()
            report.windows.pictures.add(frame_id=record.id, window=message, picture=picture)
            items.append(
                Item(Lane.AUDIT if window.kind is WindowKind.AUDIT else lane, window.score, report.SerializeToString())
            )
    if screened.overview is not None and not record.HasField("gap"):
        report = pb.Report(overview=pb.Overview(frame_id=record.id, picture=screened.overview))
        items.append(Item(Lane.OVERVIEW, 0.0, report.SerializeToString()))
    listed_keys = {_key(window) for window in record.windows}
    record.windows.extend(window for window in held if _key(window) not in listed_keys)
    return Bundle(screened.shot, record, items)


def gap_bundle(bundle: Bundle, reason: str) -> Bundle:
    frame, _ = wire.read_record(bundle.record)
    record = wire.frame_record(replace(frame, gap=frame.gap or reason))
    return Bundle(bundle.shot, record, [record_item(record)])


def record_item(record: pb.FrameRecord) -> Item:
    return Item(Lane.RECORD, 0.0, pb.Report(frame=record).SerializeToString())


def _key(window: pb.Window) -> tuple[int, ...]:
    return (window.audit, *window.xyxy_px)


def _acceptable_record(
    frame: Frame, windows: tuple[Window, ...], widening: int, cm_per_px: float | None
) -> pb.FrameRecord:
    """A record that the station refused would block all behind it, so an impossible pose or frame stops here."""
    for attempt in (frame, replace(frame, pose=Pose())):
        record = wire.frame_record(attempt, windows, widening, cm_per_px)
        try:
            wire.read_record(record)
        except wire.WireError as error:
            reason = str(error)
        else:
            return record
    return wire.frame_record(Frame(frame.id, frame.name, frame.time, gap=reason))
