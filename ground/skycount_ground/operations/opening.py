"""Opens a station, with its database brought up to date."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from skycount_core.errors import SkycountError
from skycount_ground.base.settings import Settings
from skycount_ground.base.station import DATABASE_FILE, Station
from skycount_ground.operations.schema.migrating import migrate
from skycount_ground.surveys.service import NEW_BOUNDS


def open_station(settings: Settings) -> Station:
    station = Station(settings)
    station.database.before_commit = _follow_new_bounds
    try:
        migrate(station.database)
    except sa.exc.DatabaseError as error:
        raise SkycountError(f"cannot open the database: {str(error.orig).splitlines()[0]}") from None
    return station


def _follow_new_bounds(session: Session) -> None:
    """In the same transaction, so that no reader sees a new area with the old one's count."""
    for survey_id in session.info.pop(NEW_BOUNDS, ()):
        from skycount_ground.animals.counts.exclusions import apply_exclusions

        apply_exclusions(session, survey_id)


def existing_station(settings: Settings) -> Station:
    """For commands that only read: a mistyped folder must not become a new, empty station."""
    if not settings.database_url and not (settings.data_dir / DATABASE_FILE).exists():
        raise SkycountError(f"{settings.data_dir}: holds no station; count a flight first, or give --data-dir")
    return open_station(settings)
