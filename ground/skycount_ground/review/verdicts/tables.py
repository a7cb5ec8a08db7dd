from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, owned_by


class ReviewRequest(Base):
    """What an idempotency key has done, so that a repeat gets the same answer and does nothing."""

    __tablename__ = "review_requests"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    operator: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]
    review_ids: Mapped[list[str]]


class Lease(Base):
    """One open console or script holds a sighting's animal or a window."""

    __tablename__ = "leases"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)  # a first review holds nothing back from a second
    subject_id: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str] = mapped_column("desk")
    until: Mapped[datetime]
