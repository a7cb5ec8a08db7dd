"""Leases on the work of verifying and association."""

from sqlalchemy import update

from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Survey, WindowRow, WindowState


def end_leases(station: Station) -> None:
    """Take over at once from this machine's processes that died. Any other lease lasts until its time is up."""
    for owner_id in station.owner.dead_others():
        with station.write() as session:
            windows = update(WindowRow).where(
                WindowRow.state == WindowState.QUEUED, WindowRow.claim.startswith(owner_id)
            )
            session.execute(windows.values(claim=None, claimed_until=None))
            surveys = update(Survey).where(Survey.link_claim.startswith(owner_id))
            session.execute(surveys.values(link_claim=None, link_after=None))
