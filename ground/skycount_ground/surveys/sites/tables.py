from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class Site(Base):
    __tablename__ = "sites"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)  # its name's `name_key`
    named: Mapped[bool]  # by a person; else the station numbered it
    lat: Mapped[float | None]
    lon: Mapped[float | None]
    cell_lat: Mapped[float | None]  # what it and all its surveys are blurred to. Once set, it never moves
    cell_lon: Mapped[float | None]
    shapes: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # of Area.to_json
    created_at: Mapped[datetime] = mapped_column(default=now)


class FieldRecord(Base):
    """Where a survey was, and what its people noted."""

    __tablename__ = "field_records"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    site_id: Mapped[str | None] = mapped_column(ForeignKey("sites.id"), index=True)
    observers: Mapped[list[str]] = mapped_column(default=list)
    tide: Mapped[str] = mapped_column(default="")
    weather: Mapped[str] = mapped_column(default="")
    notes: Mapped[str] = mapped_column(default="")
    fields: Mapped[dict[str, Any]] = mapped_column(default=dict)  # the user's own: texts by name
    day: Mapped[str | None]  # as 2026-06-01; it stands in place of the date of the first frame
    in_programme: Mapped[bool | None]  # a person's ruling; None leaves it to the ground that was searched
