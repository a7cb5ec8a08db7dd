"""Which site a position belongs to."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_core.geometry import LocalPlane
from skycount_ground.surveys.areas.shapes import Area
from skycount_ground.surveys.sites.tables import FieldRecord, Site

SITE_KM = 3.0  # ground this near is one site, unless areas say otherwise
SAMPLE_KM = 100.0  # a sample's lines lie far apart
KM_PER_DEGREE = 111.2
LEAST_INSIDE = 0.2  # of a survey's frames, for it to be a visit to a site with an area
BESIDE_M = 50.0  # a frame taken this near an area still shows it


def site_of(session: Session, survey_id: str) -> Site | None:
    return session.scalar(select(Site).join(FieldRecord).where(FieldRecord.survey_id == survey_id))


def site_area(site: Site) -> Area | None:
    return Area.from_json(site.shapes) if site.shapes else None


def apart_km(site: Site, lat: float, lon: float) -> float:
    """From its middle. A site with no position yet is near everything."""
    if site.lat is None or site.lon is None:
        return 0.0
    east = ((site.lon - lon + 180) % 360 - 180) * np.cos(np.radians(lat))
    return float(KM_PER_DEGREE * np.hypot(east, site.lat - lat))


def sites_near(session: Session, lat: float, lon: float, reach_km: float = SITE_KM) -> list[Site]:
    """The nearest first."""
    north = reach_km / KM_PER_DEGREE
    east, off = north / math.cos(math.radians(lat)), func.abs(Site.lon - lon)
    around = Site.lat.between(lat - north, lat + north), (off <= east) | (off >= 360 - east)
    sites = session.scalars(select(Site).where(*around).order_by(Site.id))
    return sorted(
        (one for one in sites if apart_km(one, lat, lon) <= reach_km), key=lambda one: apart_km(one, lat, lon)
    )


def sites_holding(session: Session, lat_lon: np.ndarray, middle: LocalPlane) -> Iterator[tuple[Site, float]]:
    """Each site whose area holds some of the positions, with its share of them."""
    for site in sites_near(session, middle.lat, middle.lon, SAMPLE_KM):
        if area := site_area(site):
            outline = shapely.union_all(list(area.strata_m().values()))
            if share := shapely.dwithin(outline, shapely.points(area.plane.to_metres(lat_lon)), BESIDE_M).mean():
                yield site, float(share)


def site_at(session: Session, lat_lon: np.ndarray, middle: LocalPlane) -> Site | None:
    """A site with an area goes by that alone, so that the islet next to it is not counted as empty."""
    site, share = max(sites_holding(session, lat_lon, middle), key=lambda found: found[1], default=(None, 0.0))
    if share >= LEAST_INSIDE:
        return site
    return next((one for one in sites_near(session, middle.lat, middle.lon) if not one.shapes), None)
