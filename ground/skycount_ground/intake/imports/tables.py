from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class Import(Base):
    """A file that was brought in, and has not been undone."""

    __tablename__ = "imports"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    name: Mapped[str]  # of the file
    survey_id: Mapped[str | None]  # for a kind that goes into one survey, which owns the rows that it made
    summary: Mapped[list[str]]  # what its preview said
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)  # what its kind needs to undo it
    operator: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class PastTotal(Base):
    """A site's count by some other means. Of imports that hold the same visit, the latest is in force."""

    __tablename__ = "past_totals"

    import_id: Mapped[str] = owned_by("imports.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    site_id: Mapped[str] = mapped_column(ForeignKey("sites.id"), index=True)
    year: Mapped[int | None]
    day: Mapped[str | None]  # like 2026-04-12. It or the year is known
    species: Mapped[str]  # or a class of one, as `series_name` writes it
    method: Mapped[str]
    count: Mapped[float]
    se: Mapped[float | None]
