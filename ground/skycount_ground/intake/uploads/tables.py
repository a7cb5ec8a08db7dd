from datetime import datetime
from enum import Enum
from typing import Any

from sqlalchemy import BigInteger, false
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class UploadState(str, Enum):
    RECEIVING = "receiving"
    COUNTING = "counting"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"


class Upload(Base):
    """The files of one flight. They lie in the data folder until a person removes them, or else at `path`."""

    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    name: Mapped[str]
    state: Mapped[UploadState] = mapped_column(default=UploadState.RECEIVING)
    files: Mapped[int] = mapped_column(default=0)
    size_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    frames: Mapped[int] = mapped_column(default=0)
    total_frames: Mapped[int | None]
    gaps: Mapped[int] = mapped_column(default=0, server_default="0")
    windows: Mapped[int] = mapped_column(default=0, server_default="0")  # verified
    total_windows: Mapped[int] = mapped_column(default=0, server_default="0")
    path: Mapped[str | None]  # where `count` read a card
    options: Mapped[dict[str, Any] | None]  # the fields of SourceOptions that were given
    counted_for: Mapped[str | None]  # the survey whose model screens it, if that is another of its family
    edge_ids: Mapped[list[str]] = mapped_column(default=list, server_default="[]")  # of the flights it was counted as
    run: Mapped[int] = mapped_column(default=0, server_default="0")  # a count gives way to a later request for one
    removed: Mapped[bool] = mapped_column(default=False, server_default=false())
    notes: Mapped[list[str]] = mapped_column(default=list)
    created_at: Mapped[datetime] = mapped_column(default=now)
