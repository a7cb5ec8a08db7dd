"""Making, changing and deleting surveys."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from skycount_core.model_file import Species
from skycount_ground.base.errors import ConflictError, NotFoundError, StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, insert_new, lock
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Device, Model, Survey, SurveyKind, WindowSearch

NAMES_LISTED = 10
NEW_BOUNDS = "new bounds"


def create_survey(
    session: Session,
    name: str,
    kind: SurveyKind = SurveyKind.TOTAL,
    species: Sequence[str] = (),
    survey_id: str | None = None,
) -> Survey:
    """If a survey has `survey_id` already, it is returned as it is."""
    survey_id = survey_id or random_id()
    insert_new(session, Survey, [{"id": survey_id, "name": name, "kind": kind, "species": species_names(species)}])
    return fetch(session, Survey, survey_id)


def find_survey(session: Session, id_or_name: str) -> Survey | None:
    """Of several with one name, the latest that is not finalised."""
    named = select(Survey).where(Survey.name == id_or_name)
    latest = named.order_by(Survey.finalised_at.is_not(None), Survey.created_at.desc()).limit(1)
    return session.get(Survey, id_or_name) or session.scalar(latest)


def named_or_latest(session: Session, id_or_name: str | None) -> Survey:
    latest = session.scalars(select(Survey).order_by(Survey.created_at.desc()).limit(NAMES_LISTED)).all()
    if not latest:
        raise NotFoundError("this station has no survey; count a flight first")
    if survey := find_survey(session, id_or_name) if id_or_name else latest[0]:
        return survey
    raise NotFoundError(
        f"no survey has the name or id {id_or_name!r}; the latest are {', '.join(s.name for s in latest)}"
    )


def add_species(session: Session, survey_id: str, names: Iterable[str]) -> None:
    """A survey that names no species counts all of its model's already."""
    asked = fetch(session, Survey, survey_id).species or []
    added = [name for name in names if name.casefold() not in map(str.casefold, asked)]
    if asked and added:
        set_species(session, survey_id, [*asked, *added])


def set_species(session: Session, survey_id: str, species: Sequence[str]) -> None:
    """The count follows when the survey is next associated."""
    survey = edit_survey(session, survey_id)
    if survey.species != species_names(species):
        with changing_species(session, survey):
            survey.species = species_names(species)
        want_association(session, survey_id)


@contextmanager
def changing_species(session: Session, survey: Survey) -> Iterator[None]:
    """Change a survey's species or model within this. If it gains a species, nobody has searched its windows for that
    one, so the searches are undone. Their marks stay."""

    def sought() -> set[str]:
        return {name.casefold() for name in survey.species or model_species(session, survey)}

    before = sought()
    yield
    if sought() - before:
        standing = WindowSearch.survey_id == survey.id, WindowSearch.undone_at.is_(None)
        session.execute(update(WindowSearch).where(*standing).values(undone_at=now()))


def species_names(typed: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in typed if name.strip()))


def class_names(typed: Sequence[str]) -> list[str]:
    names = species_names([name.lower() for name in typed])
    if len(names) == 1:
        raise StationError(f"name a class for the animals that are not {names[0]!r} too, as in: adult, pup")
    return names


def edit_survey(session: Session, survey_id: str) -> Survey:
    """Begin any change to a survey's animals or reviews with this: it waits for others, and refuses a frozen one."""
    lock(session, survey_id)
    return require_open(fetch(session, Survey, survey_id))


def require_open(survey: Survey) -> Survey:
    if survey.finalised_at:
        raise ConflictError(f"the survey {survey.name!r} is finalised and cannot be changed")
    return survey


def want_association(session: Session, survey_id: str) -> None:
    """Say that something which association reads has changed. Do it last: it holds the survey's row."""
    session.execute(update(Survey).where(Survey.id == survey_id).values(revision=Survey.revision + 1))


def note_new_bounds(session: Session, survey_id: str) -> None:
    """Say that the survey's area or kind has changed. Which animals lie inside is settled before the commit."""
    session.info.setdefault(NEW_BOUNDS, set()).add(survey_id)


def model_species(session: Session, survey: Survey) -> dict[str, Species]:
    """All that the survey's verifier knows, with their lengths and thresholds."""
    known = fetch(session, Model, survey.model_id).info["species"] if survey.model_id else []
    return {fields["name"]: Species(**fields) for fields in known}


def counted_species(session: Session, survey: Survey) -> dict[str, Species]:
    """Those of the verifier's species that the survey asks about."""
    return {name: species for name, species in model_species(session, survey).items() if asks_about(survey, name)}


def spellings(session: Session, survey: Survey) -> dict[str, str]:
    """Each species that the survey's animals can be, by its name without case."""
    return {name.casefold(): name for name in (*survey.species, *model_species(session, survey))}


def asks_about(survey: Survey, species: str) -> bool:
    return not survey.species or species.casefold() in map(str.casefold, survey.species)


def delete_survey(station: Station, survey_id: str) -> None:
    """With its flights, reviews and pictures. Aircraft enrolled for it are revoked, or they would be free of it."""
    with station.write() as session:
        lock(session, survey_id)
        fetch(session, Survey, survey_id)
        enrolled = update(Device).where(Device.survey_id == survey_id, Device.revoked_at.is_(None))
        session.execute(enrolled.values(revoked_at=now()))
        session.execute(delete(Survey).where(Survey.id == survey_id))
    station.pictures.delete_group(survey_id)
    station.changes.publish(survey_id, "survey")
