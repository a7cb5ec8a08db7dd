"""After landing: screen the card again, and send the station only what it lacks."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from skycount_core import pictures, wire
from skycount_core.corrections import may_set_scale
from skycount_core.enrolment import Enrolment
from skycount_core.frames import Frame
from skycount_core.scale import is_same_scale
from skycount_edge.acquisition import Acquisition
from skycount_edge.agent import Agent, open_outbox
from skycount_edge.flight_options import FlightOptions
from skycount_edge.holdings import Lookup
from skycount_edge.outbox import Bundle, Flight, Lane, Outbox, pack
from skycount_edge.outbox.flights import is_break, time_s_of
from skycount_edge.progress import Progress
from skycount_edge.screening import Screened, Screener
from skycount_edge.sources import Shot, Source
from skycount_edge.uplink.channel import Connection, connection_on, open_channel
from skycount_proto.v1 import link_pb2 as pb


@dataclass
class Reconciled:
    complete: int = 0  # frames that the station already held in full
    completed: int = 0  # frames that lacked windows, or an overview of full size
    added: int = 0  # frames that the station did not know, or knew as gaps
    new_flights: int = 0  # of which the station knew no frame


def reconcile(
    source: Source,
    screener: Screener,
    enrolment: Enrolment,
    options: FlightOptions | None = None,
    *,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    on_event: Callable[[str], None] = lambda line: None,
    stop: threading.Event | None = None,
) -> tuple[Reconciled, Progress]:
    """It keeps nothing between runs, since the station says what it has: after an interruption, run it again."""
    options = replace(options or FlightOptions(), simulate_link=True, link_kbps=None)
    with (
        TemporaryDirectory(prefix="skycount-") as folder,
        closing(open_outbox(Path(folder), enrolment, options)) as outbox,
        connection_on(open_channel(enrolment), enrolment) as connection,
    ):
        acquisition = _CardAcquisition(source, screener, outbox, options, on_event, connection)
        acquisition.lookup = Lookup(enrolment, options.survey or "", on_event)
        progress = Agent(acquisition, enrolment, on_event, after_acquisition=True).run(
            on_progress, stop or threading.Event()
        )
    return acquisition.tally, progress


class _CardAcquisition(Acquisition):
    """A frame that the station does not know joins the flight of its neighbours in time."""

    def __init__(
        self,
        source: Source,
        screener: Screener,
        outbox: Outbox,
        options: FlightOptions,
        on_event: Callable[[str], None],
        connection: Connection,
    ) -> None:
        super().__init__(source, screener, outbox, options, on_event)
        self._connection = connection
        self._corrects = source.options.states_geometry or screener.scale is not None
        self._found: dict[str, Sequence[pb.HeldFrame]] = {}  # from a frame's screening until it is stored
        self._held = pb.HeldFrame()
        self._known_flight = False
        self._last_time_s: float | None = None
        self.tally = Reconciled()

    def screen(self, shot: Shot) -> tuple[Screened, int]:
        """The flight may have had telemetry and options that the card lacks, so its pose and scale hold by default.

        No frame is screened at a scale that the station would refuse.
        """
        found = self._found[shot.frame.id] = self._look_up(shot.frame)
        if not found or found[0].record.HasField("gap") or shot.frame.gap is not None:
            return super().screen(shot)
        flown, _ = wire.read_record(found[0].record)
        if not self._corrects:
            shot = replace(shot, frame=replace(shot.frame, pose=flown.pose, camera=flown.camera))
        elif shot.frame.camera is None or may_set_scale(flown, shot.frame):
            return super().screen(shot)
        return self.screener.screen_as(shot, found[0].record), 0

    def _look_up(self, frame: Frame) -> Sequence[pb.HeldFrame]:
        return self._connection.lookup([bytes.fromhex(frame.id)], self.options.survey or "")

    def flight_for(self, frame: Frame) -> Flight:
        found = self._found.pop(frame.id) if frame.id in self._found else self._look_up(frame)
        self._held = found[0] if found else pb.HeldFrame(record=pb.FrameRecord(gap="unknown"))
        flight_id, time_s = self._held.flight_id.hex(), time_s_of(frame)
        flight = None if is_break(self._last_time_s, time_s) else self.flight
        self._last_time_s = time_s or self._last_time_s
        if flight is None or (found and self._known_flight and flight.id != flight_id):
            flight, self._known_flight = self.begin_flight(frame), False
            self.tally.new_flights += 1
        if found and not self._known_flight:
            flight.id, self._known_flight = flight_id, True  # nothing has been sent under its provisional id
            self.tally.new_flights -= 1
        self.flight = flight
        return flight

    def bundle_for(self, flight: Flight, screened: Screened, widening: int) -> Bundle:
        held, was_gap = self._held, self._held.record.HasField("gap")
        if screened.overview and held.overview_px >= max(pictures.open_header(screened.overview).size):
            screened = replace(screened, overview=None)
        bundle = pack(screened, self.screener, widening, held.windows)
        if not is_same_scale(bundle.record.cm_per_px, held.record.cm_per_px):
            bundle = pack(screened, self.screener, widening)
        if screened.frame.gap is None:
            lacking = any(item.lane is not Lane.RECORD for item in bundle.items)
            self.tally.added += was_gap
            self.tally.completed += lacking and not was_gap
            self.tally.complete += not lacking
        return bundle
