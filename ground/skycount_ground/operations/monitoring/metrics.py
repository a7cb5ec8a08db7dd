"""Prometheus metrics. Those of the work are read from the database, so every `serve` process gives the same."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError
from sqlalchemy import func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Flight, WindowRow, WindowState
from skycount_ground.operations.tasks.associating import unassociated_surveys
from skycount_ground.surveys.frames.windows import backlog, waiting_windows

log = logging.getLogger(__name__)

METHODS = {"DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"}
UNLOGGED_ROUTES = {"health", "readiness", "metrics"}

PROCESS_METRICS = CollectorRegistry()
ProcessCollector(registry=PROCESS_METRICS)
REQUEST_SECONDS = Histogram(
    "skycount_request_seconds",
    "From a request to the start of its answer",
    ["method", "route", "status"],
    buckets=(0.01, 0.05, 0.2, 1, 5),
    registry=PROCESS_METRICS,
)


class WorkMetrics(Collector):
    def __init__(self, station: Station) -> None:
        self.station = station

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, meaning, value in (*self._from_database(), *self._from_redis()):
            yield GaugeMetricFamily(f"skycount_{name}", meaning, value or 0)

    def _from_database(self) -> list[tuple[str, str, float | None]]:
        oldest = waiting_windows().with_only_columns(WindowRow.queued_at).where(~WindowRow.bulk)
        set_aside = select(func.count()).where(WindowRow.state == WindowState.SET_ASIDE)
        behind = select(func.count()).select_from(unassociated_surveys().subquery())
        flying = select(func.count()).where(Flight.closed_at.is_(None))
        with self.station.read() as session:
            queued_at = session.scalar(oldest.order_by(WindowRow.queued_at).limit(1))
            age_s = (now() - queued_at).total_seconds() if queued_at else 0
            return [
                ("backlog_windows", "Windows that wait for the verifier", backlog(session)),
                ("backlog_seconds", "The longest wait of a live flight's window", age_s),
                ("set_aside_windows", "Windows that the verifier failed on", session.scalar(set_aside)),
                ("unlinked_surveys", "Surveys whose animals are behind their sightings", session.scalar(behind)),
                ("open_flights", "Flights that are not closed", session.scalar(flying)),
                ("link_bytes", "Received from aircraft", session.scalar(select(func.sum(Flight.link_bytes)))),
            ]

    def _from_redis(self) -> list[tuple[str, str, float | None]]:
        if not self.station.settings.redis_url:
            return []
        from skycount_ground.operations.fleet.broker import Broker

        with closing(Broker(self.station.settings.redis_url)) as broker:
            try:
                workers, reachable = len(broker.worker_hosts()), True
            except RedisError:
                workers, reachable = 0, False
        return [("redis_up", "Whether Redis answers", reachable), ("workers", "Workers that are alive", workers)]


class ObserveRequests:
    """Times and logs each request by its route's name alone: a path or a query can hold a token or a position."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started_s, answered = time.monotonic(), False

        def observe(status: int) -> None:
            seconds, route = time.monotonic() - started_s, getattr(scope.get("route"), "name", "other")
            method = scope["method"] if scope["method"] in METHODS else "other"
            REQUEST_SECONDS.labels(method, route, status).observe(seconds)
            if route not in UNLOGGED_ROUTES:
                fields = {"method": method, "route": route, "status": status, "s": round(seconds, 4)}
                log.info("request", extra={"fields": fields})

        async def send_observed(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                observe(message["status"])
            await send(message)

        try:
            await self.app(scope, receive, send_observed)
        except Exception:
            if scope["type"] == "http" and not answered:
                observe(500)
            raise
