from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by

# Those that GBIF accepts, by SPDX identifier: the name and the address of each.
LICENCES = {
    "CC0-1.0": ("Public Domain (CC0 1.0)", "http://creativecommons.org/publicdomain/zero/1.0/legalcode"),
    "CC-BY-4.0": ("Creative Commons Attribution (CC-BY) 4.0", "http://creativecommons.org/licenses/by/4.0/legalcode"),
    "CC-BY-NC-4.0": (
        "Creative Commons Attribution Non Commercial (CC-BY-NC) 4.0",
        "http://creativecommons.org/licenses/by-nc/4.0/legalcode",
    ),
}


class Publication(Base):
    __tablename__ = "publications"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    authors: Mapped[list[str]]
    licence: Mapped[str | None]  # a key of LICENCES
    scientific_names: Mapped[dict[str, Any]]  # by casefolded species
    saved_at: Mapped[datetime] = mapped_column(default=now)
