"""What association keeps between runs: the ties between frames, operators' decisions, and where flights took off."""

from datetime import datetime
from enum import Enum

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class DecisionKind(str, Enum):
    MERGE = "merge"
    SPLIT = "split"


class Decision(Base):
    """An operator's merge or split."""

    __tablename__ = "link_decisions"

    id: Mapped[str] = mapped_column(primary_key=True)  # within a survey, a later decision has a greater id
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    kind: Mapped[DecisionKind]
    operator: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    undone_at: Mapped[datetime | None]
    undone_by: Mapped[str | None]


class Pin(Base):
    """A decision puts each of its sightings in a part. A sighting obeys the latest decision that names it."""

    __tablename__ = "link_pins"

    decision_id: Mapped[str] = owned_by("link_decisions.id", primary_key=True)
    sighting_id: Mapped[str] = owned_by("sightings.id", primary_key=True, index=True)
    part: Mapped[int]
