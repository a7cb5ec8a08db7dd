from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from sqlalchemy import select

from skycount_core.enrolment import is_loopback
from skycount_ground.base.accounts.roles import Admin, Operator
from skycount_ground.base.addresses import ALL_INTERFACES
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Device, Survey
from skycount_ground.intake.enrolment import devices
from skycount_ground.surveys.service import require_open

router = APIRouter(tags=["aircraft"])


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


@router.get("/devices")
def list_devices(station: StationDep, _: Operator, paging: PagingDep) -> Page[DeviceView]:
    """The enrolled aircraft, revoked ones included."""
    with station.read() as session:
        rows, cursor = paging.rows(session, select(Device).where(~Device.internal), Device.created_at, Device.id)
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
