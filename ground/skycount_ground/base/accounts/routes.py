from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from sqlalchemy import select

from skycount_ground.base.accounts import service, session_routes
from skycount_ground.base.accounts.roles import Admin, ForbiddenError, Viewer
from skycount_ground.base.accounts.tables import Account, Role, Token, TokenKind
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.database import fetch

router = APIRouter(tags=["accounts"])
router.include_router(session_routes.router)


class AccountView(View):
    id: str
    name: str
    role: Role
    disabled: bool
    created_at: datetime


class NewAccount(Body):
    name: Name
    role: Role


class AccountChange(Body):
    role: Role | None = None
    disabled: bool | None = Field(None, description="Disabling revokes all its tokens")


class Invited(BaseModel):
    account: AccountView
    link: str = Field(description="Signs in once, within a day, and lets its holder choose a password")


class TokenView(View):
    id: str
    account_id: str
    name: str
    role: Role
    created_at: datetime


class NewToken(Body):
    name: Name = Field(description="What it is for")
    role: Role | None = Field(None, description="The caller's own, or a lower one")


class IssuedToken(TokenView):
    token: str = Field(description="Shown only once")


@router.get("/accounts")
def list_accounts(station: StationDep, _: Admin, paging: PagingDep) -> Page[AccountView]:
    with station.read() as session:
        rows, cursor = paging.rows(session, select(Account), Account.folded_name)
    return Page(items=list(map(AccountView.model_validate, rows)), next_cursor=cursor)


@router.post("/accounts", status_code=201)
def create_account(station: StationDep, _: Admin, request: Request, body: NewAccount) -> Invited:
    with station.write() as session:
        account = service.create_account(session, body.name, body.role)
        link = service.sign_in_link(session, account, str(request.base_url))
    return Invited(account=AccountView.model_validate(account), link=link)


@router.patch("/accounts/{account_id}")
def change_account(station: StationDep, _: Admin, account_id: Id, body: AccountChange) -> AccountView:
    with station.write() as session:
        account = fetch(session, Account, account_id)
        service.change_account(session, account, body.role, body.disabled)
    return AccountView.model_validate(account)


@router.post("/accounts/{account_id}/link", status_code=201)
def create_sign_in_link(station: StationDep, _: Admin, request: Request, account_id: Id) -> Invited:
    """For someone who has lost their password."""
    with station.write() as session:
        account = fetch(session, Account, account_id)
        link = service.sign_in_link(session, account, str(request.base_url))
    return Invited(account=AccountView.model_validate(account), link=link)


@router.get("/tokens")
def list_tokens(station: StationDep, caller: Viewer, paging: PagingDep) -> Page[TokenView]:
    """The caller's API tokens. An admin gets everyone's."""
    query = select(Token).where(Token.kind == TokenKind.API)
    if caller.role != Role.ADMIN:
        query = query.where(Token.account_id == caller.account_id)
    with station.read() as session:
        rows, cursor = paging.rows(session, query, Token.created_at, Token.id)
    return Page(items=list(map(TokenView.model_validate, rows)), next_cursor=cursor)


@router.post("/tokens", status_code=201)
def create_token(station: StationDep, caller: Viewer, body: NewToken) -> IssuedToken:
    role = body.role or caller.role
    if role.rank > caller.role.rank:
        raise ForbiddenError("a token cannot have a higher role than its maker")
    with station.write() as session:
        account = fetch(session, Account, caller.account_id)
        token, secret = service.add_token(session, account, TokenKind.API, body.name, role)
    return IssuedToken(**dict(TokenView.model_validate(token)), token=secret)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(station: StationDep, caller: Viewer, token_id: Id) -> None:
    """One's own, up to the caller's role. An admin may revoke anyone's."""
    with station.write() as session:
        token = fetch(session, Token, token_id)
        if caller.role != Role.ADMIN:
            if token.account_id != caller.account_id:
                raise NotFoundError(f"no token has the id {token_id}")
            if caller.token_kind == TokenKind.API and token.role.rank > caller.role.rank:
                raise ForbiddenError("a token cannot revoke one of a higher role")
        session.delete(token)
