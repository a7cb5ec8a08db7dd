"""Does what teaching asks for, one task at a time. A task that a stop interrupts is done again at the next start."""

import logging
from dataclasses import asdict
from typing import Any

from sqlalchemy import select, update

from skycount_core.errors import SkycountError
from skycount_ground.base.station import Station
from skycount_ground.detection.teaching.service import edit_teaching, keep_supplied
from skycount_ground.detection.teaching.tables import Teaching, TeachingTask, TeachingWindow

log = logging.getLogger(__name__)


def teach_next(station: Station) -> bool:
    """Whether there was work."""
    waiting = select(Teaching).where(Teaching.task.is_not(None))
    with station.read() as session:
        survey_ids = [teaching.survey_id for teaching in session.scalars(waiting.order_by(Teaching.task))]
    for survey_id in survey_ids:
        with station.database.sole(f"teaching {survey_id}") as is_ours:
            with station.read() as session:
                teaching = session.scalar(waiting.where(Teaching.survey_id == survey_id))
            if is_ours and teaching:
                _do(station, teaching)
                return True
    return False


def _do(station: Station, teaching: Teaching) -> None:
    try:
        outcome = (_choose if teaching.task == TeachingTask.CHOOSING else _learn)(station, teaching)
    except SkycountError as error:
        outcome = {"fault": str(error)}
    except Exception:
        log.exception("teaching failed")
        outcome = {"fault": "the station failed; its log has the cause"}
    _set(station, teaching, task=None, stage=None, share=None, **outcome)
    station.changes.publish(teaching.survey_id, "survey")


def _choose(station: Station, teaching: Teaching) -> dict[str, Any]:
    from skycount_ground.detection.teaching.choosing import next_round  # SciPy is slow to import

    made = next_round(station, teaching)
    with station.write() as session:
        current = edit_teaching(session, teaching.survey_id)
        for window in made.new:
            if session.get(TeachingWindow, window.id) is None:
                session.add(window)
                session.flush()  # one by one, so that they keep their order
        for window_id, marks in made.proposals.items():
            if not (window := session.get_one(TeachingWindow, window_id)).operator:
                window.marks, window.proposed = [mark for mark in marks if mark[2] < len(current.species)], True
        if current.run == teaching.run:
            current.task, current.accuracy = None, asdict(made.accuracy) if made.accuracy else current.accuracy
            if not made.is_last:
                keep_supplied(session, current)  # the person has gone on meanwhile
    return {}


def _learn(station: Station, teaching: Teaching) -> dict[str, Any]:
    from skycount_ground.detection.teaching.applying import learn_and_apply

    model_id, accuracy, refusal = learn_and_apply(
        station, teaching, lambda stage, share: _set(station, teaching, stage=stage, share=share)
    )
    return {"model_id": model_id, "accuracy": asdict(accuracy), "refusal": refusal}


def _set(station: Station, teaching: Teaching, **values: object) -> None:
    same_run = Teaching.survey_id == teaching.survey_id, Teaching.run == teaching.run
    with station.write() as session:
        session.execute(update(Teaching).where(*same_run).values(values))
