"""What the aircraft has screened and the station has not yet committed."""

from skycount_edge.outbox.bundles import Bundle, Item, Lane, pack
from skycount_edge.outbox.database import OutboxError
from skycount_edge.outbox.flights import Flight
from skycount_edge.outbox.store import Outbox

__all__ = ["Bundle", "Flight", "Item", "Lane", "Outbox", "OutboxError", "pack"]
