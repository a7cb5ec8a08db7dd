"""An aircraft that waits for the verifier sends nothing, so the station notes for it that it is still there."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import select

from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Flight

NOTE_EVERY_S = 3.0


@contextmanager
def waiting_aircraft(
    station: Station, flight_ids: list[str], is_connected: Callable[[], bool]
) -> Iterator[Callable[[], bool]]:
    """Gives `is_connected`, which now also keeps the flight's `heard_at` fresh while it is asked."""
    started_s = noted_s = time.monotonic()

    def note(waits: bool) -> None:
        with station.write() as session:
            rows = session.scalars(select(Flight).where(Flight.id.in_(flight_ids))).all()
            for row in rows:
                row.heartbeat = {**(row.heartbeat or {}), "waits_for_verifier": waits}
                row.heard_at = now() if waits else row.heard_at
        for row in rows:
            station.changes.publish(row.survey_id, "flight")

    def still_there() -> bool:
        nonlocal noted_s
        if (connected := is_connected()) and time.monotonic() >= noted_s + NOTE_EVERY_S:
            note(waits=True)
            noted_s = time.monotonic()
        return connected

    try:
        yield still_there
    finally:
        if noted_s != started_s:
            note(waits=False)
