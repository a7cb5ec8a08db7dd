"""One aircraft's stream: reports are committed in batches, and each batch is answered with the station's wishes."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import grpc
from sqlalchemy import select, true

from skycount_core.wire import WireError
from skycount_ground.base.errors import NotFoundError, StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Device, Flight, FrameRow, WindowRow
from skycount_ground.intake.link.batches import Batch
from skycount_ground.intake.link.opening import open_flight
from skycount_ground.intake.link.presence import waiting_aircraft
from skycount_ground.intake.link.routing import Routing
from skycount_ground.intake.link.screeners import screener_weights, wanted_screener
from skycount_ground.surveys.areas.shapes import Area
from skycount_ground.surveys.frames.scales import to_screen_afresh
from skycount_ground.surveys.frames.windows import waiting_windows
from skycount_proto.v1 import link_pb2 as pb

BATCH_REPORTS = 1000
BATCH_BYTES = 4 << 20
# A commit costs as much as many reports, so it waits for a lull in them, up to a limit.
LULL_S, MAX_GATHER_S = 0.1, 0.5
IDLE_S = 1.0
MAX_FRAMES_ASKED = 100
# Judging reads all the flight's audits, so it comes less often as the flight grows.
MIN_JUDGING_REST_S = 2.0
MAX_JUDGING_REST_S = 10.0
JUDGING_REST_PER_WORK = 100
_AWAITED = ("settle", "close")

# Sets the widening of the flight with this id, from the verifier's results. False while there is no verdict.
AuditJudge = Callable[[Station, str], bool]
# Measures the scale of the frames of the survey with this id. It is told whether their windows are
# verified, and answers False if it needs them to be.
ScaleCheck = Callable[[Station, str, bool], bool]


class RevokedError(StationError):
    pass


class Inbox:
    """Reads reports ahead on a thread, up to one batch. Beyond that, gRPC's flow control holds the aircraft back."""

    def __init__(self, reports: Iterator[pb.Report]) -> None:
        self._changed = threading.Condition()
        self._reports: list[pb.Report] = []
        self._bytes = 0
        self._heard_at_s = 0.0
        self._awaited = False
        self._ended = False
        threading.Thread(target=self._read, args=(reports,), name="inbox", daemon=True).start()

    def _is_ripe(self) -> bool:
        return self._awaited or len(self._reports) >= BATCH_REPORTS or self._bytes >= BATCH_BYTES

    def _read(self, reports: Iterator[pb.Report]) -> None:
        try:
            for report in reports:
                with self._changed:
                    self._changed.wait_for(lambda: self._ended or not self._is_ripe())
                    if self._ended:
                        return
                    self._reports.append(report)
                    self._bytes += report.ByteSize()
                    self._heard_at_s = time.monotonic()
                    self._awaited = report.WhichOneof("body") in _AWAITED
                    if len(self._reports) == 1 or self._is_ripe():
                        self._changed.notify_all()
        except grpc.RpcError:
            pass  # the link broke; what was not acknowledged will come again
        finally:
            self.close()

    def take(self) -> list[pb.Report] | None:
        """A batch, in which `settle` or `close` can only be last. Empty after a quiet spell, and None at the end."""
        with self._changed:
            if self._changed.wait_for(lambda: self._ended or self._reports, IDLE_S):
                self._gather()
            reports, self._reports, self._bytes, self._awaited = self._reports, [], 0, False
            self._changed.notify_all()
            return None if self._ended and not reports else reports

    def _gather(self) -> None:
        latest_s = time.monotonic() + MAX_GATHER_S
        while not (self._ended or self._is_ripe()):
            if (left_s := min(self._heard_at_s + LULL_S, latest_s) - time.monotonic()) <= 0:
                return
            self._changed.wait(left_s)

    def close(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()


class FlightStream:
    def __init__(
        self,
        station: Station,
        device: Device,
        first: pb.Report,
        model_id: str,
        judge: AuditJudge,
        check: ScaleCheck,
        area: Area | None = None,
    ) -> None:
        if first.WhichOneof("body") != "open":
            raise WireError("a stream's first report must be `open`")
        self._station, self._device_id, self._judge_audits = station, device.id, judge
        with station.write() as session:
            flight = open_flight(session, device, first.open, model_id)
        self._routing = Routing(station, flight, named=bool(first.open.survey), area=area)
        station.changes.publish(flight.survey_id, "flight")
        self._committed = first.sequence
        self._widens_at_settle = first.open.widen_at_settle
        self._judge_after_s = 0.0
        self._aircraft_screener_id = first.open.screener_id if first.open.takes_screeners else None
        self._model_key = ""
        self._check_scales, self._scales_checked = check, False
        self._scales_asked: Sequence[pb.MeasuredScale] = ()

    def replies(self, inbox: Inbox, is_connected: Callable[[], bool]) -> Iterator[pb.Reply]:
        for reply in self._replies(inbox, is_connected):
            yield self._with_weights(reply)

    def _with_weights(self, reply: pb.Reply) -> pb.Reply:
        """Any that the aircraft takes and lacks."""
        if self._aircraft_screener_id not in (None, reply.screener_id):
            self._aircraft_screener_id = reply.screener_id
            if reply.screener_id:
                weights = screener_weights(self._station, self._model_key)
                laden = pb.Reply(screener_weights=weights)
                laden.MergeFrom(reply)
                return laden
        return reply

    def _replies(self, inbox: Inbox, is_connected: Callable[[], bool]) -> Iterator[pb.Reply]:
        said = self._reply()
        yield said
        while (reports := inbox.take()) is not None:
            fault = self._commit(reports)
            if not fault and reports and reports[-1].HasField("settle"):
                yield self._reply()
                with waiting_aircraft(self._station, self._routing.flight_ids, is_connected) as still_there:
                    if not self._settle(still_there):
                        return
                self._committed = reports[-1].sequence
            elif not self._widens_at_settle and time.monotonic() >= self._judge_after_s:
                self._judge()
            if (reply := self._reply()) != said:
                yield (said := reply)
            if fault:
                raise fault

    def _commit(self, reports: list[pb.Report]) -> WireError | None:
        """Commit up to the first malformed report, and give its fault."""
        batch, committed, fault = Batch(), self._committed, None
        try:
            for report in reports:
                batch.add(report)
                committed = committed if report.HasField("settle") else report.sequence
        except WireError as error:
            fault = error
        if batch.link_bytes:
            self._routing.commit(batch)
        self._scales_checked &= not batch.overviews
        self._committed = committed
        return fault

    def _settle(self, is_connected: Callable[[], bool]) -> bool:
        """Verify, and judge the audits, until there is a verdict. False if the aircraft left.

        Frames that prove to be at a wrong scale are asked for again first, since their audits say nothing.
        """
        if self._finds_wrong_scales(verified=False):
            return True
        while self._wait_for_verifier(is_connected):
            if self._finds_wrong_scales(verified=True):
                return True
            if self._judge():
                return True
        return False

    def _finds_wrong_scales(self, verified: bool) -> bool:
        if not self._scales_checked:
            answers = self._of_each(
                lambda one: self._check_scales(self._station, one, verified), self._routing.survey_ids
            )
            self._scales_checked = all(answers)
        if not (wanted := self._reply().scales) or wanted == self._scales_asked:  # it would have answered by now
            return False
        self._scales_asked = wanted
        return True

    def _wait_for_verifier(self, is_connected: Callable[[], bool]) -> bool:
        """Wait for what is queued, but not for what other aircraft send from now on. False if the aircraft left."""
        waiting = waiting_windows().where(
            WindowRow.survey_id.in_(self._routing.survey_ids), WindowRow.queued_at <= now()
        )
        if not self._widens_at_settle:
            waiting = waiting.where(~WindowRow.bulk)
        with self._station.changes.alarm("sightings") as verified:
            while is_connected():
                verified.clear()
                with self._station.read() as session:
                    unverified = session.scalar(waiting.limit(1))
                if not unverified:
                    return True
                verified.wait(IDLE_S)
        return False

    def _judge(self) -> bool:
        started_s = time.monotonic()
        verdicts = self._of_each(lambda one: self._judge_audits(self._station, one), self._routing.flight_ids)
        decided = all(verdicts)
        rest_s = min(JUDGING_REST_PER_WORK * (time.monotonic() - started_s), MAX_JUDGING_REST_S) if decided else 0
        self._judge_after_s = time.monotonic() + max(rest_s, MIN_JUDGING_REST_S)
        return decided

    @staticmethod
    def _of_each(ask: Callable[[str], bool], ids: list[str]) -> list[bool]:
        """What is deleted meanwhile gives no answer."""
        answers = []
        for one in ids:
            with suppress(NotFoundError):
                answers.append(ask(one))
        return answers

    def _reply(self) -> pb.Reply:
        self._routing.forget_deleted()
        with self._station.read() as session:
            device = session.get(Device, self._device_id)
            if device is None or device.revoked_at:
                raise RevokedError("the device token was revoked")
            wanted = select(FrameRow.content_id).where(
                FrameRow.flight_id.in_(self._routing.flight_ids), FrameRow.whole_wanted == true()
            )
            scales = session.execute(to_screen_afresh(self._routing.flight_ids).limit(MAX_FRAMES_ASKED))
            screener_id, self._model_key = wanted_screener(session, self._routing.opened_survey_id)
            return pb.Reply(
                screener_id=bytes.fromhex(screener_id or ""),
                scales=[pb.MeasuredScale(frame_id=bytes.fromhex(frame), cm_per_px=true) for frame, true in scales],
                committed=self._committed,
                widening=max(fetch(session, Flight, one).widening for one in self._routing.flight_ids),
                whole_frames=sorted(map(bytes.fromhex, session.scalars(wanted.limit(MAX_FRAMES_ASKED)))),
            )
