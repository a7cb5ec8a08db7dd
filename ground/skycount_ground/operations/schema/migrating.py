"""Brings a database's tables up to date."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from skycount_core.errors import SkycountError
from skycount_ground.base.store.database import Database, lock
from skycount_ground.operations.schema.tables import all_tables

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS_DIR = Path(__file__).with_name("migrations")
_VERSION = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


def known_versions() -> list[str]:
    return sorted(path.name.split("_")[0] for path in (MIGRATIONS_DIR / "versions").glob("[0-9]*.py"))


def migrate(database: Database) -> None:
    """Safe when several processes start at once: they take turns, and each change is one transaction."""
    tables, versions = all_tables(), known_versions()
    with database.write() as session:
        lock(session, "schema")
        connection = session.connection()
        if not sa.inspect(connection).has_table(_VERSION.name):
            # What the migrations would make, without the time that Alembic takes to load.
            tables.create_all(connection, checkfirst=False)
            _VERSION.create(connection)
            connection.execute(_VERSION.insert().values(version_num=versions[-1]))
        version = connection.scalar(sa.select(_VERSION))
        if version not in versions:
            raise SkycountError("the database was made by a newer Skycount; upgrade to open it")
    if version != versions[-1]:
        run_migrations(database)


def run_migrations(database: Database, version: str = "head") -> None:
    from alembic import command

    with database.altering() as session:
        lock(session, "schema")
        command.upgrade(_alembic_config(session.connection()), version)


def _alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIR).replace("%", "%%"))
    return config
