"""The dependencies by which a route declares the least role that it needs."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from skycount_ground.base.accounts.service import find_token
from skycount_ground.base.accounts.tables import Role, TokenKind
from skycount_ground.base.errors import StationError
from skycount_ground.base.rest.fields import StationDep
from skycount_ground.base.station import Station

CONSOLE_HEADER = "X-Requested-With"


class NotSignedInError(StationError):
    status = 401
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class ForbiddenError(StationError):
    status = 403


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    account_id: str
    token_id: str
    token_kind: TokenKind

    @property
    def blurred(self) -> bool:
        """Whether positions must be blurred for this caller."""
        return self.role == Role.VIEWER


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and one laptop may run two stations."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"skycount_{port}" if port.isascii() and port.isdigit() else "skycount"


async def _secret(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> str | None:
    """The bearer token, or else the console's cookie, unless another site's page made the browser send it."""
    if bearer:
        return bearer.credentials
    from_here = request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
    # A page of another origin cannot add a header without a consent that the station never gives.
    may_act = request.method in ("GET", "HEAD") or CONSOLE_HEADER in request.headers
    return request.cookies.get(cookie_name(request)) if from_here and may_act else None


Secret = Annotated[str | None, Depends(_secret)]


def identify(station: Station, secret: str | None) -> Caller | None:
    if not secret:
        return None
    with station.read() as session:
        found = find_token(session, secret)
    if found is None or found[0].kind == TokenKind.LINK:
        return None
    token, account = found
    role = min(token.role, account.role, key=lambda role: role.rank)
    return Caller(account.name, role, account.id, token.id, token.kind)


@dataclass(frozen=True)
class Needs:
    role: Role

    def __call__(self, station: StationDep, secret: Secret) -> Caller:
        if not secret:
            raise NotSignedInError("send a token in the header Authorization: Bearer TOKEN")
        caller = identify(station, secret)
        if caller is None:
            raise NotSignedInError("the token is unknown, revoked or expired")
        if caller.role.rank < self.role.rank:
            raise ForbiddenError(f"this needs the role {self.role.value}")
        return caller


Viewer = Annotated[Caller, Depends(Needs(Role.VIEWER))]
Operator = Annotated[Caller, Depends(Needs(Role.OPERATOR))]
Admin = Annotated[Caller, Depends(Needs(Role.ADMIN))]
