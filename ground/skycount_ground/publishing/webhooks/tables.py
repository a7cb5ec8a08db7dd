from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class Webhook(Base):
    """It belongs to the station, so a survey that is restored elsewhere does not call it."""

    __tablename__ = "webhooks"

    id: Mapped[str] = mapped_column(primary_key=True)
    url: Mapped[str]
    secret: Mapped[str]
    species: Mapped[list[str]]  # casefolded; empty for all
    confirmed_only: Mapped[bool]
    exact_positions: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)

    # A message is kept, and sent again unchanged, until the receiver takes it.
    message_id: Mapped[str | None]
    message: Mapped[str | None]
    due_at: Mapped[datetime] = mapped_column(default=now)
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    delivered_at: Mapped[datetime | None]


class Announced(Base):
    """An animal is new until one of its sightings is here, which holds however association regroups them."""

    __tablename__ = "announced_sightings"

    webhook_id: Mapped[str] = owned_by("webhooks.id", primary_key=True)
    sighting_id: Mapped[str] = mapped_column(primary_key=True)
    animal_id: Mapped[str | None]  # as the receiver knows it; None for an animal that is older than the webhook
