"""Stills that are decoded before any screener is ready for them."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from skycount_core import pictures
from skycount_core.pictures import PictureError, Pixels
from skycount_edge.sources import Shot

MAX_PIXELS = 60_000_000


class EarlyDecodes:
    def __init__(self) -> None:
        self._held: dict[tuple[str, float], Pixels] = {}  # by frame id and factor
        self._enough = threading.Event()

    @contextmanager
    def filling(self, looks: Iterable[tuple[Shot, float]]) -> Iterator[None]:
        """Decode each shot at its factor, on a thread, until screening begins. What is left at the end is dropped."""
        self._enough.clear()
        thread = threading.Thread(target=self._fill, args=[looks], name="early", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._enough.set()
            thread.join()
            self._held.clear()

    def decode(self, shot: Shot, factor: float) -> Pixels:
        """As `pictures.decode`."""
        self._enough.set()
        pixels = self._held.pop((shot.frame.id, factor), None)
        return pictures.decode(shot.encoded or b"", factor) if pixels is None else pixels

    def _fill(self, looks: Iterable[tuple[Shot, float]]) -> None:
        room = float(MAX_PIXELS)
        for shot, factor in looks:
            if camera := shot.frame.camera:
                room -= camera.width_px * camera.height_px * factor**2
            if room < 0 or self._enough.is_set():
                return
            with suppress(PictureError):
                self._held[shot.frame.id, factor] = pictures.decode(shot.encoded or b"", factor)


decoded_early = EarlyDecodes()
