"""Keeps a few calls in Redis for as long as the database holds work.

A call carries no work of its own: whoever takes it claims the most urgent in the database. So a call may be lost,
repeated or late without harm, and live flights go first however many calls wait.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from kombu.exceptions import OperationalError
from redis import RedisError

from skycount_ground.base.repeating import repeating
from skycount_ground.base.station import Station
from skycount_ground.operations.fleet.broker import ASSOCIATE, VERIFY, WORKER_SILENCE_S, Broker
from skycount_ground.operations.fleet.relay import relaying
from skycount_ground.operations.tasks.associating import unassociated_surveys
from skycount_ground.surveys.frames.windows import waiting_windows

log = logging.getLogger(__name__)

QUEUES = ((VERIFY, 3, waiting_windows), (ASSOCIATE, 1, unassociated_surveys))  # each task, its calls, and its work


class Dispatcher:
    def __init__(self, station: Station, broker: Broker) -> None:
        self.station, self.broker = station, broker
        self._quiet_until_s = time.monotonic() + WORKER_SILENCE_S / 3

    def call_workers(self) -> bool:
        """Always False: there is nothing more to do until something changes."""
        try:
            for task, calls, work in QUEUES:
                missing = calls - self.broker.queued(task)
                if missing > 0:
                    with self.station.read() as session:
                        waiting = session.scalar(work().limit(1))
                    for _ in range(missing if waiting else 0):
                        self.broker.send(task)
                elif time.monotonic() > self._quiet_until_s and not self.broker.worker_hosts():
                    self._warn("work is waiting and no worker is running; start one with `skycount worker`")
        except (RedisError, OperationalError):
            self._warn("Redis cannot be reached; ingest goes on, and verification waits")
        return False

    def _warn(self, message: str) -> None:
        if time.monotonic() > self._quiet_until_s:
            self._quiet_until_s = time.monotonic() + WORKER_SILENCE_S
            log.warning(message)


@contextmanager
def dispatching(station: Station, redis_url: str) -> Iterator[None]:
    """What `serve` does in place of verifying, when it is given a Redis."""
    with (
        closing(Broker(redis_url)) as broker,
        relaying(station.changes, broker.redis),
        repeating(station, Dispatcher(station, broker).call_workers, "frames", "sightings", "reviews"),
    ):
        yield
