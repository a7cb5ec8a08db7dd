"""The survey that a recording goes into, when it is counted on the station's own machine."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_core.errors import SkycountError
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Flight, FrameRow, Model, Survey
from skycount_ground.surveys.service import asks_about, create_survey, edit_survey, find_survey, model_species
from skycount_ground.surveys.splitting import family_of, unused_name


@dataclass(frozen=True)
class Recording:
    """The same files, counted in the same way, have the same survey wherever they lie.

    The path would not do: next week's card is mounted where this week's was, and its animals must not be added on.
    """

    name: str
    digest: str  # of its files
    options: tuple[object, ...]  # those that change its count

    def survey_id(self, model_id: str, species: Sequence[str]) -> str:
        return derived_id("", self.digest, model_id, sorted(set(map(str.casefold, species))), *self.options)


def open_survey(session: Session, wanted: Recording | str, species: Sequence[str], model_id: str) -> Survey:
    """A recording's own survey, or the one with this id or name. A survey that exists keeps its verifier.

    If a recording's own is finalised, another of its days or sites that is not stands in for it.
    """
    lock(session, "opening")
    if isinstance(wanted, Recording):
        name, own_id = unused_name(session, wanted.name), wanted.survey_id(model_id, species)
        survey = create_survey(session, name, species=species, survey_id=own_id)
        kin = (fetch(session, Survey, one) for one in family_of(session, own_id))
        survey = next((one for one in kin if not one.finalised_at), survey)
    else:
        survey = find_survey(session, wanted) or create_survey(session, wanted, species=species)
    edit_survey(session, survey.id)
    survey.model_id = survey.model_id or model_id
    known = list(model_species(session, survey))
    for name in species:
        if name.casefold() not in map(str.casefold, known):
            verifier = fetch(session, Model, survey.model_id).name
            unknown = f"{name!r} is not a species of the model {verifier!r}, which knows {', '.join(known)}"
            raise SkycountError(f"{unknown}; {_way_to(session, name)}")
    asked = sorted(name.casefold() for name in known if asks_about(survey, name))
    if species and asked != sorted(set(map(str.casefold, species))):
        raise SkycountError(f"the survey {survey.name!r} counts {', '.join(asked)}; leave out --species, or --survey")
    return survey


def _way_to(session: Session, species: str) -> str:
    for model in session.scalars(select(Model).order_by(Model.created_at.desc())):
        if any(kind["name"].casefold() == species.casefold() for kind in model.info["species"]):
            return f"--model {shlex.quote(model.name)} knows it"
    return (
        "to teach it, count without --species and open the survey's Teach page with `skycount serve`, "
        "or give a table of marks to `skycount learn`"
    )


def surveys_flown(
    session: Session, survey_id: str, edge_id: str | None, skipped: Collection[str] = ()
) -> dict[str, int]:
    """The surveys that took a share of a flight which was sent to this one, with its bytes. Earliest first.

    Those whose frames were `skipped` are among them.
    """
    began = select(func.min(FrameRow.time)).where(FrameRow.survey_id == Flight.survey_id).scalar_subquery()
    query = select(Flight.survey_id, Flight.link_bytes).where(
        (Flight.edge_id == edge_id) | Flight.survey_id.in_(skipped)
    )
    rows = session.execute(query.order_by(began.nulls_last(), Flight.opened_at))
    return {one: 0 if one in skipped else link_bytes for one, link_bytes in rows} or {survey_id: 0}


def frame_names(session: Session, survey_id: str) -> list[str]:
    return list(session.scalars(select(FrameRow.name).where(FrameRow.survey_id == survey_id, FrameRow.gap.is_(None))))


class FinalisedFrames:
    """Those of `held_frames` that a finalised survey holds, which a count leaves as they are."""

    def __init__(self, session: Session, survey_id: str) -> None:
        frozen = Survey.id.in_(family_of(session, survey_id)), Survey.finalised_at.is_not(None)
        self._holders = dict(session.execute(select(FrameRow.content_id, Survey.id).join(Survey).where(*frozen)).all())
        self.met: set[str] = set()  # the surveys of those that were skipped

    def skip(self, content_id: str) -> bool:
        if holder := self._holders.get(content_id):
            self.met.add(holder)
        return bool(holder)


def held_frames(session: Session, survey_id: str) -> set[str]:
    """By the ids that the aircraft gave them."""
    return set(
        session.scalars(select(FrameRow.content_id).where(FrameRow.survey_id.in_(family_of(session, survey_id))))
    )
