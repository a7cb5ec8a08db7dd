"""Positions for those who may not know where animals are.

All of a survey's positions become the middle of one cell of a fixed grid. Noise could be averaged away, and animals in
two cells would show that the site lies on the line between them.
"""

import math
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import Flight, FrameRow

BLUR_DEG = 0.1  # about 11 km
BLURRED_NOTE = (
    f"Positions are blurred: each is the middle of one {BLUR_DEG:g} degree cell that stands for the whole survey"
)

LatLon = tuple[float | None, float | None]


@dataclass(frozen=True)
class Blur:
    """What a reader is told of one survey's positions."""

    blurred: bool
    cell: tuple[float, float] | None = None  # None until a frame has a position

    def __call__(self, lat: float | None, lon: float | None) -> LatLon:
        if lat is None or not self.blurred:
            return lat, lon
        return self.cell or (None, None)


def survey_blur(session: Session, survey_id: str, blurred: bool = True) -> Blur:
    """The cell is that of the first flight's first frame, so that it does not move as the survey grows."""
    if not blurred:
        return Blur(False)
    flights = select(Flight.id).where(Flight.survey_id == survey_id).order_by(Flight.opened_at, Flight.id)
    first = select(FrameRow.lat, FrameRow.lon).where(FrameRow.lat.is_not(None)).order_by(FrameRow.name).limit(1)
    for flight_id in session.scalars(flights).all():
        if row := session.execute(first.where(FrameRow.flight_id == flight_id)).first():
            return Blur(True, (_middle(row.lat, 90), _middle(row.lon, 180)))
    return Blur(True)


def _middle(degrees: float, most_deg: int) -> float:
    cell = min(math.floor(abs(degrees) / BLUR_DEG), round(most_deg / BLUR_DEG) - 1)
    return math.copysign(round((cell + 0.5) * BLUR_DEG, 2), degrees)
