"""Making and naming sites, and giving each survey its own."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from skycount_core.geometry import LocalPlane
from skycount_ground.base.errors import ConflictError, StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import Base
from skycount_ground.base.store.database import fetch, insert_new, lock
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.surveys.areas.service import load_area, middle_of, set_area
from skycount_ground.surveys.areas.shapes import Area
from skycount_ground.surveys.sites.cells import cell_at, survey_cell
from skycount_ground.surveys.sites.finding import SAMPLE_KM, apart_km, site_area, site_at, site_of, sites_near
from skycount_ground.surveys.sites.names import name_key, tidy_name
from skycount_ground.surveys.sites.tables import FieldRecord, Site

SITES = "sites"  # the lock that every change to sites takes
FRAMES_SAMPLED = 501


class FarSiteError(StationError):
    pass


def find_site(session: Session, name: str) -> Site | None:
    return session.scalar(select(Site).where(Site.key == name_key(name)))


def create_site(session: Session, name: str | None = None) -> Site:
    """Without a name it is numbered. If a site has the name already, that one is returned."""
    lock(session, SITES)
    if name is not None and (site := find_site(session, name)):
        return site
    session.add(site := Site(id=random_id()))
    with session.no_autoflush:
        _call(site, _free_name(session, "Site {}", 1) if name is None else name, named=name is not None)
    session.flush()
    return site


def rename_site(session: Session, site: Site, name: str) -> None:
    lock(session, SITES)
    if (other := find_site(session, name)) not in (None, site):
        raise ConflictError(f"another site is called {other.name!r}; merge the two if they are one place")
    _call(site, name, named=True)


def locate_site(session: Session, site: Site, lat: float, lon: float, cell: tuple[float, float] | None = None) -> None:
    """Gives a position to a site that has none."""
    if site.lat is None:
        site.cell_lat, site.cell_lon = cell or cell_at(session, lat, lon)
        site.lat, site.lon = lat, lon


def set_site_area(session: Session, site: Site, area: Area | None) -> list[str]:
    """Its open surveys follow, except those with an area of their own. Gives their ids."""
    lock(session, SITES)
    if area:
        _check_near(site, area.plane, "area")
        locate_site(session, site, area.plane.lat, area.plane.lon)
        site.lat, site.lon = area.plane.lat, area.plane.lon
    old, site.shapes = site_area(site), area.to_json() if area else None
    own = select(Survey.id).join(FieldRecord).where(FieldRecord.site_id == site.id, Survey.finalised_at.is_(None))
    following = [one for one in session.scalars(own).all() if load_area(session, one) in (None, old)]
    for survey_id in following:
        set_area(session, survey_id, area)
    return following


def field_record(session: Session, survey_id: str) -> FieldRecord:
    insert_new(session, FieldRecord, [{"survey_id": fetch(session, Survey, survey_id).id}])
    return fetch(session, FieldRecord, survey_id)


def settle_site(session: Session, survey_id: str) -> None:
    """For when a flight has ended: a survey with no site takes the one at its position, which is made if need be."""
    lock(session, SITES)
    if len(flown_positions(session, survey_id)):
        _visit(
            session, survey_id, site_of(session, survey_id) or found_site(session, survey_id) or create_site(session)
        )


def found_site(session: Session, survey_id: str) -> Site | None:
    flown = flown_positions(session, survey_id)
    return site_at(session, flown, middle_of(flown)) if len(flown) else None


def name_site(session: Session, survey_id: str, name: str) -> Site:
    """A new name for a place that the station had only numbered names that site, with its other surveys."""
    lock(session, SITES)
    old, site = site_of(session, survey_id), find_site(session, name)
    if old and not old.named and not site:
        rename_site(session, old, name)
        return old
    site = site or create_site(session, name)
    if len(flown := flown_positions(session, survey_id)):
        _check_near(site, middle_of(flown), "survey")
    _visit(session, survey_id, site)
    drop_if_forgotten(session, old.id if old else None)
    return site


def drop_if_forgotten(session: Session, site_id: str | None) -> None:
    """A site that nobody named or outlined goes with its last survey."""
    lock(session, SITES)
    site = session.get(Site, site_id) if site_id else None
    if site and not site.named and not site.shapes and not is_in_use(session, site):
        session.delete(site)


def give_site(station: Station, survey_ids: Sequence[str], name: str, area: Area | None = None) -> None:
    """To a card's surveys, which must all be of one place. A site with no area takes `area`."""
    with station.write() as session:
        if len(places := {site.id for one in survey_ids if (site := site_of(session, one))}) > 1:
            raise StationError(
                f"these surveys are of {len(places)} sites; they are counted, so name each in the console"
            )
        sites = [name_site(session, one, name) for one in survey_ids]
        following = set_site_area(session, sites[0], area) if area and not sites[0].shapes else []
    for survey_id in {*survey_ids, *following}:
        station.changes.publish(survey_id, "survey")


def merge_sites(session: Session, site: Site, into: Site) -> None:
    """Everything of `site` becomes the other's. Its surveys keep the areas that they were counted with."""
    lock(session, SITES)
    if site is into:
        raise StationError("a site cannot be merged into itself")
    if site.lat is not None and site.lon is not None:
        _check_near(into, LocalPlane(site.lat, site.lon), "other site")
        if into.lat is None:
            into.lat, into.lon, into.cell_lat, into.cell_lon = site.lat, site.lon, site.cell_lat, site.cell_lon
    into.shapes = into.shapes or site.shapes
    for column in _references():
        session.execute(column.table.update().where(column == site.id).values({column.name: into.id}))
    session.delete(site)


def is_in_use(session: Session, site: Site) -> bool:
    session.flush()
    return any(session.scalar(select(exists().where(column == site.id))) for column in _references())


def adopt_site(session: Session, row: dict[str, Any]) -> str:
    """The id here of another station's site: that of the same name or, if either is only numbered, the same place."""
    lock(session, SITES)
    guest, placed = Site(**row), row["lat"] is not None
    near = sites_near(session, row["lat"], row["lon"]) if placed else []
    namesake = find_site(session, guest.name)
    fits = namesake and guest.named and (not placed or apart_km(namesake, row["lat"], row["lon"]) <= SAMPLE_KM)
    unnamed = (one for one in near if not (one.named and guest.named) and not (one.shapes or guest.shapes))
    if host := session.get(Site, guest.id) or (namesake if fits else next(unnamed, None)):
        if placed:
            locate_site(session, host, row["lat"], row["lon"], (row["cell_lat"], row["cell_lon"]))
        if guest.named and not host.named and not namesake:
            _call(host, guest.name, named=True)
        host.shapes = host.shapes or guest.shapes
    else:
        if namesake:
            pattern = guest.name.replace("{", "{{").replace("}", "}}")[:190] + " ({})" if guest.named else "Site {}"
            _call(guest, _free_name(session, pattern, 1 + guest.named), guest.named)
        session.add(host := guest)
    session.flush()
    return host.id


def _visit(session: Session, survey_id: str, site: Site) -> None:
    """The survey takes the site's area, unless it has one of its own."""
    old = site_of(session, survey_id)
    if len(flown := flown_positions(session, survey_id)):
        middle = middle_of(flown)
        locate_site(session, site, middle.lat, middle.lon, survey_cell(session, survey_id))
    if old is site:
        return
    field_record(session, survey_id).site_id = site.id
    held, area = load_area(session, survey_id), site_area(site)
    if held != area and held in (None, old and site_area(old)) and not fetch(session, Survey, survey_id).finalised_at:
        set_area(session, survey_id, area)


def flown_positions(session: Session, survey_id: str) -> np.ndarray:
    """Ids come from the frames' content, so the first by id are spread over the whole survey."""
    placed = select(FrameRow.lat, FrameRow.lon).where(FrameRow.survey_id == survey_id, FrameRow.lat.is_not(None))
    return np.array(session.execute(placed.order_by(FrameRow.id).limit(FRAMES_SAMPLED)).all()).reshape(-1, 2)


def _check_near(site: Site, middle: LocalPlane, what: str) -> None:
    if apart_km(site, middle.lat, middle.lon) > SAMPLE_KM:
        raise FarSiteError(f"the {what} lies more than {SAMPLE_KM:g} km from the site {site.name!r}; use another name")


def _references() -> list[Any]:
    keys = (key for table in Base.metadata.tables.values() for key in table.foreign_keys)
    return [key.parent for key in keys if key.column.table is Site.__table__]


def _free_name(session: Session, pattern: str, first: int) -> str:
    taken = set(session.scalars(select(Site.key)))
    return next(name for number in count(first) if name_key(name := pattern.format(number)) not in taken)


def _call(site: Site, name: str, named: bool) -> None:
    if not tidy_name(name):
        raise StationError("a site needs a name")
    site.name, site.key, site.named = tidy_name(name), name_key(name), named
