"""Answers the station's requests for more, another scale or another screener, by screening kept frames again."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from skycount_core import geometry, wire
from skycount_core.errors import SkycountError
from skycount_core.frames import WindowKind
from skycount_core.overlap import overlapped
from skycount_core.scale import frame_scale, is_same_scale
from skycount_edge.outbox import Bundle, Lane, Outbox, pack
from skycount_edge.outbox.database import DiskError
from skycount_edge.outbox.flights import Flight, Rescreening
from skycount_edge.screening import Screened, Screener
from skycount_edge.screening.sent import sent_screener

BATCH_FRAMES = 16
WAKE_S = 0.5


class Widener:
    def __init__(
        self,
        outbox: Outbox,
        screener: Screener,
        on_afresh: Callable[[Screened], None],
        on_event: Callable[[str], None] = lambda line: None,
    ) -> None:
        self._outbox, self._screener, self._on_afresh, self._on_event = outbox, screener, on_afresh, on_event

    def run(self, halting: threading.Event) -> None:
        while not halting.is_set():
            for flight in list(self._outbox.flights):
                self._switch(flight)
            if not (requests := self._wait_for_requests()):
                continue
            try:
                with closing(overlapped(self._screen_again, requests, self._screener.workers)) as bundles:
                    for request, bundle in zip(requests, bundles, strict=True):
                        self._store(request, bundle)
            except DiskError:
                halting.wait(WAKE_S)

    def _wait_for_requests(self) -> list[Rescreening]:
        with self._outbox.changed:
            if not any(flight.wanted_screener for flight in self._outbox.flights):
                for flight in reversed(self._outbox.flights):
                    if wanted := self._outbox.to_rescreen(flight, BATCH_FRAMES):
                        return wanted
                self._outbox.changed.wait(WAKE_S)
        return []

    def _switch(self, flight: Flight) -> None:
        """A screener that fails its checks is left, and the flight goes on with the one that it has."""
        if (wanted := flight.wanted_screener) is None:
            return
        (screener_id, weights), screener = wanted, flight.screener or self._screener
        if screener_id in (b"", self._screener.id):
            screener = self._screener
        elif screener_id != screener.id:
            try:
                screener = sent_screener(self._screener, screener_id, weights)
                self._on_event(f"now screening for {', '.join(kind.name for kind in screener.info.species)}")
            except SkycountError as error:
                self._on_event(f"{error}; the flight keeps its screener")
        with self._outbox.changed:
            self._outbox.switch_screener(flight, screener)
            if flight.wanted_screener is wanted:
                flight.wanted_screener = None
            self._outbox.changed.notify_all()

    def _screener_of(self, request: Rescreening) -> Screener:
        return request.flight.screener or self._screener

    def _screen_again(self, request: Rescreening) -> Bundle | None:
        if not request.afresh:
            return self._widened(request)
        return self._afresh(request) if self._changes_windows(request) else None

    def _changes_windows(self, request: Rescreening) -> bool:
        """Scales go by steps, and only so far."""
        info, (frame, _) = self._screener_of(request).info, wire.read_record(request.record)
        cm_per_px = frame_scale(frame, info, cm_per_px=request.cm_per_px).to_training * info.training_cm_per_px
        return request.by_other_screener or not is_same_scale(cm_per_px, request.record.cm_per_px)

    def _afresh(self, request: Rescreening) -> Bundle | None:
        """All the windows are new, audits included. The overview stays."""
        screener, shot = self._screener_of(request), self._outbox.kept.read(request.flight.number, request.record)
        if shot is None:
            return None
        tagged = shot.frame.camera and geometry.cm_per_px(shot.frame.pose, shot.frame.camera)
        measured = request.cm_per_px or (tagged and request.record.basis_cm_per_px) or None
        screened = screener.screen(shot, request.widening, cm_per_px=measured)
        if screened.frame.gap is not None:
            return None
        self._on_afresh(screened)
        return pack(replace(screened, overview=None), screener, request.widening)

    def _widened(self, request: Rescreening) -> Bundle | None:
        """Only candidates are added: the audits were drawn once, and the overview was queued then."""
        flight, record, level = request.flight, request.record, request.widening
        shot = self._outbox.kept.read(flight.number, record)
        screened = self._screener_of(request).screen_as(shot, record, level) if shot else None
        if screened is None or screened.frame.gap is not None:
            return None
        rows = [row for row, window in enumerate(screened.windows) if window.kind is WindowKind.CANDIDATE]
        windows, pictures = tuple(screened.windows[row] for row in rows), tuple(screened.pictures[row] for row in rows)
        candidates = replace(screened, windows=windows, pictures=pictures, overview=None)
        bundle = pack(candidates, self._screener, level, held=record.windows)
        if record.id in flight.whole_frames:  # a person is waiting for it
            bundle = replace(
                bundle, items=[replace(item, lane=min(item.lane, Lane.CONFIDENT)) for item in bundle.items]
            )
        return bundle

    def _store(self, request: Rescreening, bundle: Bundle | None) -> None:
        flight, record = request.flight, request.record
        if request.cm_per_px is not None:
            frame, _ = wire.read_record(record)
            tagged = frame.camera and geometry.cm_per_px(frame.pose, frame.camera)
            flight.scale_error = request.cm_per_px / tagged if tagged else 1.0
        with self._outbox.changed:
            flight.by_other_screener.pop(record.id, None)
            if bundle is not None:
                with suppress(DiskError):
                    return self._outbox.widen(flight, record.id, request.widening, bundle, request.afresh)
            if request.cm_per_px is None:
                return self._outbox.widen(flight, record.id, request.widening, None)
            if self._changes_windows(request):
                record.shed = True
            else:
                record.basis_cm_per_px = request.cm_per_px
            return self._outbox.restate(flight, record)
