"""Starts and stops a station's servers and tasks in this process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from sqlalchemy import delete

from skycount_core.enrolment import Enrolment
from skycount_ground.animals.counts.audits import judge_audits
from skycount_ground.base.addresses import link_address
from skycount_ground.base.repeating import POLL_S, repeating
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Device, Survey, WindowRow
from skycount_ground.detection.teaching.tasks import teach_next
from skycount_ground.detection.verification.batches import verify_batch
from skycount_ground.detection.verification.models import add_model
from skycount_ground.detection.verification.verifier import Verifier
from skycount_ground.intake.enrolment.devices import add_device
from skycount_ground.intake.link.server import link_server
from skycount_ground.intake.uploads.originals import note_count
from skycount_ground.operations.tasks.associating import associate_due, unassociated_surveys
from skycount_ground.operations.tasks.digesting import Digester
from skycount_ground.operations.tasks.leases import end_leases
from skycount_ground.surveys.areas.shapes import Area
from skycount_ground.surveys.frames.windows import waiting_windows

VERIFYING_THREADS = 2  # one decodes and commits while the other's batch is in the model


@dataclass(frozen=True)
class Serving:
    url: str
    link_address: str
    link_port: int
    model_id: str  # the verifier of new surveys


@contextmanager
def serving(station: Station) -> Iterator[Serving]:
    """The whole station: the link, REST and the console, and unless there are workers, verification and association."""
    from skycount_ground.operations.http_server import http_server
    from skycount_ground.publishing.webhooks.sending import Sender

    model_id = add_model(station, station.settings.model)
    with ExitStack() as stack:
        stack.enter_context(repeating(station, Sender(station).send_due, "animals"))
        stack.enter_context(repeating(station, lambda: teach_next(station), "survey"))
        stack.enter_context(repeating(station, Digester(station)))
        if station.settings.redis_url:
            from skycount_ground.operations.fleet.dispatch import dispatching

            stack.enter_context(dispatching(station, station.settings.redis_url))
        else:
            stack.enter_context(_verifying(station, model_id))
            stack.enter_context(repeating(station, lambda: associate_due(station), "frames", "sightings", "reviews"))
        url = stack.enter_context(http_server(station))
        port = stack.enter_context(link_server(station, model_id, judge_audits, _check_scales))
        yield Serving(url, link_address(station.settings, port), port, model_id)


@dataclass(frozen=True)
class Counting:
    station: Station
    enrolment: Enrolment
    model_id: str
    failures: list[Exception]

    def check(self) -> None:
        """Raise what stopped the verifier. The agent would otherwise wait for it for ever."""
        if self.failures:
            raise self.failures[0]

    def finish(self, survey_id: str) -> None:
        """Wait until the survey's windows are verified, and associate its sightings."""
        unverified = waiting_windows().where(WindowRow.survey_id == survey_id).limit(1)
        behind = unassociated_surveys().where(Survey.id == survey_id)
        with self.station.changes.alarm("sightings", "animals") as changed:
            while True:
                self.check()
                changed.clear()
                with self.station.read() as session:
                    verifying, associating = session.scalar(unverified), session.scalar(behind)
                if not verifying and not associating:
                    return
                if verifying or not associate_due(self.station, survey_id):
                    changed.wait(POLL_S)


@contextmanager
def counting(
    station: Station, *, verify: bool = True, area: Area | None = None, upload_id: str | None = None
) -> Iterator[Counting]:
    """Enough for an agent in this process: a private link, and a verifier. Association waits for `finish`.

    Pass `verify=False` where the station is being served, which verifies already. `area` is as for `survey_for`.
    """
    model_id = add_model(station, station.settings.model)
    failures: list[Exception] = []
    with station.write() as session:
        device, token = add_device(session, "this machine")
        device.internal = True
    try:
        with ExitStack() as stack:
            if verify:
                stack.enter_context(_verifying(station, model_id, failures))
            port = stack.enter_context(
                link_server(station, model_id, judge_audits, _check_scales, private=True, area=area)
            )
            yield Counting(station, Enrolment("127.0.0.1", port, token), model_id, failures)
    finally:
        with station.write() as session:
            if upload_id:
                note_count(session, upload_id, device.id)
            session.execute(delete(Device).where(Device.id == device.id))


def _check_scales(station: Station, survey_id: str, verified: bool) -> bool:
    from skycount_ground.animals.association.service import check_scales  # SciPy is slow to import

    return check_scales(station, survey_id, verified)


@contextmanager
def _verifying(station: Station, model_id: str, failures: list[Exception] | None = None) -> Iterator[None]:
    """With `failures`, the model loads while the agent starts, and faults are collected instead of logged."""
    verifier = Verifier(station)
    if failures is None:
        verifier.detector(model_id)

    def verify() -> bool:
        verifier.detector(model_id)
        return verify_batch(verifier)

    end_leases(station)
    on_failure = None if failures is None else failures.append
    with repeating(station, verify, "frames", threads=VERIFYING_THREADS, on_failure=on_failure):
        yield
