"""A Celery worker. It works in a child process, so that it outlives a window that crashes the verifier."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

from celery import bootsteps, signals
from redis import RedisError

from skycount_ground.base.settings import Settings
from skycount_ground.detection.verification.batches import verify_batch
from skycount_ground.detection.verification.verifier import Verifier
from skycount_ground.operations.fleet.broker import ASSOCIATE, VERIFY, WORKER_REPORT_S, Broker
from skycount_ground.operations.fleet.dispatch import Dispatcher
from skycount_ground.operations.fleet.relay import relaying
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.tasks.associating import associate_due

log = logging.getLogger(__name__)

TURN_S = 2  # after this long a task gives way to the other kind, and to a request to stop
REST_AFTER_FAILURE_S = 1


class Child:
    """What a child process opens for itself: connections, threads and a loaded model do not survive a fork."""

    def __init__(self, settings: Settings) -> None:
        self.station = open_station(settings)
        self.verifier = Verifier(self.station)
        broker = Broker(settings.redis_url)
        self.dispatcher = Dispatcher(self.station, broker)
        self._for_life = ExitStack()
        self._for_life.enter_context(relaying(self.station.changes, broker.redis))

    def verify(self) -> bool:
        return verify_batch(self.verifier)

    def associate(self) -> bool:
        return associate_due(self.station)


class ReportAlive(bootsteps.StartStopStep):
    """Reports from Celery's own loop, so a worker that is stuck or cut off from Redis falls silent."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, consumer: Any, **options: Any) -> None:
        super().__init__(consumer, **options)
        self.broker = Broker(consumer.app.conf.broker_url)
        self.timer: Any = None

    def start(self, consumer: Any) -> None:
        self.report()
        self.timer = consumer.timer.call_repeatedly(WORKER_REPORT_S, self.report)
        log.info("ready")

    def report(self) -> None:
        with suppress(RedisError):
            self.broker.report_alive()

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()
        with suppress(RedisError):
            self.broker.report_stopped()

    shutdown = stop


def work(settings: Settings) -> None:
    """Run until SIGTERM or Ctrl-C, and then finish the work in hand."""
    broker = Broker(settings.redis_url)
    broker.check()
    open_station(settings).close()  # a wrong setting fails here, once, and not in every task
    child = cache(lambda: Child(settings))

    def take_turn(step: Callable[[Child], bool]) -> None:
        try:
            started_s, steps = time.monotonic(), 0
            while time.monotonic() - started_s < TURN_S and step(child()):
                steps += 1
            if steps:
                log.info(step.__name__, extra={"fields": {"steps": steps, "s": round(time.monotonic() - started_s, 3)}})
                child().dispatcher.call_workers()
        except Exception:
            # The work stays in the database. Celery would log the error's own words, which may quote positions.
            log.exception("%s failed, and will be tried again", step.__name__)
            time.sleep(REST_AFTER_FAILURE_S)

    @broker.celery.task(name=VERIFY, shared=False)
    def verify() -> None:
        take_turn(Child.verify)

    @broker.celery.task(name=ASSOCIATE, shared=False)
    def associate() -> None:
        take_turn(Child.associate)

    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery from replacing the station's logging
    broker.celery.steps["consumer"].add(ReportAlive)
    broker.celery.Worker(
        pool="prefork",
        concurrency=1,  # the verifier itself uses every core that it is given
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
