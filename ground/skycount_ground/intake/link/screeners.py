"""The learnt screener that a survey's model carries, which its aircraft are to use."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.learnt_screener import carried
from skycount_core.model_file import parse_model
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Model, Survey


def wanted_screener(session: Session, survey_id: str) -> tuple[str | None, str]:
    """Its id, if there is one, and the key of the model's file."""
    query = select(Model.info, Model.file).join(Survey, Survey.model_id == Model.id).where(Survey.id == survey_id)
    info, key = session.execute(query).first() or ({}, "")
    return info.get("screener_id"), key


def screener_weights(station: Station, model_key: str) -> bytes:
    parts = carried(parse_model(station.pictures.get(model_key), Path(model_key)))
    return parts[1] if parts else b""
