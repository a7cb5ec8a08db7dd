from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, owned_by


class Drawn(Base):
    """A unit that a round drew."""

    __tablename__ = "drawn_units"
    __table_args__ = (Index(None, "survey_id", "series", "position"),)

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # in the queue
    series: Mapped[int]
    round: Mapped[int]
    unit: Mapped[int]  # its place in the series' pool
    kind: Mapped[int]
    subject_id: Mapped[str]  # a window, or the sighting that stands for an animal
    probability: Mapped[float]  # of review once its round is answered; later rounds raise it
