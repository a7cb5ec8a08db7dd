"""The ties between frames, kept so that each pair is registered once."""

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, owned_by


class Registration(Base):
    __tablename__ = "registrations"

    first_id: Mapped[str] = owned_by("frames.id", primary_key=True)
    second_id: Mapped[str] = owned_by("frames.id", primary_key=True, index=True)
    inputs: Mapped[str] = mapped_column(primary_key=True)  # a digest of the two overviews and the cameras' tilts
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    ties: Mapped[bytes]  # rows of four little-endian float32; empty if the frames could not be registered
