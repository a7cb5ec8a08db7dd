"""Signing in to the console, and out."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import delete

from skycount_ground.base.accounts import passwords, service
from skycount_ground.base.accounts.roles import (
    Caller,
    ForbiddenError,
    NotSignedInError,
    Secret,
    Viewer,
    cookie_name,
    identify,
)
from skycount_ground.base.accounts.tables import Account, Role, Token, TokenKind
from skycount_ground.base.rest.fields import Body, Name, StationDep
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, lock

router = APIRouter()

Typed = Annotated[str, Field(min_length=1, max_length=passwords.MAX_LENGTH)]
SESSIONS = TokenKind.SESSION, TokenKind.LINK_SESSION


class Me(BaseModel):
    id: str
    name: str
    role: Role
    has_password: bool
    may_reset_password: bool = Field(description="Signed in by a link, so the old password is not asked for")
    tile_url: str | None = Field(description="The station's base map")


class SignedIn(BaseModel):
    account: Me | None


class Credentials(Body):
    name: Name
    password: Typed


class LinkSecret(Body):
    secret: Typed = Field(description="The last part of a sign-in link")


class NewPassword(Body):
    old: Typed | None = None
    new: str = Field(min_length=passwords.MIN_LENGTH, max_length=passwords.MAX_LENGTH)


@router.get("/session")
def get_session(station: StationDep, secret: Secret) -> SignedIn:
    """Whose token or cookie this is. Without one, `account` is null."""
    return _signed_in(station, identify(station, secret))


@router.post("/session")
def sign_in(station: StationDep, request: Request, response: Response, body: Credentials) -> SignedIn:
    """Sets the console's cookie. It needs no token, and wrong passwords are rate-limited."""
    account = passwords.check_password(station, body.name, body.password, _address(request))
    if account is None:
        raise NotSignedInError("the name or the password is wrong")
    with station.write() as session:
        _, secret = service.add_token(session, account, TokenKind.SESSION)
    return _start(station, request, response, secret)


@router.post("/session/link")
def sign_in_by_link(station: StationDep, request: Request, response: Response, body: LinkSecret) -> SignedIn:
    """Uses the link up, and sets the console's cookie. It needs no token."""
    with station.write() as session:
        lock(session, "links")
        found = service.find_token(session, body.secret)
        if found is None or found[0].kind != TokenKind.LINK:
            raise NotSignedInError("this link has been used or has expired")
        session.delete(found[0])
        _, secret = service.add_token(session, found[1], TokenKind.LINK_SESSION)
    return _start(station, request, response, secret)


@router.delete("/session", status_code=204)
def sign_out(station: StationDep, caller: Viewer, request: Request, response: Response) -> None:
    with station.write() as session:
        session.execute(delete(Token).where(Token.id == caller.token_id, Token.kind.in_(SESSIONS)))
    response.delete_cookie(**_cookie(request))


@router.put("/session/password", status_code=204)
def set_password(station: StationDep, caller: Viewer, request: Request, body: NewPassword) -> None:
    """Signs the account out everywhere else. Its API tokens stay."""
    if caller.token_kind != TokenKind.LINK_SESSION and not (
        body.old and passwords.check_password(station, caller.name, body.old, _address(request))
    ):
        raise ForbiddenError("the present password is wrong; a sign-in link lets you do without it")
    password_hash = passwords.hash_password(body.new)
    with station.write() as session:
        account = fetch(session, Account, caller.account_id)
        account.password_hash = password_hash
        service.revoke(session, account, TokenKind.LINK, *SESSIONS, but_id=caller.token_id)
        if caller.token_kind == TokenKind.LINK_SESSION:
            fetch(session, Token, caller.token_id).kind = TokenKind.SESSION


def _start(station: Station, request: Request, response: Response, secret: str) -> SignedIn:
    lifetime_s = int(service.LIFETIMES[TokenKind.SESSION].total_seconds())
    response.set_cookie(value=secret, max_age=lifetime_s, **_cookie(request))
    return _signed_in(station, identify(station, secret))


def _signed_in(station: Station, caller: Caller | None) -> SignedIn:
    if caller is None:
        return SignedIn(account=None)
    with station.read() as session:
        has_password = fetch(session, Account, caller.account_id).password_hash is not None
    me = Me(
        id=caller.account_id,
        name=caller.name,
        role=caller.role,
        has_password=has_password,
        may_reset_password=caller.token_kind == TokenKind.LINK_SESSION,
        tile_url=station.settings.tile_url,
    )
    return SignedIn(account=me)


def _cookie(request: Request) -> dict[str, Any]:
    secure = request.scope["scheme"] == "https"
    return {"key": cookie_name(request), "path": "/api/", "httponly": True, "samesite": "strict", "secure": secure}


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
