"""How the agent is told to end."""

import signal
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any
from urllib.parse import urlsplit

from skycount.display import terminal
from skycount_edge.progress import Progress
from skycount_edge.sources import Source
from skycount_edge.sources.opening import LIVE_LOCATION


class Landing:
    """Ctrl-C ends a live source and lets the flight finish, for as long as the link is up.

    In any other case, and on SIGTERM, it sets `stop`: the agent stores what it has taken and leaves the flight open.
    """

    def __init__(self, source: Source, show: Callable[[Progress], None]) -> None:
        self._source, self._show = source, show
        self._finishing = self._told = False
        self._handlers: dict[int, Any] = {}
        self.stop = threading.Event()

    def __enter__(self) -> "Landing":
        self._handlers = {number: signal.signal(number, self._on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def watch(self, progress: Progress) -> None:
        if self._finishing and not progress.connected:
            self.stop.set()
        elif self._finishing and not self._told:
            self._told = True
            self._end_source()
            terminal.note("Finishing the flight. Press Ctrl-C again to stop at once.")
        self._show(progress)

    def _end_source(self) -> None:
        if self._source.options.watch:  # `stop` would leave unread stills out of a flight that then closes
            self._source.options = replace(self._source.options, idle_s=0)
        else:
            self._source.stop()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and self._source.live and not self._finishing:
            self._finishing = True
        else:
            self.stop.set()


def locate(source: str) -> tuple[str, str]:
    """Where a source is, in full, and a name for its flights. A stream's password is in neither."""
    if "://" in source:
        url = urlsplit(source)
        location = url.netloc.rpartition("@")[2] + url.path
        return location, url.hostname or url.scheme
    if LIVE_LOCATION.match(source):
        return source, "camera"
    path = Path(source).absolute()
    return str(path), path.resolve().name
