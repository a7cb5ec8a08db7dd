"""The colony on a cluster: its count beside the embedded station's, and two one-core workers beside one."""

import os
import time
from collections.abc import Iterator

from sqlalchemy import update

from benchmarks.harness import Figure, flight, scratch, skycount
from skycount.workflows.one_machine import UNLIMITED_AUDIT_SHARE
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import WindowRow, WindowState
from skycount_ground.surveys.frames.windows import backlog
from tests.fleet import Fleet, kill
from tests.servers import Postgres, Redis

COPIES = 2  # of the flight, each in a survey of its own, so that the backlog lasts


def measure(seed: int) -> Iterator[Figure]:
    stills, cores = flight("colony", seed), sorted(os.sched_getaffinity(0))[:2]
    with scratch() as work, Postgres(durable=True) as postgres, Redis() as redis:
        embedded = skycount("count", stills, "--data-dir", work / "laptop", "--json").json()["counts"]
        with Fleet(work, postgres.new_database(), redis.url) as fleet:
            workers = [fleet.worker("taskset", "--cpu-list", core) for core in cores]
            fleet.serve()
            surveys = [fleet.survey(f"colony {copy}") for copy in range(COPIES)]
            for survey_id in surveys:
                fleet.fly(stills, survey_id, "--audit-share", UNLIMITED_AUDIT_SHARE)
            clustered = [fleet.settled_count(survey_id).counts for survey_id in surveys]
            differing = sum(counts != embedded for counts in clustered)
            yield Figure("surveys whose counts differ from the embedded one", differing, at_most=0, note=str(embedded))

            two = _windows_per_s(fleet, surveys)
            kill(workers.pop())
            one = _windows_per_s(fleet, surveys)
    note = f"{two:.0f} against {one:.0f} windows a second, with the servers on the same two cores"
    yield Figure("two one-core workers over one", two / one, "times", at_least=1.7, note=note)


def _windows_per_s(fleet: Fleet, surveys: list[str]) -> float:
    """Verify every window again, with workers that are warm. They also link meanwhile."""
    verified = update(WindowRow).where(WindowRow.state == WindowState.VERIFIED)
    with fleet.station.write() as session:
        again = verified.values(state=WindowState.QUEUED, bulk=True, queued_at=now(), attempts=0)
        windows = left = session.connection().execute(again).rowcount
    started_s = time.monotonic()
    while left:
        time.sleep(0.1)
        with fleet.station.read() as session:
            left = backlog(session)
    seconds = time.monotonic() - started_s
    for survey_id in surveys:
        fleet.settled_count(survey_id)
    return windows / seconds
