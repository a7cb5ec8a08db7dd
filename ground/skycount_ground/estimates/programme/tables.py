from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, owned_by


class SurveyDigest(Base):
    """What the programme needs of a survey's estimate. It is made again whenever its `version` is out of date."""

    __tablename__ = "survey_digests"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    version: Mapped[str]
    figures: Mapped[dict[str, Any]]
    ground: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # its outline, and a sample of its animals
    peers: Mapped[str] = mapped_column(default="")  # a hash of the versions of its site's surveys, for `mismatch`
    mismatch: Mapped[str | None]  # how its ground differs from its site's usual ground
