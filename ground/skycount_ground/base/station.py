"""What every part of the station works with. `operations.opening` opens one."""

import os

from skycount_ground.base.changes import Changes
from skycount_ground.base.owners import Owner
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.database import Database
from skycount_ground.base.store.packed import PackedPictures
from skycount_ground.base.store.pictures import open_pictures

DATABASE_FILE = "station.db"


class Station:
    """The settings, the database, the pictures and the changes. Any thread may use it."""

    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not settings.database_url:
            # It holds positions and the station's key, and the folder may be one that others can read.
            os.close(os.open(settings.data_dir / DATABASE_FILE, os.O_RDONLY | os.O_CREAT, 0o600))
        self.settings = settings
        self.changes = Changes()
        self.database = Database(settings.database_url or settings.data_dir / DATABASE_FILE)
        folder = settings.data_dir / "pictures"
        may_be_shared = settings.pictures_url or not self.database.is_sqlite
        self.pictures = open_pictures(settings.pictures_url or folder) if may_be_shared else PackedPictures(folder)
        self.read = self.database.read
        self.write = self.database.write
        self.owner = Owner(settings.data_dir / "processes")

    def close(self) -> None:
        self.database.close()
        self.owner.close()

    def __enter__(self) -> "Station":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
