import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from skycount_core.errors import SkycountError
from skycount_ground.base.settings import load_settings
from skycount_ground.base.store.database import Database
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.schema.migrating import migrate, run_migrations
from skycount_ground.operations.schema.tables import all_tables


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_url(request, tmp_path):
    return tmp_path / "empty.db" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


def test_the_migrations_make_the_tables(empty_url):
    """If this fails, run `python -m skycount_ground.store.schema`."""
    database = Database(empty_url)
    run_migrations(database)
    with database.write() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), all_tables()) == []
    migrate(database)
    database.close()


def test_stations_can_start_at_once_on_an_empty_database(empty_url):
    databases = [Database(empty_url) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(migrate, databases))

    with databases[0].read() as session:
        assert session.scalar(sa.text("SELECT count(*) FROM alembic_version")) == 1
    for database in databases:
        database.close()


def test_a_newer_database_is_refused(tmp_path):
    with open_station(load_settings(data_dir=tmp_path)) as station, station.write() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(SkycountError, match="newer Skycount"):
        open_station(load_settings(data_dir=tmp_path))


def test_a_database_that_cannot_be_opened_is_named_without_its_password(tmp_path, postgres):
    (tmp_path / "station.db").write_text("not a database, but long enough to have a header")
    absent = postgres.url("absent").replace("@", ":hunter2@")
    causes = {
        None: "not a database",
        absent: "does not exist",
        "hunter2": "should look like",
        "mysql://hunter2": "must name",
    }

    for url, cause in causes.items():
        with pytest.raises(SkycountError, match=cause) as error:
            open_station(load_settings(data_dir=tmp_path, database_url=url))
        assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("database_url", [None])
def test_a_process_that_loads_no_route_still_makes_every_table(app):
    code = "from skycount_ground.operations.schema.tables import all_tables; print(*all_tables().tables)"
    listed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True).stdout
    assert set(listed.split()) == set(all_tables().tables)
