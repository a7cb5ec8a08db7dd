"""Opens a station, with its database brought up to date."""

import sqlalchemy as sa

from skycount_core.errors import SkycountError
from skycount_ground.base.settings import Settings
from skycount_ground.base.station import DATABASE_FILE, Station
from skycount_ground.operations.schema.migrating import migrate


def open_station(settings: Settings) -> Station:
    station = Station(settings)
    try:
        migrate(station.database)
    except sa.exc.DatabaseError as error:
        raise SkycountError(f"cannot open the database: {str(error.orig).splitlines()[0]}") from None
    return station


def existing_station(settings: Settings) -> Station:
    """For commands that only read: a mistyped folder must not become a new, empty station."""
    if not settings.database_url and not (settings.data_dir / DATABASE_FILE).exists():
        raise SkycountError(f"{settings.data_dir}: holds no station; count a flight first, or give --data-dir")
    return open_station(settings)
