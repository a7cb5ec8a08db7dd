from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, owned_by


class AvailabilityRow(Base):
    __tablename__ = "availabilities"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    species: Mapped[str] = mapped_column(primary_key=True)  # casefolded
    share: Mapped[float]
    se: Mapped[float]
    source: Mapped[str]


class FinalEstimate(Base):
    __tablename__ = "final_estimates"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    estimate: Mapped[dict[str, Any]]
