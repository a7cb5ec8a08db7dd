from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from skycount_ground.base.store.base import Base, now, owned_by


class SurveyArea(Base):
    __tablename__ = "areas"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    shapes: Mapped[dict[str, Any]]  # of Area.to_json
    set_at: Mapped[datetime] = mapped_column(default=now)
