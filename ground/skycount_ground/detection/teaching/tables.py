from datetime import datetime
from enum import Enum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class TeachingTask(str, Enum):
    CHOOSING = "choosing"  # the next windows
    LEARNING = "learning"


class Teaching(Base):
    __tablename__ = "teachings"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    species: Mapped[list[Any]]  # each one's `name`, and its `length_px` in the frame `frame_id`

    task: Mapped[TeachingTask | None]
    run: Mapped[int] = mapped_column(default=0)  # a task gives way to a later one
    request: Mapped[dict[str, Any] | None]  # of learning: the model's `name`, and whether to `keep` the old species
    stage: Mapped[str | None]
    share: Mapped[float | None]
    fault: Mapped[str | None]
    drafted_marks: Mapped[int] = mapped_column(default=0)  # how many there were at the latest draft
    accuracy: Mapped[dict[str, Any] | None]  # the fields of Accuracy, from the latest draft or model

    model_id: Mapped[str | None] = mapped_column(ForeignKey("models.id"))  # the latest that was learnt
    refusal: Mapped[str | None]  # why that one was not applied


class MarkingState(str, Enum):
    OPEN = "open"
    SEARCHED = "searched"  # every animal in it is marked
    SKIPPED = "skipped"  # the person could not tell, so nothing is learnt from it


class TeachingWindow(Base):
    """It keeps its own picture, so that its marks outlive the originals, and travel in backups."""

    __tablename__ = "teaching_windows"

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    frame_id: Mapped[str] = owned_by("frames.id", index=True)
    xyxy_px: Mapped[list[Any]]
    context_xyxy_px: Mapped[list[Any]]
    picture: Mapped[str]  # a key of the picture store; it shows the context rectangle at full size
    marks: Mapped[list[Any]]  # x and y in frame pixels, and a place in the teaching's species
    proposed: Mapped[bool] = mapped_column(default=False)  # the marks are a draft's, and nobody has touched them
    state: Mapped[MarkingState] = mapped_column(default=MarkingState.OPEN)
    revision: Mapped[int] = mapped_column(default=0)
    operator: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
