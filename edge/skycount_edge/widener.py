"""Answers the station's requests for more, and for another scale, by screening kept frames again."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from skycount_core import geometry, wire
from skycount_core.frames import WindowKind
from skycount_core.overlap import overlapped
from skycount_core.scale import frame_scale, is_same_scale
from skycount_edge.outbox import Bundle, Lane, Outbox, pack
from skycount_edge.outbox.database import DiskError
from skycount_edge.outbox.flights import Rescreening
from skycount_edge.screening import Screened, Screener

BATCH_FRAMES = 16
WAKE_S = 0.5


class Widener:
    def __init__(self, outbox: Outbox, screener: Screener, on_afresh: Callable[[Screened], None]) -> None:
        self._outbox, self._screener, self._on_afresh = outbox, screener, on_afresh

    def run(self, halting: threading.Event) -> None:
        while requests := self._wait_for_requests(halting):
            try:
                with closing(overlapped(self._screen_again, requests, self._screener.workers)) as bundles:
                    for request, bundle in zip(requests, bundles, strict=True):
                        self._store(request, bundle)
            except DiskError:
                halting.wait(WAKE_S)

    def _wait_for_requests(self, halting: threading.Event) -> list[Rescreening]:
        with self._outbox.changed:
            while not halting.is_set():
                for flight in reversed(self._outbox.flights):
                    if wanted := self._outbox.to_rescreen(flight, BATCH_FRAMES):
                        return wanted
                self._outbox.changed.wait(WAKE_S)
        return []

    def _screen_again(self, request: Rescreening) -> Bundle | None:
        if request.cm_per_px is None:
            return self._widened(request)
        return self._afresh(request) if self._changes_scale(request) else None

    def _changes_scale(self, request: Rescreening) -> bool:
        """Scales go by steps, and only so far."""
        info, (frame, _) = self._screener.info, wire.read_record(request.record)
        scale = frame_scale(frame, info, cm_per_px=request.cm_per_px)
        return not is_same_scale(scale.to_training * info.training_cm_per_px, request.record.cm_per_px)

    def _afresh(self, request: Rescreening) -> Bundle | None:
        """All the windows are new, audits included. The overview stays."""
        shot = self._outbox.kept.read(request.flight.number, request.record)
        screened = self._screener.screen(shot, request.widening, cm_per_px=request.cm_per_px) if shot else None
        if screened is None or screened.frame.gap is not None:
            return None
        self._on_afresh(screened)
        return pack(replace(screened, overview=None), self._screener, request.widening)

    def _widened(self, request: Rescreening) -> Bundle | None:
        """Only candidates are added: the audits were drawn once, and the overview was queued then."""
        flight, record, level = request.flight, request.record, request.widening
        shot = self._outbox.kept.read(flight.number, record)
        screened = self._screener.screen_as(shot, record, level) if shot else None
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
        flight, record, afresh = request.flight, request.record, request.cm_per_px is not None
        if request.cm_per_px is not None:
            frame, _ = wire.read_record(record)
            tagged = frame.camera and geometry.cm_per_px(frame.pose, frame.camera)
            flight.scale_error = request.cm_per_px / tagged if tagged else 1.0
        if bundle is not None:
            with suppress(DiskError):
                return self._outbox.widen(flight, record.id, request.widening, bundle, afresh)
        if request.cm_per_px is None:
            return self._outbox.widen(flight, record.id, request.widening, None)
        if self._changes_scale(request):
            record.shed = True
        else:
            record.basis_cm_per_px = request.cm_per_px
        return self._outbox.restate(flight, record)
