"""What a fleet keeps in Redis: calls to look for work, and which workers are alive. All of it may be lost."""

import os
import socket

import redis
from celery import Celery
from kombu import Queue
from redis.backoff import NoBackoff
from redis.retry import Retry

from skycount_core.errors import SkycountError

VERIFY, ASSOCIATE = "skycount.verify", "skycount.link"  # each names a task and its queue
WORKERS_KEY = "skycount.workers"
WORKER_REPORT_S = 5
WORKER_SILENCE_S = 30
TIMEOUT_S = 3


class Broker:
    def __init__(self, url: str | None) -> None:
        if not url or not url.startswith(("redis://", "rediss://")):
            raise SkycountError("SKYCOUNT_REDIS_URL should look like redis://:PASSWORD@HOST:6379/0")
        timeouts = {"socket_timeout": TIMEOUT_S, "socket_connect_timeout": TIMEOUT_S}
        try:
            self.redis = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 1), **timeouts)
        except ValueError:
            raise SkycountError(
                "SKYCOUNT_REDIS_URL has a bad port or option; escape any / or # in its password"
            ) from None
        self.celery = Celery("skycount", broker=url, set_as_current=False, fixups=[])
        self.celery.conf.update(
            task_queues=[Queue(VERIFY), Queue(ASSOCIATE)],
            task_acks_late=True,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            broker_transport_options={"max_retries": 0, "socket_keepalive": True, **timeouts},
            broker_use_ssl={"ssl_cert_reqs": "required"} if url.startswith("rediss://") else None,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )

    def check(self) -> None:
        try:
            self.redis.ping()
        except redis.RedisError as error:
            raise SkycountError(f"cannot use Redis: {error}") from None

    def check_local_worker(self) -> None:
        self.check()
        if socket.gethostname() not in self.worker_hosts():
            raise SkycountError(f"no worker on this machine has reported in the last {WORKER_SILENCE_S} s")

    def queued(self, task: str) -> int:
        return int(self.redis.llen(task))  # type: ignore[arg-type]

    def send(self, task: str) -> None:
        self.celery.send_task(task, queue=task)

    def report_alive(self) -> None:
        now_s = self._now_s()
        self.redis.zadd(WORKERS_KEY, {_worker_name(): now_s})
        self.redis.zremrangebyscore(WORKERS_KEY, 0, now_s - WORKER_SILENCE_S)

    def report_stopped(self) -> None:
        self.redis.zrem(WORKERS_KEY, _worker_name())

    def worker_hosts(self) -> list[str]:
        """The host name of each worker that has reported lately."""
        names = self.redis.zrangebyscore(WORKERS_KEY, self._now_s() - WORKER_SILENCE_S, "+inf")
        return [name.decode().rpartition(":")[0] for name in names]  # type: ignore[union-attr]

    def _now_s(self) -> int:
        """By Redis's clock, since the machines' own may differ."""
        return self.redis.time()[0]  # type: ignore[index]

    def close(self) -> None:
        self.celery.close()
        self.redis.close()


def _worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
