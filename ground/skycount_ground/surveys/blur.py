"""Positions for those who may not know where animals are.

All positions of a site and its surveys become the middle of one cell of a fixed grid. Noise could be averaged away,
and animals in two cells would show that the site lies on the line between them.
"""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from skycount_ground.surveys.sites.cells import BLUR_DEG, survey_cell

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
    return Blur(blurred, survey_cell(session, survey_id) if blurred else None)
