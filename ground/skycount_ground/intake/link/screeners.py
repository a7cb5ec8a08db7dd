"""The learnt screener that a survey's model carries, which its aircraft are to use."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.learnt_screener import carried
from skycount_core.model_file import parse_model
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Model, Survey
from skycount_ground.surveys.splitting import family_of


def wanted_screener(session: Session, survey_id: str) -> tuple[str | None, str]:
    """Its id, if there is one, and the key of the model's file."""
    query = select(Model.info, Model.file).join(Survey, Survey.model_id == Model.id).where(Survey.id == survey_id)
    info, key = session.execute(query).first() or ({}, "")
    return info.get("screener_id"), key


def suiting_screeners(session: Session, survey_id: str) -> Callable[[str | None], bool]:
    """Which screeners' ids suit the survey: its model's own, if that has one.

    Otherwise any does but those learnt for other surveys of its family, which screen a card that they share with it.
    """
    if wanted := wanted_screener(session, survey_id)[0]:
        return lambda screener_id: screener_id == wanted
    models = select(Survey.model_id).where(Survey.id.in_(family_of(session, survey_id)))
    others = {info.get("screener_id") for info in session.scalars(select(Model.info).where(Model.id.in_(models)))}
    return lambda screener_id: screener_id is None or screener_id not in others


def screener_weights(station: Station, model_key: str) -> bytes:
    parts = carried(parse_model(station.pictures.get(model_key), Path(model_key)))
    return parts[1] if parts else b""
