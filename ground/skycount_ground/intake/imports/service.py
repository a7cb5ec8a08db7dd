"""What every kind of import shares: it is shown first, changes nothing when repeated, and can be undone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from skycount_ground.base.errors import StationError
from skycount_ground.base.rest.fields import View
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Survey
from skycount_ground.intake.imports.tables import Import
from skycount_ground.surveys.service import edit_survey

MAX_FILE_BYTES = 100 << 20


@dataclass(frozen=True)
class Offer:
    """A file, and what its user said of it."""

    name: str
    data: bytes
    survey_id: str | None = None
    species: str | None = None  # for what does not say its own
    method: str | None = None  # likewise
    options: Mapping[str, str] = field(default_factory=dict)  # any others that its kind takes


def options_of(**given: object) -> dict[str, str]:
    return {name: str(value) for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class Plan:
    """What an import would do to the station as it is now."""

    summary: list[str]
    apply: Callable[[Session, Import], None] | None  # None if the station holds it all already
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Kind:
    read: Callable[[Offer], Any]  # outside any transaction; it raises a SkycountError for a fault in the file
    plan: Callable[[Session, Offer, Any], Plan]  # from what `read` gave. It must not write
    undo: Callable[[Session, Import], None]  # after the import's own row is deleted, with all that it owns
    of_survey: bool = False
    prepare: Callable[[Station, Offer, Any], Any] | None = None  # slow work on what `read` gave, except in a preview


Kinds = Mapping[str, Kind]


class ImportView(View):
    id: str
    kind: str
    name: str
    survey_id: str | None
    summary: list[str]
    operator: str
    created_at: datetime


class ImportOutcome(BaseModel):
    summary: list[str] = Field(description="What it does, or would do")
    warnings: list[str]
    changes: bool = Field(description="False if the station holds it all already")
    import_id: str | None = Field(description="To undo it by. Null for a preview, and when nothing changed")


def run_import(station: Station, kinds: Kinds, kind_name: str, offer: Offer, operator: str | None) -> ImportOutcome:
    """With no `operator` it is a preview, and nothing is written. Otherwise all of it is, or none."""
    if (kind := kinds.get(kind_name)) is None:
        raise StationError(f"no kind of import is called {kind_name!r}; there are {', '.join(kinds)}")
    if kind.of_survey != bool(offer.survey_id):
        raise StationError(f"{kind_name} go into {'one survey; name it' if kind.of_survey else 'no one survey'}")
    content, row = kind.read(offer), None
    if operator and kind.prepare:
        content = kind.prepare(station, offer, content)
    with station.write() if operator else station.read() as session:
        if operator:
            _take_turn(session, offer.survey_id)
        plan = kind.plan(session, offer, content)
        if operator and plan.apply:
            about = {"kind": kind_name, "name": offer.name, "survey_id": offer.survey_id, "summary": plan.summary}
            session.add(row := Import(id=random_id(), operator=operator, **about))
            session.flush()
            plan.apply(session, row)
    if row:
        _announce(station, row)
    return ImportOutcome(
        summary=plan.summary, warnings=plan.warnings, changes=bool(plan.apply), import_id=row.id if row else None
    )


def undo_import(station: Station, kinds: Kinds, import_id: str) -> ImportView:
    with station.write() as session:
        row = fetch(session, Import, import_id)
        _take_turn(session, row.survey_id)
        session.delete(row)
        session.flush()
        kinds[row.kind].undo(session, row)
    _announce(station, row)
    return ImportView.model_validate(row)


def imports_in_force(session: Session) -> Sequence[Import]:
    """The newest first."""
    standing = or_(Import.survey_id.is_(None), Import.survey_id.in_(select(Survey.id)))
    return session.scalars(select(Import).where(standing).order_by(Import.created_at.desc(), Import.id)).all()


def _take_turn(session: Session, survey_id: str | None) -> None:
    lock(session, "imports")
    if survey_id:
        edit_survey(session, survey_id)


def _announce(station: Station, row: Import) -> None:
    if row.survey_id:
        station.changes.publish(row.survey_id, "sightings")
        station.changes.publish(row.survey_id, "survey")
