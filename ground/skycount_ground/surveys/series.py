"""The series of a survey's drawn sample. Whatever makes the machine search again ends it."""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import DrawRound

NOBODY = ""  # the operator of a round that only begins a series, until the next draw takes its place


def latest_round(session: Session, survey_id: str) -> tuple[int, int]:
    """The series in force, and the number of the last round that somebody drew."""
    drawn = func.max(DrawRound.number).filter(DrawRound.operator != NOBODY)
    query = select(func.max(DrawRound.series), drawn).where(DrawRound.survey_id == survey_id)
    series, number = session.execute(query).one()
    return series or 0, number or 0


def has_drawn_sample(session: Session, survey_id: str) -> bool:
    in_force = DrawRound.survey_id == survey_id, DrawRound.series == latest_round(session, survey_id)[0]
    return bool(session.scalar(select(exists().where(*in_force, DrawRound.frozen.is_not(None)))))


def end_series(session: Session, survey_id: str) -> None:
    """For when the machine is to search the survey again: a sample of its old errors says nothing of its new ones.

    The reviews so far become certain, and the next draw freezes everything afresh.
    """
    if has_drawn_sample(session, survey_id):
        series, rounds = latest_round(session, survey_id)
        session.add(DrawRound(survey_id=survey_id, number=rounds + 1, series=series + 1, operator=NOBODY))
