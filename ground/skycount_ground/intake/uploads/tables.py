from datetime import datetime
from enum import Enum

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class UploadState(str, Enum):
    RECEIVING = "receiving"
    COUNTING = "counting"
    DONE = "done"
    FAILED = "failed"


class Upload(Base):
    """The files of one flight. They lie in the data folder until they have been counted."""

    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    name: Mapped[str]
    state: Mapped[UploadState] = mapped_column(default=UploadState.RECEIVING)
    files: Mapped[int] = mapped_column(default=0)
    size_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    frames: Mapped[int] = mapped_column(default=0)
    total_frames: Mapped[int | None]
    notes: Mapped[list[str]] = mapped_column(default=list)
    created_at: Mapped[datetime] = mapped_column(default=now)
