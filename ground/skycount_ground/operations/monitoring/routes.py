"""Readiness and metrics."""

import sqlalchemy as sa
from fastapi import APIRouter, FastAPI, HTTPException
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import StationDep
from skycount_ground.operations.monitoring.metrics import PROCESS_METRICS, ObserveRequests, WorkMetrics

root_router = APIRouter(tags=["station"])


def install(app: FastAPI) -> None:
    app.add_middleware(ObserveRequests)


@root_router.get("/readyz", responses={503: {"description": "The database cannot be reached"}})
def readiness(station: StationDep) -> dict[str, str]:
    """Whether the database answers. Redis does not count, since ingest goes on without it. It needs no token."""
    try:
        with station.read() as session:
            session.execute(sa.select(1))
    except sa.exc.SQLAlchemyError:
        raise HTTPException(503, "the database cannot be reached") from None
    return {"status": "ready"}


@root_router.get("/metrics", response_class=PlainTextResponse)
def metrics(station: StationDep, caller: Viewer) -> PlainTextResponse:
    """In Prometheus's text format."""
    text = generate_latest(WorkMetrics(station)) + generate_latest(PROCESS_METRICS)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)
