from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_core.widening import MAX_WIDENING
from skycount_ground.base.accounts.roles import Caller, Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Flight, FrameRow, Survey
from skycount_ground.surveys.blur import survey_blur
from skycount_ground.surveys.service import edit_survey
from skycount_ground.surveys.sites.service import settle_site

router = APIRouter(tags=["flights"])


class Heartbeat(BaseModel):
    lat: float | None = None
    lon: float | None = None
    height_m: float | None = None
    frames_per_s: float | None = None
    backlog_bytes: int | None = None
    backlog_s: float | None = None
    disk_free_bytes: int | None = None
    temperature_c: float | None = None
    waits_for_verifier: bool = Field(False, description="It has sent all that it has, and awaits the station's word")


class FlightView(View):
    id: str
    survey_id: str
    device_id: str | None
    name: str
    screener: str
    opened_at: datetime
    closed_at: datetime | None
    heard_at: datetime | None
    heartbeat: Heartbeat | None
    widening: int = Field(description=f"0 is the screener's own floor, and {MAX_WIDENING} whole frames")
    link_bytes: int
    frames: int = 0
    is_mosaic: bool = Field(False, description="Its frames are pieces of orthomosaics")
    flown_at: datetime | None = Field(None, description="The time of its first frame")
    time_is_utc: bool = Field(True, description="If false, `flown_at` is by a camera's clock, whose zone is not known")


class FlightChange(Body):
    name: Name | None = None
    widening: int | None = Field(None, ge=0, le=MAX_WIDENING, description="Ask for more. It never falls")
    closed: bool = Field(False, description="Close a flight whose aircraft will send no more")


def _view(session: Session, flight: Flight, caller: Caller) -> FlightView:
    view = FlightView.model_validate(flight)
    of_frames = select(func.count(), func.min(FrameRow.time)).where(FrameRow.flight_id == flight.id)
    view.frames, view.flown_at = session.execute(of_frames).one()
    first = select(FrameRow.time_is_utc).where(FrameRow.flight_id == flight.id, FrameRow.time == view.flown_at)
    view.time_is_utc = bool(session.scalar(first.limit(1)))
    searched = FrameRow.flight_id == flight.id, FrameRow.gap.is_(None)
    view.is_mosaic = bool(session.scalar(select(FrameRow.ortho).where(*searched).limit(1)))
    if beat := view.heartbeat:
        beat.lat, beat.lon = survey_blur(session, flight.survey_id, caller.blurred)(beat.lat, beat.lon)
    return view


@router.get("/surveys/{survey_id}/flights")
def list_flights(station: StationDep, caller: Viewer, survey_id: Id, paging: PagingDep) -> Page[FlightView]:
    with station.read() as session:
        query = select(Flight).where(Flight.survey_id == fetch(session, Survey, survey_id).id)
        rows, cursor = paging.rows(session, query, Flight.opened_at, Flight.id)
        return Page(items=[_view(session, flight, caller) for flight in rows], next_cursor=cursor)


@router.get("/flights/{flight_id}")
def get_flight(station: StationDep, caller: Viewer, flight_id: Id) -> FlightView:
    with station.read() as session:
        return _view(session, fetch(session, Flight, flight_id), caller)


@router.patch("/flights/{flight_id}")
def change_flight(station: StationDep, caller: Operator, flight_id: Id, body: FlightChange) -> FlightView:
    with station.write() as session:
        flight = fetch(session, Flight, flight_id)
        edit_survey(session, flight.survey_id)
        flight.name = body.name or flight.name
        flight.widening = max(flight.widening, body.widening or 0)
        flight.closed_at = flight.closed_at or (now() if body.closed else None)
        if body.closed:
            settle_site(session, flight.survey_id)
        view = _view(session, flight, caller)
    station.changes.publish(flight.survey_id, "flight")
    return view
