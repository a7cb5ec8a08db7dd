"""Enrolling aircraft, and revoking them."""

import ssl

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.enrolment import Enrolment, fingerprint_of
from skycount_ground.base.addresses import link_address, split_address
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.settings import USUAL_LINK_PORT
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Device, Survey
from skycount_ground.base.store.tokens import new_token, token_hash
from skycount_ground.surveys.service import require_open


def add_device(session: Session, name: str, survey_id: str | None = None) -> tuple[Device, str]:
    """The device and its token, which cannot be had again."""
    if survey_id:
        require_open(fetch(session, Survey, survey_id))
    token = new_token()
    device = Device(id=random_id(), name=name, token_hash=token_hash(token), survey_id=survey_id)
    session.add(device)
    return device, token


def enrol(
    station: Station, name: str, survey_id: str | None = None, address: str | None = None
) -> tuple[Device, Enrolment]:
    """`address` is the HOST or HOST:PORT at which the aircraft reaches the station, if not where that listens."""
    from skycount_ground.intake.enrolment.identity import station_identity

    with station.write() as session:
        identity = station_identity(session)
        usual = station.settings.link_address or identity.address or link_address(station.settings)
        host, port = split_address(usual, station.settings.link_port or USUAL_LINK_PORT)
        if address:
            host, port = split_address(address, port)
        device, token = add_device(session, name, survey_id)
    return device, Enrolment(host, port, token, fingerprint_of(ssl.PEM_cert_to_DER_cert(identity.certificate_pem)))


def revoke(session: Session, device_id: str) -> Device:
    device = fetch(session, Device, device_id)
    device.revoked_at = device.revoked_at or now()
    return device


def revoke_named(session: Session, id_or_name: str) -> list[Device]:
    named = [device for device in all_devices(session) if id_or_name in (device.id, device.name)]
    if not named:
        raise NotFoundError(f"no aircraft has the name or id {id_or_name!r}")
    return [revoke(session, device.id) for device in named]


def all_devices(session: Session) -> list[Device]:
    return list(session.scalars(select(Device).where(~Device.internal).order_by(Device.created_at)))


def find_device(session: Session, token: str) -> Device | None:
    return session.scalar(select(Device).where(Device.token_hash == token_hash(token), Device.revoked_at.is_(None)))
