"""Leases on the work of verifying and association."""

from sqlalchemy import update

from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Survey, WindowRow, WindowState


def end_leases(station: Station) -> None:
    """At the start, take over the work of a process that died. One that lives only loses its work in hand."""
    with station.write() as session:
        claimed = update(WindowRow).where(WindowRow.state == WindowState.QUEUED, WindowRow.claim.is_not(None))
        session.execute(claimed.values(claim=None, claimed_until=None))
        session.execute(update(Survey).where(Survey.link_after.is_not(None)).values(link_claim=None, link_after=None))
