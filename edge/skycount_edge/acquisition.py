"""From a source, through the screener, into the outbox."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import partial

from skycount_core import wire
from skycount_core.frames import Frame, Pose
from skycount_core.geometry import cm_per_px
from skycount_core.originals import content_id
from skycount_core.overlap import overlapped
from skycount_edge.flight_options import FlightOptions
from skycount_edge.holdings import Holdings, Lookup
from skycount_edge.outbox import Bundle, Flight, Outbox, pack
from skycount_edge.outbox.bundles import DISK_FULL, gap_bundle
from skycount_edge.outbox.database import DiskError
from skycount_edge.outbox.flights import is_break, time_s_of
from skycount_edge.screening import Screened, Screener
from skycount_edge.sources import Shot, Source
from skycount_edge.uplink.fitting import RECENT_FRAMES, pack_to_fit

DISK_RETRY_S = 0.5
RATE_WINDOW_S = 15.0


class Acquisition:
    """Its counters may be read from any thread."""

    def __init__(
        self,
        source: Source,
        screener: Screener,
        outbox: Outbox,
        options: FlightOptions,
        on_event: Callable[[str], None],
    ) -> None:
        self.source, self.screener, self.outbox, self.options = source, screener, outbox, options
        self._on_event = on_event
        self._survey = options.survey or ""
        self._origin = content_id(f"{options.location}\n{self._survey}".encode(errors="replace"))
        self._stored_at_s: deque[float] = deque(maxlen=1024)
        self.flight = next((flight for flight in reversed(outbox.flights) if flight.origin == self._origin), None)
        if self.flight is not None:
            self.flight.landed, self.flight.own = False, True
        self.frames = self.gaps = self.skipped = 0
        self.pose = Pose()
        self._caveats: dict[str, tuple[str, str]] = {}  # by frame: its name, and the caveat of its latest screening
        self.lookup: Lookup | None = None
        self.drains = False  # the link empties the outbox meanwhile, so a recording can wait for room
        self._stored: dict[bytes, bool] = {}  # whether each frame of this run showed ground to search
        self._skipped: set[bytes] = set()
        unwanted, source.finest_factor = source.skip, screener.finest_factor
        source.skip = lambda frame_id: unwanted(frame_id) or self._is_done(frame_id)

    @property
    def frames_per_s(self) -> float:
        since_s = time.monotonic() - RATE_WINDOW_S
        recent_s = [at_s for at_s in self._stored_at_s.copy() if at_s > since_s]
        return (len(recent_s) - 1) / max(recent_s[-1] - recent_s[0], 1e-3) if recent_s else 0.0

    def run(self, halting: threading.Event) -> None:
        """Returns when the source has ended. `halting` gives up only the wait for a disk that refuses everything."""
        with closing(overlapped(self.screen, self.source, self.screener.workers)) as results:
            for screened, widening in results:
                bundle = self._store(screened, widening, halting)
                if bundle is None:
                    return
                self._count(screened, bundle)

    def flight_for(self, frame: Frame) -> Flight:
        """The current flight, unless a long break shows that this frame begins another."""
        if self.flight is not None and (self.source.live or not self.frames):
            latest = self.outbox.latest_frames(self.flight, 1)
            if latest and is_break(latest[0][0], time_s_of(frame)):
                self.outbox.land(self.flight)
                self.flight.own, self.flight = False, None
        if self.flight is None:
            self.flight = self.begin_flight(frame)
        return self.flight

    def begin_flight(self, frame: Frame) -> Flight:
        """Its id comes from its first frame, so that the same stills make the same flight. A gap has no content."""
        flight_id = content_id(f"{self._survey}\n{frame.id}\n{self._origin if frame.gap else ''}".encode())
        if earlier := self.outbox.find_frame(frame.id, self._survey):
            flight_id = earlier.flight_id
        return self.outbox.open_flight(flight_id, self._origin, self.options.name, self._survey)

    def bundle_for(self, flight: Flight, screened: Screened, widening: int) -> Bundle:
        if self.options.link_bytes_per_s is None:
            return pack(screened, self.screener, widening)
        recent = self.outbox.latest_frames(flight, RECENT_FRAMES)
        return pack_to_fit(screened, self.screener, widening, self.options.link_bytes_per_s, recent)

    def _is_done(self, frame_id: str) -> bool:
        """A recording is sent if the survey lacks it. Stills left in a watched folder are an earlier survey's."""
        stored, key = self.outbox.find_frame(frame_id, self._survey), bytes.fromhex(frame_id)
        if stored is None or stored.lacked_room:
            return False
        if stored.delivered and self.lookup and not self.source.live:
            following = partial(self.outbox.frames_after, stored, wire.MAX_LOOKUP_FRAMES)
            if not self.lookup.holds_whole(key, following, self.source.stopping):
                return False
        self.skipped += 1
        self._skipped.add(key)
        return True

    def holdings(self) -> Holdings | None:
        """What the station holds of all that the source gave. Raises LinkError if it cannot be asked."""
        required = [key for key, shows_ground in self._stored.items() if shows_ground]
        leftover = self._skipped if self.source.live else ()
        return self.lookup.holdings(required, {*self._stored, *self._skipped}, leftover) if self.lookup else None

    def screen(self, shot: Shot) -> tuple[Screened, int]:
        """A recording always starts at level 0, so that what is sent does not depend on when a request arrives."""
        flight, frame = self.flight, shot.frame
        screener = (flight and flight.screener) or self.screener
        if flight is None or not self.source.live:
            return screener.screen(shot), 0
        widening, tagged = flight.widening, frame.camera and cm_per_px(frame.pose, frame.camera)
        corrected = tagged * flight.scale_error if tagged and not frame.pose.above_ground else None
        return screener.screen(shot, widening, cm_per_px=corrected), widening

    def _store(self, screened: Screened, widening: int, halting: threading.Event) -> Bundle | None:
        """A frame that cannot fit becomes a gap. While not even that can be written, the source waits."""
        told = False
        while True:
            try:
                flight = self.flight_for(screened.frame)
                bundle = self.bundle_for(flight, screened, widening)
                return self._add(flight, bundle) if self._wait_for_room(flight, bundle, halting) else None
            except DiskError as error:
                if self.options.simulate_link:
                    raise
                if not told:
                    self._on_event(f"{error}; waiting for room")
                told = True
            if halting.wait(DISK_RETRY_S):
                return None

    def note_scale(self, screened: Screened) -> None:
        if screened.scale and screened.scale.caveat:
            self._caveats[screened.frame.id] = screened.frame.name, screened.scale.caveat
        else:
            self._caveats.pop(screened.frame.id, None)

    def describe_caveats(self) -> list[str]:
        frames: dict[str, list[str]] = {}
        for name, caveat in self._caveats.copy().values():
            frames.setdefault(caveat, []).append(name)
        return [
            f"{first} and {len(others):,} more: {caveat}" if others else f"{first}: {caveat}"
            for caveat, (first, *others) in frames.items()
        ]

    def _wait_for_room(self, flight: Flight, bundle: Bundle, halting: threading.Event) -> bool:
        """A recording loses nothing by waiting for the link. False if the agent is halting."""
        with self.outbox.changed:
            while self.drains and not self.source.live and self.outbox.would_shed(flight, bundle):
                if halting.is_set():
                    return False
                self.outbox.changed.wait(DISK_RETRY_S)
        return True

    def _add(self, flight: Flight, bundle: Bundle) -> Bundle:
        if bundle.record.id not in self._stored:  # a copy may have been just ahead of it
            shows_ground = not bundle.record.HasField("gap")
            try:
                self.outbox.add(flight, bundle)
            except DiskError:
                if self.options.simulate_link:
                    raise
                bundle = gap_bundle(bundle, DISK_FULL)
                self.outbox.add(flight, bundle)
            self._stored[bundle.record.id] = shows_ground
        return bundle

    def _count(self, screened: Screened, bundle: Bundle) -> None:
        self.frames += 1
        self._stored_at_s.append(time.monotonic())
        if screened.frame.pose.lat is not None:
            self.pose = screened.frame.pose
        self.note_scale(screened)
        if bundle.record.HasField("gap"):
            self.gaps += 1
            where = f" ({self.outbox.folder})" if bundle.record.gap == DISK_FULL else ""
            self._on_event(f"{bundle.record.name} is a gap: {bundle.record.gap}{where}")
