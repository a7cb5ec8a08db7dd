"""The station's models by name."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.model_file import shipped_models
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Model
from skycount_ground.surveys.splitting import first_unused


def is_model_file(name: str) -> bool:
    """A shipped model or a file goes before a model of the station's with the same name."""
    return name in shipped_models() or Path(name).is_file()


def named_model(station: Station, name: str) -> Model:
    """In any letter case. Of several with one name, the latest."""
    with station.read() as session:
        held = {model.name.casefold(): model for model in session.scalars(select(Model).order_by(Model.created_at))}
    if name.casefold() not in held:
        names = dict.fromkeys([*shipped_models(), *(model.name for model in held.values())])
        raise NotFoundError(f"{name}: no such model file; the station's models are {', '.join(names)}")
    return held[name.casefold()]


def unused_model_name(session: Session, name: str, own_id: str = "") -> str:
    taken = {held.casefold() for held in session.scalars(select(Model.name).where(Model.id != own_id))}
    return first_unused(name, lambda tried: tried.casefold() in taken)
