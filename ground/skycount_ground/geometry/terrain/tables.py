from sqlalchemy.orm import Mapped

from skycount_ground.base.store.base import Base, owned_by


class TakeOff(Base):
    """With a terrain, tagged heights are measured from the ground here."""

    __tablename__ = "take_offs"

    flight_id: Mapped[str] = owned_by("flights.id", primary_key=True)
    lat: Mapped[float]
    lon: Mapped[float]
