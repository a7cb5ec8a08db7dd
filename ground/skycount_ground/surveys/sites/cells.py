"""The cell of a fixed grid that stands for a site, and for all its surveys, where positions are blurred."""

import math

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import Flight, FrameRow
from skycount_ground.surveys.sites.finding import site_of, sites_near
from skycount_ground.surveys.sites.tables import Site

BLUR_DEG = 0.1  # about 11 km

Cell = tuple[float, float]  # its middle's latitude and longitude


def site_cell(site: Site) -> Cell | None:
    return None if site.cell_lat is None or site.cell_lon is None else (site.cell_lat, site.cell_lon)


def survey_cell(session: Session, survey_id: str) -> Cell | None:
    """Its site's. Until it has one, it goes by its first frame, so as not to move as the survey grows."""
    if (site := site_of(session, survey_id)) and (cell := site_cell(site)):
        return cell
    flights = select(Flight.id).where(Flight.survey_id == survey_id).order_by(Flight.opened_at, Flight.id)
    first = select(FrameRow.lat, FrameRow.lon).where(FrameRow.lat.is_not(None)).order_by(FrameRow.name).limit(1)
    for flight_id in session.scalars(flights).all():
        if row := session.execute(first.where(FrameRow.flight_id == flight_id)).first():
            return cell_at(session, row.lat, row.lon)
    return None


def cell_at(session: Session, lat: float, lon: float) -> Cell:
    """That of the nearest site, if there is one near."""
    return next(map(site_cell, sites_near(session, lat, lon)), None) or (_middle(lat, 90), _middle(lon, 180))


def _middle(degrees: float, most_deg: int) -> float:
    cell = min(math.floor(abs(degrees) / BLUR_DEG), round(most_deg / BLUR_DEG) - 1)
    return math.copysign(round((cell + 0.5) * BLUR_DEG, 2), degrees)
