"""Sites as a reader may see them."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.surveys.sites.tables import Site


class SiteView(BaseModel):
    id: str
    name: str
    named: bool = Field(description="False while it has only the number that the station gave it")
    lat: float | None
    lon: float | None
    blurred: bool
    has_area: bool


def site_views(session: Session, sites: Sequence[Site], blurred: bool) -> list[SiteView]:
    bounded = set(session.scalars(select(Site.id).where(Site.shapes.is_not(None))))
    return [
        SiteView(
            id=one.id, name=one.name, named=one.named, lat=lat, lon=lon, blurred=blurred, has_area=one.id in bounded
        )
        for one in sites
        for lat, lon in [(one.cell_lat, one.cell_lon) if blurred else (one.lat, one.lon)]
    ]


def site_view(session: Session, site: Site, blurred: bool) -> SiteView:
    return site_views(session, [site], blurred)[0]
