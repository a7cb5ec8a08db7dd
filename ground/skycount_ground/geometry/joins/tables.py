"""The breaks in a survey's chain of frames, and the joins that mend them."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class Break(Base):
    """Made by association: a frame and the next both show animals, and nothing says how the two lie."""

    __tablename__ = "breaks"

    first_id: Mapped[str] = owned_by("frames.id", primary_key=True)
    second_id: Mapped[str] = owned_by("frames.id", index=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    animals: Mapped[int]  # the most that can be counted in both


class Join(Base):
    """An operator's word on how two frames overlap. It overrules registration."""

    __tablename__ = "joins"

    first_id: Mapped[str] = owned_by("frames.id", primary_key=True)
    second_id: Mapped[str] = owned_by("frames.id", primary_key=True, index=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    points_px: Mapped[list[Any]]  # [x, y] in the first frame and [x, y] in the second, as four; none if they lie apart
    operator: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
