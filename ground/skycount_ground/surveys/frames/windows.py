"""A survey's windows, by how far they have come."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Exists, Select, func, select
from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import Survey, WindowRow, WindowState


def waiting_windows() -> Select[Any]:
    """The ids of the windows that are queued or being verified, to be narrowed further."""
    return select(WindowRow.id).where(WindowRow.state == WindowState.QUEUED, _survey_is_open())


def _survey_is_open() -> Exists:
    return select(Survey.id).where(Survey.id == WindowRow.survey_id, Survey.finalised_at.is_(None)).exists()


def backlog(session: Session) -> int:
    """How many windows wait for the verifier."""
    return session.scalar(waiting_windows().with_only_columns(func.count(WindowRow.id))) or 0


def count_windows(
    session: Session, survey_id: str, states: Sequence[WindowState] = tuple(WindowState)
) -> dict[WindowState, int]:
    query = select(WindowRow.state, func.count()).where(WindowRow.survey_id == survey_id, WindowRow.state.in_(states))
    return dict.fromkeys(states, 0) | dict(session.execute(query.group_by(WindowRow.state)).all())
