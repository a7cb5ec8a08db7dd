"""Hints that something was committed. The database is the truth: a lost hint only delays whoever waits for it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

log = logging.getLogger(__name__)

Topic = Literal["survey", "flight", "frames", "sightings", "animals", "reviews"]


@dataclass(frozen=True)
class Change:
    survey_id: str
    topic: Topic


Listener = Callable[[Change], None]


class Changes:
    """Listeners are called on the publisher's thread, and must not block."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []
        self.relay: Listener | None = None  # passes this process's changes to the others, which `deliver` them

    def publish(self, survey_id: str, topic: Topic) -> None:
        change = Change(survey_id, topic)
        self.deliver(change)
        if self.relay:
            _tell(self.relay, change)

    def deliver(self, change: Change) -> None:
        for listener in tuple(self._listeners):
            _tell(listener, change)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    @contextmanager
    def alarm(self, *topics: Topic) -> Iterator[threading.Event]:
        """An event that every change on these topics sets. Clear it before looking at the database."""
        event = threading.Event()
        with self.listening(lambda change: event.set() if change.topic in topics else None):
            yield event


def _tell(listener: Listener, change: Change) -> None:
    try:
        listener(change)
    except Exception:
        log.exception("a listener failed")
