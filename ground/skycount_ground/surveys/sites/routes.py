from datetime import date
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.accounts.roles import Admin, Operator, Viewer
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep
from skycount_ground.base.rest.limits import FILE_BODY
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.surveys.areas.routes import AreaFile, FeatureCollection
from skycount_ground.surveys.areas.service import load_area
from skycount_ground.surveys.areas.shapes import Area, collection
from skycount_ground.surveys.sites import service
from skycount_ground.surveys.sites.finding import site_area, site_of
from skycount_ground.surveys.sites.tables import FieldRecord, Site
from skycount_ground.surveys.sites.views import SiteView, site_view, site_views

router = APIRouter(tags=["sites"])

Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00-\x1f\x7f]*$")]
Notes = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000, pattern=r"^[^\x00]*$")]


class SiteName(Body):
    name: Name


class SiteMerge(Body):
    into_id: Id


class FieldRecordView(BaseModel):
    site: SiteView | None
    day: date | None = None
    observers: list[str] = []
    tide: str = ""
    weather: str = ""
    notes: str = ""
    fields: dict[str, str] = {}
    in_programme: bool | None = None


class FieldRecordChange(Body):
    site: Name | None = Field(None, description="A site's name, in any letter case. It is made if there is none")
    day: date | None = Field(None, ge=date(1900, 1, 1), le=date(2200, 1, 1), description="Null leaves it to the frames")
    observers: Annotated[list[Name], Field(max_length=100)] = Field(default_factory=list)
    tide: Line = ""
    weather: Line = ""
    notes: Notes = ""
    fields: dict[Name, Line] = Field(default_factory=dict, max_length=100, description="Your own, by name")
    in_programme: bool | None = Field(None, description="Null leaves it to the ground that the survey searched")


@router.get("/sites")
def list_sites(station: StationDep, caller: Viewer, paging: PagingDep) -> Page[SiteView]:
    """In the order of their names."""
    with station.read() as session:
        rows, cursor = paging.rows(session, select(Site), Site.key, Site.id)
        return Page(items=site_views(session, rows, caller.blurred), next_cursor=cursor)


@router.post("/sites", status_code=201)
def create_site(station: StationDep, _: Operator, body: SiteName) -> SiteView:
    """If a site has this name already, it is that one."""
    with station.write() as session:
        return site_view(session, service.create_site(session, body.name), blurred=False)


@router.patch("/sites/{site_id}")
def rename_site(station: StationDep, _: Operator, site_id: Id, body: SiteName) -> SiteView:
    with station.write() as session:
        service.rename_site(session, site := fetch(session, Site, site_id), body.name)
        return site_view(session, site, blurred=False)


@router.post("/sites/{site_id}/merge")
def merge_site(station: StationDep, _: Operator, site_id: Id, body: SiteMerge) -> SiteView:
    """Its surveys and past totals go to the other site, and it is deleted."""
    with station.write() as session:
        service.merge_sites(session, fetch(session, Site, site_id), into := fetch(session, Site, body.into_id))
        return site_view(session, into, blurred=False)


@router.delete("/sites/{site_id}", status_code=204)
def delete_site(station: StationDep, _: Admin, site_id: Id) -> None:
    """Only one that has no survey and no past total."""
    with station.write() as session:
        if service.is_in_use(session, site := fetch(session, Site, site_id)):
            raise ConflictError(f"the site {site.name!r} has surveys or past totals; merge it into another instead")
        session.delete(site)


@router.get("/sites/{site_id}/area")
def get_site_area(station: StationDep, caller: Viewer, site_id: Id) -> FeatureCollection:
    with station.read() as session:
        area = site_area(fetch(session, Site, site_id))
    return FeatureCollection.of(area.to_geojson() if area else collection([]), caller.blurred)


@router.put("/sites/{site_id}/area", openapi_extra=FILE_BODY)
def put_site_area(station: StationDep, _: Operator, site_id: Id, area: AreaFile) -> FeatureCollection:
    """A file as for a survey's area. The site's open and future surveys take it, unless they have their own."""
    _set_area(station, site_id, area)
    return FeatureCollection.of(area.to_geojson(), blurred=False)


@router.delete("/sites/{site_id}/area", status_code=204)
def delete_site_area(station: StationDep, _: Operator, site_id: Id) -> None:
    _set_area(station, site_id, None)


@router.post("/surveys/{survey_id}/area/share", status_code=204)
def share_area(station: StationDep, _: Operator, survey_id: Id) -> None:
    """Make this survey's area and strata its site's."""
    with station.read() as session:
        site, area = site_of(session, fetch(session, Survey, survey_id).id), load_area(session, survey_id)
    if not (site and area):
        raise ConflictError("the survey needs a site and an area first")
    _set_area(station, site.id, area)


@router.get("/surveys/{survey_id}/record")
def get_field_record(station: StationDep, caller: Viewer, survey_id: Id) -> FieldRecordView:
    with station.read() as session:
        return _record_view(session, fetch(session, Survey, survey_id).id, caller.blurred)


@router.patch("/surveys/{survey_id}/record")
def change_field_record(station: StationDep, _: Operator, survey_id: Id, body: FieldRecordChange) -> FieldRecordView:
    """What is left out stays as it is. A finalised survey's record can still be changed."""
    with station.write() as session:
        record = service.field_record(session, survey_id)
        for name, value in body.model_dump(mode="json", exclude_unset=True, exclude={"site"}).items():
            setattr(record, name, value)
        if body.site:
            service.name_site(session, survey_id, body.site)
        view = _record_view(session, survey_id, blurred=False)
    station.changes.publish(survey_id, "survey")
    return view


def _record_view(session: Session, survey_id: str, blurred: bool) -> FieldRecordView:
    record, site = session.get(FieldRecord, survey_id), site_of(session, survey_id)
    noted = {name: getattr(record, name) for name in FieldRecordView.model_fields if name != "site"} if record else {}
    return FieldRecordView(site=site_view(session, site, blurred) if site else None, **noted)


def _set_area(station: Station, site_id: str, area: Area | None) -> None:
    with station.write() as session:
        following = service.set_site_area(session, fetch(session, Site, site_id), area)
    for survey_id in following:
        station.changes.publish(survey_id, "survey")
