"""A small client of a station's REST API, and the check of a webhook's signature."""

import hmac
import json
import secrets
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from skycount_core.enrolment import is_loopback
from skycount_core.errors import SkycountError
from skycount_core.signatures import signature

TIMEOUT_S = 120
MAX_MESSAGE_AGE_S = 300

Json = dict[str, Any]


class ApiError(SkycountError):
    """`status` is None if the station was not reached."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


class Client:
    """Paths are relative to /api/v1, and keyword arguments that a method does not name are query parameters.

    They add to a query that is written in the path, and replace only its parameters of the same name.
    `certificate` is the file of a station's self-signed certificate, which is then the only one trusted.
    """

    def __init__(self, url: str, token: str, *, certificate: str | Path | None = None) -> None:
        base = httpx.URL(url.rstrip("/").removesuffix("/api/v1") + "/api/v1")
        if base.scheme != "https" and not (base.scheme == "http" and is_loopback(base.host)):
            raise ApiError(f"{url}: a station's URL begins with https://, or with http:// on this machine")
        trusted: ssl.SSLContext | bool = True
        if certificate:
            trusted = ssl.create_default_context(cafile=certificate)
            trusted.check_hostname = False  # the station's certificate names no address
        headers, by_proxy = {"Authorization": f"Bearer {token.strip()}"}, not is_loopback(base.host)
        self._http = httpx.Client(base_url=base, headers=headers, verify=trusted, timeout=TIMEOUT_S, trust_env=by_proxy)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Any route that takes and gives JSON."""
        return self._json(method, path, query, json=body)

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        """Every item of a list, across its pages."""
        if "limit" not in httpx.URL(path).params:
            query = {"limit": 1000, **query}
        while True:
            page = self.call("GET", path, **query)
            yield from page["items"]
            if not (cursor := page["next_cursor"]):
                return
            query["cursor"] = cursor

    def surveys(self) -> list[Json]:
        return list(self.items("/surveys"))

    def counts(self, survey_id: str, **filters: Any) -> Json:
        return self.call("GET", f"/surveys/{survey_id}/counts", **filters)

    def estimate(self, survey_id: str, **filters: Any) -> Json:
        return self.call("GET", f"/surveys/{survey_id}/estimate", **filters)

    def animals(self, survey_id: str, **filters: Any) -> Iterator[Json]:
        return self.items(f"/surveys/{survey_id}/animals", **filters)

    def review(self, survey_id: str, reviews: Sequence[Json], key: str | None = None) -> Json:
        """All are recorded or none is. Give a `key` if you may have to send them again."""
        headers = {"Idempotency-Key": key or secrets.token_hex(12)}
        return self._json("POST", f"/surveys/{survey_id}/reviews", {}, json={"reviews": list(reviews)}, headers=headers)

    def download(self, path: str, file: str | Path, **query: Any) -> None:
        """A picture, a report or an export."""
        with self._stream("GET", path, query) as response, Path(file).open("wb") as out:
            out.writelines(response.iter_bytes())

    def events(self, survey_id: str | None = None) -> Iterator[Json]:
        """Changes as they happen, until the station stops."""
        with self._stream("GET", "/events", {"survey_id": survey_id}) as response:
            yield from (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))

    def _json(self, method: str, path: str, query: Json, **options: Any) -> Any:
        with self._stream(method, path, query, **options) as response:
            return response.json() if response.read() else None

    @contextmanager
    def _stream(self, method: str, path: str, query: Json, **options: Any) -> Iterator[httpx.Response]:
        given = {name: value for name, value in query.items() if value is not None}
        url = httpx.URL(path).copy_merge_params(given)  # httpx's own `params` would replace the path's query
        try:
            with self._http.stream(method, url, **options) as response:
                if not response.is_success:
                    is_problem = response.headers.get("Content-Type") == "application/problem+json"
                    detail = json.loads(response.read())["detail"] if is_problem else response.reason_phrase
                    raise ApiError(detail, response.status_code)
                yield response
        except httpx.TransportError as error:
            raise ApiError(f"the station at {self._http.base_url.host} was not reached: {error}") from None


def read_webhook(secret: str, headers: Mapping[str, str], body: bytes) -> Json:
    """The message that a station posted. One that is not signed with `secret`, or is old, is refused."""
    found = {name.lower(): value for name, value in headers.items()}
    try:
        timestamp_s, given = int(found["webhook-timestamp"]), found["webhook-signature"].encode()
        is_signed = hmac.compare_digest(given, signature(secret, found["webhook-id"], timestamp_s, body).encode())
    except (KeyError, ValueError):
        is_signed = False
    if not is_signed:
        raise SkycountError("the message is not signed with this webhook's secret")
    if abs(time.time() - timestamp_s) > MAX_MESSAGE_AGE_S:
        raise SkycountError("the message's time is over five minutes off: a replay, or a wrong clock")
    return json.loads(body)
