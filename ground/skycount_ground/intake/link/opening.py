"""Which flight, in which survey, an aircraft's stream belongs to."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core import wire
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Device, Flight, Survey
from skycount_ground.surveys.service import create_survey, edit_survey, find_survey
from skycount_proto.v1 import link_pb2 as pb


def open_flight(session: Session, device: Device, message: pb.Open, model_id: str) -> Flight:
    edge_id, name = wire.read_id(message.flight_id), wire.read_text(message.name)
    lock(session, "opening")
    survey_id = _survey_for(session, device, edge_id, name, wire.read_text(message.survey).strip())
    survey = edit_survey(session, survey_id)
    survey.model_id = survey.model_id or model_id
    flight_id = derived_id(survey_id, edge_id)
    flight = session.get(Flight, flight_id) or Flight(id=flight_id, survey_id=survey_id, edge_id=edge_id, name=name)
    flight.device_id, flight.closed_at, flight.heard_at = device.id, None, now()
    flight.screener = wire.read_text(message.screener) or flight.screener or ""
    session.add(flight)
    return flight


def enrolled_survey(session: Session, device: Device, asked: str) -> Survey | None:
    """The one survey that the device may send to and ask about, if it was enrolled for one."""
    if device.survey_id is None:
        return None
    survey = fetch(session, Survey, device.survey_id)
    if asked not in ("", survey.id, survey.name):
        raise ConflictError(
            f"{device.name} is enrolled for the survey {survey.name!r}, not for {asked!r}; "
            "choose Fly here on that survey's Set-up page, or enrol it again"
        )
    return survey


def _survey_for(session: Session, device: Device, edge_id: str, flight_name: str, asked: str) -> str:
    known = list(session.scalars(select(Flight).where(Flight.edge_id == edge_id).order_by(Flight.opened_at.desc())))
    wanted = device.survey_id or asked
    survey = find_survey(session, wanted) if wanted else None
    if survey and asked not in ("", survey.id, survey.name):
        survey = None
    if survey and any(flight.survey_id == survey.id for flight in known):
        return survey.id
    # A flight in the air stays whole if its survey is renamed, or its aircraft is given another.
    for flight in known:
        if not wanted or (flight.closed_at is None and flight.device_id == device.id and not (asked and survey)):
            return flight.survey_id
    survey = enrolled_survey(session, device, asked) or survey
    return (survey or create_survey(session, asked or flight_name or f"{device.name}, {now():%Y-%m-%d}")).id
