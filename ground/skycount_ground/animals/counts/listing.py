"""Each animal of a count, and each frame that is off its map."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import Animal, FrameRow


@dataclass(frozen=True)
class CountedAnimal:
    id: str
    species: str
    score: float
    status: str  # unreviewed, confirmed or unsure
    lat: float | None
    lon: float | None
    time: datetime | None
    views: int
    frame: str  # the name of the frame with its best view


def counted_animals(session: Session, survey_id: str) -> list[CountedAnimal]:
    query = select(Animal, FrameRow.name).join(FrameRow, FrameRow.id == Animal.frame_id).order_by(Animal.id)
    return [
        CountedAnimal(row.id, row.species, row.score, row.status.value, row.lat, row.lon, row.time, row.views, frame)
        for row, frame in session.execute(query.where(Animal.survey_id == survey_id, Animal.counted))
    ]


def frames_off_the_map(session: Session, survey_id: str) -> list[tuple[str, str | None]]:
    """Each one's name, and its reason if it is a gap."""
    query = select(FrameRow.name, FrameRow.gap).where(FrameRow.gap.is_not(None) | FrameRow.footprint.is_(None))
    return [
        (name, gap)
        for name, gap in session.execute(query.where(FrameRow.survey_id == survey_id).order_by(FrameRow.name))
    ]
