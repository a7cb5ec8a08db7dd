"""The edge agent: acquisition, widener and uplink, each in a thread, round one outbox."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from skycount_core import wire
from skycount_core.enrolment import Enrolment
from skycount_core.originals import content_id
from skycount_edge.acquisition import Acquisition
from skycount_edge.flight_options import FlightOptions
from skycount_edge.holdings import Lookup
from skycount_edge.outbox import Flight, Outbox
from skycount_edge.outbox.flights import flown_s
from skycount_edge.progress import Progress, describe_losses, heartbeat
from skycount_edge.screening import Screener
from skycount_edge.sources import Source
from skycount_edge.uplink import LinkError, RefusedError, Uplink
from skycount_edge.uplink.pacing import Pacer
from skycount_edge.uplink.schedule import BACKLOG, Schedule
from skycount_edge.widener import Widener
from skycount_proto.v1 import link_pb2 as pb

__all__ = ["FlightOptions", "Progress", "fly"]

TICK_S = 0.05
PROGRESS_S = 0.2
NEARBY_STATION_ATTEMPTS = 6


def fly(
    source: Source,
    screener: Screener,
    enrolment: Enrolment,
    outbox_dir: Path,
    options: FlightOptions | None = None,
    *,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    on_event: Callable[[str], None] = lambda line: None,
    stop: threading.Event | None = None,
) -> Progress:
    """Screen the source and deliver it, with any flight that an earlier run left in the outbox.

    Returns when the station has verified everything, or soon after `stop` is set; a later run then resumes.
    `on_event` hears of gaps, outages and refusals, from any thread.
    """
    options = options or FlightOptions()
    with closing(open_outbox(outbox_dir, enrolment, options)) as outbox:
        if others := outbox.flights_for_other_stations():
            on_event(f"unfinished flights for another enrolment wait in {outbox_dir}: {others}")
        acquisition = Acquisition(source, screener, outbox, options, on_event)
        if not options.simulate_link:
            acquisition.lookup = Lookup(enrolment, wire.clean_text(options.survey or ""), on_event)
        return Agent(acquisition, enrolment, on_event).run(on_progress, stop or threading.Event())


def open_outbox(folder: Path, enrolment: Enrolment, options: FlightOptions) -> Outbox:
    """A station is known by its certificate, so a new token or address resumes the same flights."""
    station = enrolment.fingerprint or content_id(enrolment.token.encode())
    return Outbox(folder, station, options.max_outbox_mb * 1e6, durable=not options.simulate_link)


class Agent:
    """With `after_acquisition`, nothing is sent until the source has ended."""

    def __init__(
        self,
        acquisition: Acquisition,
        enrolment: Enrolment,
        on_event: Callable[[str], None],
        after_acquisition: bool = False,
    ) -> None:
        self._acquisition, self._outbox, self._options = acquisition, acquisition.outbox, acquisition.options
        simulated, rate = self._options.simulate_link, self._options.link_bytes_per_s
        self._budget_bytes_per_s = rate if simulated else None
        self._after_acquisition = after_acquisition or self._budget_bytes_per_s is not None
        acquisition.drains = not self._after_acquisition
        self._pacer = Pacer(None if simulated else rate)
        self._schedule = Schedule(self._outbox, audits_fitted=rate is not None, stand_ins=acquisition.source.live)
        beat = None if simulated else self._heartbeat
        self._uplink = Uplink(self._schedule, self._pacer, enrolment, self._opening, beat, on_event)
        self._widener = Widener(self._outbox, acquisition.screener, acquisition.note_scale, on_event)
        self._halting = threading.Event()
        self._landed = False

    def run(self, on_progress: Callable[[Progress], None], stop: threading.Event) -> Progress:
        with ThreadPoolExecutor(3, thread_name_prefix="agent") as threads:
            try:
                self._supervise(threads, on_progress, stop)
            finally:
                self._halting.set()
                if not self._landed:
                    self._acquisition.source.stop()
                self._uplink.stop()
        progress = self._progress()
        on_progress(progress)
        try:
            return replace(progress, held=self._acquisition.holdings()) if progress.finished else progress
        except LinkError as error:
            return replace(progress, notes=(*progress.notes, f"the station could not be asked what it holds: {error}"))

    def _supervise(
        self, threads: ThreadPoolExecutor, on_progress: Callable[[Progress], None], stop: threading.Event
    ) -> None:
        acquisition = threads.submit(self._acquisition.run, self._halting)
        jobs: list[Future[None]] = [
            acquisition,
            threads.submit(self._widener.run, self._halting),
        ]
        if not self._after_acquisition:
            jobs.append(threads.submit(self._uplink.run))
        shown_at_s = 0.0
        while not self._finished:
            for job in wait(jobs, TICK_S, FIRST_EXCEPTION).done:
                job.result()
            source_ended = acquisition.done()
            if stop.is_set():
                return
            if source_ended and not self._landed:
                acquisition.result()
                self._land()
                if self._after_acquisition:
                    jobs.append(threads.submit(self._uplink.run))
            self._check_link()
            if time.monotonic() >= shown_at_s + PROGRESS_S:
                shown_at_s = time.monotonic()
                on_progress(self._progress())

    def _land(self) -> None:
        flights = list(self._outbox.flights)
        if self._budget_bytes_per_s is not None:
            seconds = sum(flown_s([row[0] for row in self._outbox.latest_frames(flight)]) for flight in flights)
            self._schedule.budget_bytes = self._budget_bytes_per_s * seconds
            self._schedule.frame_budget_bytes = self._schedule.budget_bytes / max(1, self._acquisition.frames)
        for flight in flights:
            self._outbox.land(flight)
        self._landed = True

    def _check_link(self) -> None:
        """A live camera's frames cannot be taken again, so while it runs not even a refusal stops the agent."""
        fault = self._uplink.fault
        if isinstance(fault, RefusedError) and (self._landed or not self._acquisition.source.live):
            raise fault
        if fault and self._options.simulate_link and self._uplink.failures >= NEARBY_STATION_ATTEMPTS:
            raise fault

    @property
    def _finished(self) -> bool:
        with self._outbox.changed:
            return self._landed and not self._schedule.flights

    def _opening(self, flight: Flight) -> pb.Open:
        screener = flight.screener or self._acquisition.screener
        return pb.Open(
            flight_id=bytes.fromhex(flight.id),
            name=wire.clean_text(flight.name),
            survey=wire.clean_text(flight.survey),
            screener=wire.clean_text(screener.info.architecture),
            screener_id=screener.id,
            takes_screeners=self._options.takes_screeners,
            widen_at_settle=not self._acquisition.source.live,
        )

    def _heartbeat(self) -> pb.Heartbeat:
        return heartbeat(self._progress(), self._acquisition.pose, self._outbox.disk_free_bytes())

    def _progress(self) -> Progress:
        acquisition, flight, queue = self._acquisition, self._acquisition.flight, self._outbox.queue
        backlog_bytes, bytes_per_s = queue.size(BACKLOG)[1], self._pacer.bytes_per_s
        return Progress(
            flight_id=flight.id if flight else None,
            frames=acquisition.frames,
            gaps=acquisition.gaps,
            skipped=acquisition.skipped,
            total=acquisition.source.total,
            frames_per_s=acquisition.frames_per_s,
            connected=self._uplink.connected,
            link_bytes=self._schedule.sent_bytes,
            waiting_bytes=queue.size()[1],
            backlog_bytes=backlog_bytes,
            backlog_s=backlog_bytes / bytes_per_s if bytes_per_s else None,
            widening=flight.widening if flight else 0,
            unsent_windows=self._outbox.losses["unsent"],
            finished=self._finished,
            notes=(*acquisition.describe_caveats(), *describe_losses(self._outbox.losses, self._outbox.folder)),
        )
