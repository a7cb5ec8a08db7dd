"""Limits on what a request may hold, applied before any route reads it."""

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skycount_ground.base.rest.problems import problem

MAX_BODY_BYTES = 8 << 20
# `openapi_extra` for a route whose body is a file.
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
_LIMIT = "skycount.max_body_bytes"


def allow_body(request: Request, max_bytes: int) -> None:
    """Set this request's own limit. It serves routes that read `request.stream()` or `.body()` themselves."""
    request.scope[_LIMIT][0] = max_bytes


class RequestLimits:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return await problem(422, "the URL holds a NUL character")(scope, receive, send)
        limit = scope[_LIMIT] = [MAX_BODY_BYTES]
        declared = dict(scope["headers"]).get(b"content-length", b"")
        received_bytes = 0

        async def limited() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if max(received_bytes, int(declared) if declared.isdigit() else 0) > limit[0]:
                raise HTTPException(413, f"the body may be at most {limit[0] / (1 << 20):g} MiB")
            return message

        return await self.app(scope, limited, send)
