from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, owned_by
from skycount_ground.base.store.tables import WindowRow

# Audits are few among the windows, so their queue has an index of its own.
Index("ix_windows_by_kind", WindowRow.survey_id, WindowRow.kind, WindowRow.id)


class Lease(Base):
    """One open console or script holds a sighting's animal or a window."""

    __tablename__ = "leases"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)  # a first review holds nothing back from a second
    subject_id: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str] = mapped_column("desk")
    until: Mapped[datetime]
