"""Every error is answered as problem+json (RFC 9457)."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

import sqlalchemy as sa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from skycount_core.errors import SkycountError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
MAX_FAULTS_NAMED = 5


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    printable = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(SkycountError)
    async def refused(_: Request, error: SkycountError) -> JSONResponse:
        return problem(getattr(error, "status", 422), str(error), getattr(error, "headers", None))

    @app.exception_handler(HTTPException)
    async def not_served(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = error.errors()[:MAX_FAULTS_NAMED]
        return problem(422, "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in faults))

    @app.exception_handler(sa.exc.DataError)
    async def unstorable(_: Request, error: Exception) -> JSONResponse:
        return problem(422, "a value is out of range, or holds a NUL character")

    @app.exception_handler(sa.exc.OperationalError)
    @app.exception_handler(sa.exc.TimeoutError)
    async def database_down(_: Request, error: Exception) -> JSONResponse:
        log.warning("the database did not answer: %s", getattr(error, "orig", error))
        return problem(503, "the database is not answering; try again", {"Retry-After": "2"})

    @app.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> JSONResponse:
        return problem(500, "the station failed; its log has the cause")
