"""The base of every table, and column types that behave alike on SQLite and PostgreSQL."""

from datetime import datetime, timezone
from enum import Enum
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, MappedColumn, mapped_column

# Byte order, whatever the database's locale: ids and names then sort as they do in Python.
TEXT = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def now() -> datetime:
    return datetime.now(timezone.utc)


class UtcTime(sa.TypeDecorator[datetime]):
    """Aware times in and out. SQLite would drop the zone without converting."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(timezone.utc).replace(tzinfo=None) if value and value.tzinfo else value

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=timezone.utc)


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: TEXT,
        float: sa.Double,
        datetime: UtcTime,
        Enum: sa.Enum(Enum, native_enum=False, length=16, values_callable=lambda kind: [item.value for item in kind]),
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[Any]: sa.JSON(none_as_null=True),
        list[str]: sa.JSON(none_as_null=True),
    }


def owned_by(column: str, **options: Any) -> MappedColumn[Any]:
    """A reference such as "surveys.id" to the row that this one is deleted with."""
    return mapped_column(sa.ForeignKey(column, ondelete="CASCADE"), **options)
