from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_core.enrolment import is_loopback
from skycount_core.widening import MAX_WIDENING
from skycount_ground.accounts.blur import blur_deg
from skycount_ground.accounts.roles import Admin, Caller, Operator, Viewer
from skycount_ground.addresses import ALL_INTERFACES
from skycount_ground.api.fields import Body, Id, Name, StationDep, View
from skycount_ground.api.paging import Page, PagingDep
from skycount_ground.ingest import devices
from skycount_ground.store.base import now
from skycount_ground.store.database import fetch
from skycount_ground.store.tables import Device, Flight, FrameRow, Survey
from skycount_ground.surveys.service import edit_survey, require_open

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
    flown_at: datetime | None = Field(None, description="The time of its first frame")


class FlightChange(Body):
    name: Name | None = None
    widening: int | None = Field(None, ge=0, le=MAX_WIDENING, description="Ask for more. It never falls")
    closed: bool = Field(False, description="Close a flight whose aircraft will send no more")


class DeviceView(View):
    id: str
    name: str
    survey_id: str | None
    created_at: datetime
    revoked_at: datetime | None


class NewDevice(Body):
    name: Name
    survey_id: Id | None = Field(None, description="The only survey that it may send to. Without one, any")
    address: Name | None = Field(None, description="HOST or HOST:PORT at which the aircraft reaches the station")


class DeviceChange(Body):
    survey_id: Id | None


class Enrolled(BaseModel):
    device: DeviceView
    enrolment: str = Field(description="For `skycount fly --ground`. It holds the token, and is shown only once")


def _view(session: Session, flight: Flight, caller: Caller) -> FlightView:
    view = FlightView.model_validate(flight)
    of_frames = select(func.count(), func.min(FrameRow.time)).where(FrameRow.flight_id == flight.id)
    view.frames, view.flown_at = session.execute(of_frames).one()
    if beat := view.heartbeat:
        beat.lat, beat.lon = blur_deg(beat.lat, caller.blurred), blur_deg(beat.lon, caller.blurred)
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
        view = _view(session, flight, caller)
    station.changes.publish(flight.survey_id, "flight")
    return view


@router.get("/devices")
def list_devices(station: StationDep, _: Operator, paging: PagingDep) -> Page[DeviceView]:
    """The enrolled aircraft, revoked ones included."""
    with station.read() as session:
        rows, cursor = paging.rows(session, select(Device), Device.created_at, Device.id)
    return Page(items=list(map(DeviceView.model_validate, rows)), next_cursor=cursor)


@router.post("/devices", status_code=201)
def enrol_device(station: StationDep, _: Operator, request: Request, body: NewDevice) -> Enrolled:
    """Enrol an aircraft."""
    settings, address, reached_at = station.settings, body.address, request.url.hostname
    is_ambiguous = settings.link_interface in ALL_INTERFACES and not settings.link_address
    if not address and is_ambiguous and reached_at and not is_loopback(reached_at):
        address = f"[{reached_at}]" if ":" in reached_at else reached_at
    device, enrolment = devices.enrol(station, body.name, body.survey_id, address)
    return Enrolled(device=DeviceView.model_validate(device), enrolment=enrolment.to_url())


@router.patch("/devices/{device_id}")
def assign_device(station: StationDep, _: Operator, device_id: Id, body: DeviceChange) -> DeviceView:
    """Send the aircraft's next flights to another survey."""
    with station.write() as session:
        device = fetch(session, Device, device_id)
        device.survey_id = body.survey_id and require_open(fetch(session, Survey, body.survey_id)).id
    return DeviceView.model_validate(device)


@router.delete("/devices/{device_id}", status_code=204)
def revoke_device(station: StationDep, _: Admin, device_id: Id) -> None:
    """Its token stops working at once, on an open stream too. Its flights stay."""
    with station.write() as session:
        devices.revoke(session, device_id)
