"""Accounts and their tokens. The caller commits."""

import unicodedata
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from skycount_ground.base.accounts.tables import Account, Role, Token, TokenKind
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import lock
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tokens import new_token, token_hash

FIRST_ADMIN = "admin"
LINK_PATH = "/#/welcome/"  # browsers send no fragment, so no proxy logs it
LIFETIMES = {
    TokenKind.LINK: timedelta(days=1),
    TokenKind.SESSION: timedelta(days=30),
    TokenKind.LINK_SESSION: timedelta(days=30),
}


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def find_account(session: Session, name: str) -> Account | None:
    return session.scalar(select(Account).where(Account.folded_name == folded(name)))


def create_account(session: Session, name: str, role: Role) -> Account:
    lock(session, "accounts")
    if find_account(session, name):
        raise ConflictError(f"there is an account named {name!r} already")
    account = Account(id=random_id(), name=name, folded_name=folded(name), role=role)
    session.add(account)
    session.flush()
    return account


def change_account(session: Session, account: Account, role: Role | None = None, disabled: bool | None = None) -> None:
    """Disabling an account revokes all its tokens."""
    lock(session, "accounts")
    was_admin = account.role == Role.ADMIN and not account.disabled
    account.role = role or account.role
    account.disabled = account.disabled if disabled is None else disabled
    if was_admin and not session.scalar(select(func.count()).where(Account.role == Role.ADMIN, ~Account.disabled)):
        raise ConflictError(f"{account.name} is the only admin; make another first")
    if account.disabled:
        revoke(session, account, *TokenKind)


def add_token(
    session: Session, account: Account, kind: TokenKind, name: str = "", role: Role = Role.ADMIN
) -> tuple[Token, str]:
    """The row, and the secret, which is not kept."""
    if account.disabled:
        raise ConflictError(f"the account {account.name!r} is disabled")
    session.execute(delete(Token).where(Token.expires_at < now()))
    secret, expires_at = new_token(), now() + LIFETIMES[kind] if kind in LIFETIMES else None
    token = Token(id=random_id(), account_id=account.id, kind=kind, name=name, role=role, expires_at=expires_at)
    token.token_hash = token_hash(secret)
    session.add(token)
    session.flush()
    return token, secret


def find_token(session: Session, secret: str) -> tuple[Token, Account] | None:
    """None unless it is in force."""
    in_force = ~Account.disabled, Token.expires_at.is_(None) | (Token.expires_at > now())
    query = select(Token, Account).join(Account).where(Token.token_hash == token_hash(secret), *in_force)
    row = session.execute(query).first()
    return (row[0], row[1]) if row else None


def revoke(session: Session, account: Account, *kinds: TokenKind, but_id: str = "") -> None:
    session.execute(delete(Token).where(Token.account_id == account.id, Token.kind.in_(kinds), Token.id != but_id))


def issue_token(session: Session, name: str, role: Role) -> str:
    """An API token of the account with this name, which is made if there is none."""
    account = find_account(session, name) or create_account(session, name, role)
    return add_token(session, account, TokenKind.API, "command line", role)[1]


def sign_in_link(session: Session, account: Account, url: str) -> str:
    """It works once, and ends the account's earlier links."""
    revoke(session, account, TokenKind.LINK)
    return url.rstrip("/") + LINK_PATH + add_token(session, account, TokenKind.LINK)[1]


def admin_without_password(session: Session) -> Account | None:
    """Whom a starting station must let in: its first admin, until some admin has a password."""
    lock(session, "accounts")
    admins = select(Account).where(Account.role == Role.ADMIN, ~Account.disabled).order_by(Account.created_at)
    if session.scalar(admins.where(Account.password_hash.is_not(None)).limit(1)):
        return None
    first = session.scalar(admins.limit(1))
    if first is None and not find_account(session, FIRST_ADMIN):
        return create_account(session, FIRST_ADMIN, Role.ADMIN)
    return first
