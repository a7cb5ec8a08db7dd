"""One connection's share of one flight."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from skycount_core.widening import MAX_WIDENING
from skycount_edge.outbox import Flight, Item
from skycount_edge.outbox.bundles import FRAMING_BYTES
from skycount_edge.uplink.channel import Connection, LinkError
from skycount_edge.uplink.pacing import BACKLOG_QUEUE_S, REMAINING_QUEUE_S, Pacer
from skycount_edge.uplink.schedule import BACKLOG, Schedule, Transmission
from skycount_proto.v1 import link_pb2 as pb

HEARTBEAT_S = 3.0
MAX_UNDER_WAY_REPORTS = 256
REPORTS_A_FULL_LINK = 8  # at the least, so that one report holds up the next only briefly
_IDLE_S = 0.5


@dataclass(frozen=True)
class _UnderWay:
    sequence: int
    body: str
    size_bytes: int
    sent_s: float
    item_ids: list[int]


class FlightStream:
    """Ends when its flight has closed, or when another flight's turn has come and nothing is under way."""

    def __init__(
        self,
        flight: Flight,
        opening: pb.Open,
        schedule: Schedule,
        pacer: Pacer,
        heartbeat: Callable[[], pb.Heartbeat] | None,
    ) -> None:
        self._flight, self._opening = flight, opening
        self._schedule, self._pacer, self._heartbeat = schedule, pacer, heartbeat
        self._outbox = schedule.outbox
        self._under_way: deque[_UnderWay] = deque()
        self._sequence = 0
        self._heartbeat_at_s = time.monotonic() if heartbeat else math.inf
        self._opened = self._settled = self._ended = False
        self._failure: Exception | None = None

    def run(self, connection: Connection, on_reply: Callable[[], None]) -> None:
        try:
            for reply in connection.fly(self._reports()):
                on_reply()
                with self._outbox.changed:
                    self._receive(reply)
            if not self._ended:
                raise LinkError("the station ended the connection")
        finally:
            with self._outbox.changed:
                self._ended = True
                self._outbox.queue.put_back()
                self._outbox.changed.notify_all()
            if self._failure is not None:
                raise self._failure

    def _reports(self) -> Iterator[pb.Report]:
        """gRPC runs this in a thread of its own, and would swallow its exceptions."""
        try:
            while report := self._wait_for_report():
                yield report
        except Exception as error:
            self._failure = error

    def _wait_for_report(self) -> pb.Report | None:
        with self._outbox.changed:
            while not self._ended:
                pause_s = self._pacer.free_at_s - time.monotonic()
                if pause_s <= 0 and (report := self._next_report()):
                    return report
                if not self._ended:
                    self._outbox.changed.wait(pause_s if pause_s > 0 else _IDLE_S)
        return None

    def _next_report(self) -> pb.Report | None:
        if not self._sequence:
            return self._send(pb.Report(open=self._opening))
        if not self._opened:
            return None
        now_s, bodies = time.monotonic(), {report.body for report in self._under_way}
        if self._heartbeat and now_s >= self._heartbeat_at_s and not bodies & {"heartbeat", "close"}:
            self._heartbeat_at_s = now_s + HEARTBEAT_S
            return self._send(pb.Report(heartbeat=self._heartbeat()))
        if not self._has_room(BACKLOG_QUEUE_S):
            return None
        report_bytes = self._pacer.under_way_limit_bytes(REMAINING_QUEUE_S) / REPORTS_A_FULL_LINK
        transmission = self._schedule.next(report_bytes, self._pacer.bytes_per_s)
        if (
            transmission
            and transmission.items
            and transmission.items[0].lane not in BACKLOG
            and not self._has_room(REMAINING_QUEUE_S)
        ):
            return None
        return self._take(transmission, busy=bool(bodies - {"heartbeat"}))

    def _take(self, transmission: Transmission | None, busy: bool) -> pb.Report | None:
        if transmission is None or transmission.flight is not self._flight:
            self._ended = not busy
        elif transmission.items:
            self._settled = False
            self._outbox.queue.take(transmission.items)
            return self._send(
                pb.Report.FromString(b"".join(item.report for item in transmission.items)), transmission.items
            )
        elif transmission.finish and not busy:
            report = pb.Report(close=pb.Close()) if self._settled else pb.Report(settle=pb.Settle())
            self._settled = True
            return self._send(report)
        return None

    def _has_room(self, queue_s: float) -> bool:
        under_way_bytes = sum(report.size_bytes for report in self._under_way)
        limit_bytes = self._pacer.under_way_limit_bytes(queue_s)
        return len(self._under_way) < MAX_UNDER_WAY_REPORTS and under_way_bytes < limit_bytes

    def _send(self, report: pb.Report, items: Sequence[Item] = ()) -> pb.Report:
        """Items are charged as if each went alone, so that a budget does not depend on how they were grouped."""
        size_bytes = sum(item.size_bytes for item in items) or report.ByteSize() + FRAMING_BYTES
        now_s = time.monotonic()
        self._sequence = report.sequence = self._sequence + 1
        body = str(report.WhichOneof("body"))
        self._under_way.append(_UnderWay(self._sequence, body, size_bytes, now_s, [item.id for item in items]))
        self._pacer.sent(size_bytes, now_s)
        self._schedule.note_sent(size_bytes, items[0].lane if items else None)
        return report

    def _receive(self, reply: pb.Reply) -> None:
        if self._opening.takes_screeners and reply.screener_id != self._flight.answered_screener_id:
            self._flight.widening = 0  # any came of the old screener's failing
            self._flight.answered_screener_id = reply.screener_id
            self._flight.wanted_screener = reply.screener_id, reply.screener_weights
        self._flight.widening = max(self._flight.widening, min(reply.widening, MAX_WIDENING))
        self._flight.whole_frames = list(reply.whole_frames)
        self._flight.scales = {one.frame_id: one.cm_per_px for one in reply.scales if 0 < one.cm_per_px < math.inf}
        now_s, committed = time.monotonic(), []
        while self._under_way and self._under_way[0].sequence <= reply.committed:
            committed.append(self._under_way.popleft())
        if laden := [report for report in committed if report.item_ids]:
            self._pacer.delivered(sum(report.size_bytes for report in laden), laden[0].sent_s, now_s)
            self._outbox.queue.delivered(item_id for report in laden for item_id in report.item_ids)
        for report in committed:
            if report.body in ("open", "heartbeat"):
                self._pacer.answered(now_s - report.sent_s)
                self._opened = True
            elif report.body == "close":
                self._outbox.close_flight(self._flight)
                self._ended = True
        self._outbox.changed.notify_all()
