"""Link one survey whose sightings or frames have changed."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Select, or_, select, update

from skycount_core.errors import SkycountError
from skycount_ground.base.errors import ConflictError, NotFoundError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Survey
from skycount_ground.surveys.service import want_association

# A survey rests after it is associated, so that association a growing flight takes a fixed share of the machine.
MIN_REST_S, MAX_REST_S = 0.5, 120
REST_PER_WORK = 4
REST_AFTER_FAILURE_S = 10


def unassociated_surveys() -> Select[Any]:
    """The ids of the surveys whose animals are out of date."""
    return select(Survey.id).where(Survey.revision != Survey.linked_revision, Survey.finalised_at.is_(None))


def associate_due(station: Station, survey_id: str | None = None) -> bool:
    """Whether there was work. A named survey is associated without its rest. Processes may call this at once."""
    # A time further off than any rest or lease means that the clock has been set back.
    latest = _in(2 * max(MAX_REST_S, station.settings.lease_s))
    due = or_(Survey.link_after.is_(None), ~Survey.link_after.between(now(), latest))
    wanted = unassociated_surveys().where(due)
    if survey_id:
        wanted = unassociated_surveys().where(Survey.id == survey_id, or_(due, Survey.link_claim.is_(None)))
    wanted = wanted.add_columns(Survey.revision).order_by(Survey.link_after.nulls_first()).limit(1)
    with station.read() as session:
        if session.execute(wanted).first() is None:
            return False
    claim = station.owner.new_claim()
    with station.write() as session:
        survey = session.execute(wanted.with_for_update(skip_locked=True, key_share=True)).first()
        if survey is None:
            return False
        lease_end = _in(station.settings.lease_s)
        session.execute(update(Survey).where(Survey.id == survey.id).values(link_claim=claim, link_after=lease_end))
    _link(station, survey.id, survey.revision, claim)
    return True


def _link(station: Station, survey_id: str, revision: int, claim: str) -> None:
    from skycount_ground.animals.association.service import associate_survey

    started_s = time.monotonic()
    outcome: dict[str, Any] = {"link_after": None}
    try:
        # A survey that is deleted or finalised meanwhile needs no more association.
        with _renewing(station, survey_id, claim), suppress(NotFoundError, ConflictError):
            associate_survey(station, survey_id)
            rest_s = min(max(MIN_REST_S, REST_PER_WORK * (time.monotonic() - started_s)), MAX_REST_S)
            outcome = {"linked_revision": revision, "link_after": _in(rest_s), "link_error": None}
    except Exception as error:
        cause = str(error) if isinstance(error, SkycountError) else f"{type(error).__name__}; the log has the cause"
        outcome = {"link_after": _in(REST_AFTER_FAILURE_S), "link_error": cause}
        raise
    finally:
        if not _update_if_held(station, survey_id, claim, link_claim=None, **outcome):
            # Another process took over, and what was written here may have replaced its newer result.
            with station.write() as session:
                want_association(session, survey_id)
        station.changes.publish(survey_id, "animals")


@contextmanager
def _renewing(station: Station, survey_id: str, claim: str) -> Iterator[None]:
    """Association can outlast any lease, so the lease is renewed for as long as this process lives."""
    done, lease_s = threading.Event(), station.settings.lease_s

    def renew() -> None:
        while not done.wait(lease_s / 3):
            with suppress(sa.exc.OperationalError):
                _update_if_held(station, survey_id, claim, link_after=_in(lease_s))

    threading.Thread(target=renew, name="association-lease", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _update_if_held(station: Station, survey_id: str, claim: str, **values: Any) -> bool:
    with station.write() as session:
        held = update(Survey).where(Survey.id == survey_id, Survey.link_claim == claim)
        return session.connection().execute(held.values(**values)).rowcount == 1


def _in(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)
