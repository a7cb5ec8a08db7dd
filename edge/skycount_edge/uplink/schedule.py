"""What the link does next."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from skycount_edge.outbox import Flight, Item, Lane, Outbox
from skycount_edge.outbox.database import DiskError
from skycount_edge.uplink.fitting import AUDIT_LINK_SHARE, STAND_IN_SCORE, with_stand_in

BACKLOG = (Lane.RECORD, Lane.AUDIT, Lane.CONFIDENT, Lane.OVERVIEW)
_BACKLOG_PAST_AUDIT_SHARE = (Lane.RECORD, Lane.CONFIDENT, Lane.OVERVIEW, Lane.AUDIT)
BEHIND_S = 4.0
_CLOSING_BYTES = 1024  # of a budget, kept back to settle and close the flight


@dataclass(frozen=True)
class Transmission:
    """Items to send as one report; or with none a flight to finish, or just to stay in touch about."""

    flight: Flight
    items: Sequence[Item] = ()
    finish: bool = False


@dataclass
class Schedule:
    """Use it while holding `outbox.changed`."""

    outbox: Outbox
    audits_fitted: bool  # they were thinned to their share when they were packed
    budget_bytes: float | None = None  # for a simulated radio: all that it would have carried
    frame_budget_bytes: float = 0.0  # a frame that is screened afresh gets its share of the budget again
    stand_ins: bool = False  # worth their bytes only while someone watches the flight arrive
    sent_bytes: int = 0
    sent_audit_bytes: int = 0
    set_aside: set[int] = field(default_factory=set)  # flights that the station refuses

    @property
    def flights(self) -> list[Flight]:
        """Newest first."""
        return [flight for flight in reversed(self.outbox.flights) if flight.number not in self.set_aside]

    def next(self, max_bytes: float = 0, bytes_per_s: float | None = None) -> Transmission | None:
        """Backlog comes before any remaining candidate, and within each the newest flight comes first.

        Given the link's rate, an overview is deferred behind a stand-in while the link is behind.
        """
        flights = self.flights
        within_share = self.audits_fitted or self.sent_audit_bytes <= AUDIT_LINK_SHARE * self.sent_bytes
        for flight, lanes in [
            *((flight, BACKLOG if within_share else _BACKLOG_PAST_AUDIT_SHARE) for flight in flights),
            *((flight, (Lane.REMAINING, Lane.DEFERRED_OVERVIEW)) for flight in flights),
        ]:
            if items := self.outbox.queue.first(flight.number, lanes, min(max_bytes, self._left_bytes)):
                if bytes_per_s and self._defer(flight, items[0], bytes_per_s):
                    return self.next(max_bytes)
                if self._affordable(flight, items[0]):
                    return Transmission(flight, items)
                break
        for flight in flights:
            if flight.landed and not flight.wanted_screener and not self.outbox.to_rescreen(flight):
                return Transmission(flight, finish=True)
        return Transmission(flights[0]) if flights else None

    def note_sent(self, size_bytes: int, lane: Lane | None) -> None:
        self.sent_bytes += size_bytes
        if lane is Lane.AUDIT:
            self.sent_audit_bytes += size_bytes

    def _defer(self, flight: Flight, item: Item, bytes_per_s: float) -> bool:
        if self.stand_ins and item.lane is Lane.OVERVIEW and item.score != STAND_IN_SCORE:
            with suppress(DiskError):
                if self.outbox.queue.size(BACKLOG)[1] > BEHIND_S * bytes_per_s:
                    self.outbox.queue.exchange(flight.number, item, with_stand_in(item))
                    return True
        return False

    @property
    def _left_bytes(self) -> float:
        if self.budget_bytes is None:
            return math.inf
        again_bytes = self.frame_budget_bytes * sum(flight.screened_afresh for flight in self.outbox.flights)
        return self.budget_bytes + again_bytes - _CLOSING_BYTES - self.sent_bytes

    def _affordable(self, flight: Flight, item: Item) -> bool:
        if self.budget_bytes is None:
            return True
        if self.outbox.to_rescreen(flight):
            return False  # a budget goes to the best of all, so all must be there to choose from
        every_frame_reports = item.lane is Lane.RECORD and not flight.widening
        return every_frame_reports or item.size_bytes <= self._left_bytes
