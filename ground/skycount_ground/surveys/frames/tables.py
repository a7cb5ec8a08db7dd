from datetime import datetime
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class ImportedFrame(Base):
    """A frame that a person or another model searched elsewhere, with all that they found in it."""

    __tablename__ = "imported_frames"

    import_id: Mapped[str] = owned_by("imports.id", primary_key=True)
    frame_id: Mapped[str] = owned_by("frames.id", primary_key=True, index=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    species: Mapped[list[str]]  # that were looked for
    labels: Mapped[list[Any]]  # xyxy in frame pixels, a score, a species and a class. A point's corners coincide
    threshold: Mapped[float | None]  # from which a model's boxes count; None for a person's points
    created_at: Mapped[datetime] = mapped_column(default=now)


def imported_boxes(survey_id: str) -> Select[Any]:
    """The frames that other models searched, oldest import first."""
    query = select(ImportedFrame).where(ImportedFrame.survey_id == survey_id, ImportedFrame.threshold.is_not(None))
    return query.order_by(ImportedFrame.created_at)
