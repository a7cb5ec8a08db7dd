"""Answers the station's requests for more, by screening kept frames again."""

import threading
from contextlib import closing
from dataclasses import replace

from skycount_core.frames import WindowKind
from skycount_core.overlap import overlapped
from skycount_edge.outbox import Bundle, Flight, Lane, Outbox, pack
from skycount_edge.outbox.database import DiskError
from skycount_edge.screening import Screener
from skycount_proto.v1 import link_pb2 as pb

BATCH_FRAMES = 16
WAKE_S = 0.5

Rescreening = tuple[Flight, pb.FrameRecord, int]


class Widener:
    def __init__(self, outbox: Outbox, screener: Screener) -> None:
        self._outbox, self._screener = outbox, screener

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
                        return [(flight, record, level) for record, level in wanted]
                self._outbox.changed.wait(WAKE_S)
        return []

    def _screen_again(self, request: Rescreening) -> Bundle | None:
        """Only candidates are added: the audits were drawn once, and the overview was queued then."""
        flight, record, level = request
        shot = self._outbox.kept.read(flight.number, record)
        screened = self._screener.screen(shot, level) if shot else None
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
        flight, record, level = request
        try:
            self._outbox.widen(flight, record.id, level, bundle)
        except DiskError:
            self._outbox.widen(flight, record.id, level, None)
