from contextlib import closing

import pytest

from skycount_ground.base.errors import DiskFullError
from skycount_ground.base.store.database import Database


def test_a_full_disk_is_named_by_its_folder(tmp_path):
    with closing(Database(tmp_path / "a.sqlite")) as database:
        with pytest.raises(DiskFullError, match=str(tmp_path)), database.write() as session:
            session.connection().exec_driver_sql("PRAGMA max_page_count = 4")
            session.connection().exec_driver_sql("CREATE TABLE big AS SELECT zeroblob(1000000)")
        with database.write() as session:
            session.connection().exec_driver_sql("CREATE TABLE small (a)")
