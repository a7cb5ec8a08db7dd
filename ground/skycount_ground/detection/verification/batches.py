"""Verify one batch of windows: claim it for a while, work with no transaction open, and commit if still the holder."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Select, or_, select, update
from sqlalchemy.orm import Session

from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import lock
from skycount_ground.base.store.tables import FrameRow, Survey, WindowRow, WindowState
from skycount_ground.detection.verification.verifier import Job, Verifier
from skycount_ground.surveys.frames.sightings import Box, renew_sightings
from skycount_ground.surveys.frames.windows import _survey_is_open, waiting_windows
from skycount_ground.surveys.service import want_association

BATCH_WINDOWS = 512
BATCH_FRAME_PIXELS = 12_000_000
SUSPECT_ATTEMPTS = 2
MAX_ATTEMPTS = 6
PASS_OVER_S = 10


def _claimable(passed_over: Sequence[str]) -> Select[Any]:
    """Live flights first, then the longest waiting."""
    unclaimed = or_(WindowRow.claimed_until.is_(None), WindowRow.claimed_until < now())
    queue = waiting_windows().where(unclaimed, WindowRow.survey_id.not_in(passed_over))
    return queue.order_by(WindowRow.bulk, WindowRow.queued_at)


def verify_batch(verifier: Verifier) -> bool:
    """Whether there was work. Any number of processes may call this at once.

    A survey that fails, as when its model will not load, is passed over for a while so that it holds up no other.
    """
    failed_at_s = verifier.failed_at_s.copy()
    passed_over = [survey_id for survey_id, at_s in failed_at_s.items() if time.monotonic() < at_s + PASS_OVER_S]
    with verifier.station.read() as session:
        survey_id = session.scalar(_claimable(passed_over).with_only_columns(WindowRow.survey_id).limit(1))
        survey = session.get(Survey, survey_id) if survey_id else None
    if survey is None:
        return False
    try:
        _verify(verifier, survey, passed_over)
    except Exception:
        verifier.failed_at_s[survey.id] = time.monotonic()
        raise
    return True


def _verify(verifier: Verifier, survey: Survey, passed_over: Sequence[str]) -> None:
    station, model_id = verifier.station, str(survey.model_id)
    verifier.detector(model_id)  # before the claim, so that no window is blamed for a model that will not load
    claim = station.owner.new_claim()
    jobs = _claim(station, survey, claim, passed_over)
    if not jobs:
        return
    try:
        _commit(station, survey.id, claim, jobs, verifier.verify(model_id, jobs))
    except BaseException:
        with station.write() as session:
            lock(session, survey.id)
            held = update(WindowRow).where(WindowRow.id.in_([job.window_id for job in jobs]), WindowRow.claim == claim)
            session.execute(held.values(claim=None, claimed_until=None, attempts=WindowRow.attempts - 1))
        raise


def _claim(station: Station, survey: Survey, claim: str, passed_over: Sequence[str] = ()) -> list[Job]:
    with station.write() as session:
        lock(session, survey.id)
        if session.scalar(select(Survey.model_id).where(Survey.id == survey.id)) != survey.model_id:
            return []
        windows = _batch(_next_windows(session, survey.id, passed_over))
        held = update(WindowRow).where(WindowRow.id.in_([window.id for window in windows]))
        lease_end = now() + timedelta(seconds=station.settings.lease_s)
        session.connection().execute(held.values(claim=claim, claimed_until=lease_end, attempts=WindowRow.attempts + 1))
        rows = session.scalars(select(FrameRow).where(FrameRow.id.in_({window.frame_id for window in windows})))
        frames = {row.id: (row.record, row.screened_cm_per_px) for row in rows}
    jobs = [
        Job(window.id, window.frame_id, *frames[window.frame_id], window.context_xyxy_px, str(window.picture))
        for window in windows
    ]
    if windows and windows[0].attempts >= MAX_ATTEMPTS:
        _commit(station, survey.id, claim, jobs, [f"the verifier died on it {MAX_ATTEMPTS} times"])
        return []
    return jobs


def _next_windows(session: Session, survey_id: str, passed_over: Sequence[str]) -> Sequence[WindowRow]:
    """Frame by frame, from those at the head of the queue, since each batch merges its frames' boxes afresh."""
    queue = _claimable(passed_over)
    # The survey is picked out afterwards, so that the query walks the queue's own index and stops early.
    head = session.execute(queue.with_only_columns(WindowRow.survey_id, WindowRow.frame_id).limit(BATCH_WINDOWS))
    frame_ids = {frame_id for its_survey_id, frame_id in head if its_survey_id == survey_id}
    by_frame = queue.where(WindowRow.frame_id.in_(frame_ids)).order_by(None).order_by(WindowRow.frame_id)
    return session.scalars(by_frame.with_only_columns(WindowRow).limit(BATCH_WINDOWS)).all()


def _batch(queue: Sequence[WindowRow]) -> list[WindowRow]:
    """A window whose verifier has died twice goes alone, so that it takes no others down with it."""
    batch: list[WindowRow] = []
    pixels = 0
    for window in queue:
        if window.attempts >= SUSPECT_ATTEMPTS:
            return batch or [window]
        batch.append(window)
        pixels += (window.context_x2 - window.context_x1) * (window.context_y2 - window.context_y1)
        if pixels >= BATCH_FRAME_PIXELS:
            break
    return batch


def _commit(
    station: Station, survey_id: str, claim: str, jobs: Sequence[Job], outcomes: Sequence[list[Box] | str]
) -> None:
    with station.write() as session:
        lock(session, survey_id)
        ours = select(WindowRow.id).where(WindowRow.id.in_([job.window_id for job in jobs]), WindowRow.claim == claim)
        held = set(session.scalars(ours.where(_survey_is_open())))
        results = [
            {"id": job.window_id, "claim": None, "claimed_until": None, **_result(outcome)}
            for job, outcome in zip(jobs, outcomes, strict=True)
            if job.window_id in held
        ]
        if not results:
            return
        session.execute(update(WindowRow), results)
        renew_sightings(session, survey_id, {job.frame_id for job in jobs})
        want_association(session, survey_id)
    station.changes.publish(survey_id, "sightings")


def _result(outcome: list[Box] | str) -> dict[str, Any]:
    if isinstance(outcome, str):
        return {"state": WindowState.SET_ASIDE, "boxes": None, "error": outcome}
    return {"state": WindowState.VERIFIED, "boxes": outcome, "error": None}
