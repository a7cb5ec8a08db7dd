"""Accounts from the station's own machine, where the database stands in for a password."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.errors import SkycountError
from skycount_core.wire import clean_text
from skycount_ground.base.accounts import service
from skycount_ground.base.accounts.tables import Account, Role, TokenKind


def invite(session: Session, name: str, role: str | None, url: str) -> str:
    account = _find_or_create(session, name, role)
    service.change_account(session, account, Role(role) if role else None)
    return service.sign_in_link(session, account, url)


def new_token(session: Session, name: str, role: str | None) -> str:
    account = _find_or_create(session, name, role)
    wanted = Role(role) if role else account.role
    if wanted.rank > account.role.rank:
        raise SkycountError(f"{account.name} has the role {account.role.value}, and a token cannot have a higher one")
    return service.issue_token(session, account.name, wanted)


def revoke_tokens(session: Session, name: str) -> None:
    account = service.find_account(session, clean_text(name))
    if account is None:
        raise SkycountError(f"there is no account named {name!r}")
    service.revoke(session, account, TokenKind.API)


def all_accounts(session: Session) -> list[Account]:
    return list(session.scalars(select(Account).order_by(Account.folded_name)))


def _find_or_create(session: Session, name: str, role: str | None) -> Account:
    if not (name := clean_text(name).strip()):
        raise SkycountError("an account needs a name")
    usual = Role.ADMIN if service.folded(name) == service.FIRST_ADMIN else Role.OPERATOR
    return service.find_account(session, name) or service.create_account(session, name, Role(role) if role else usual)
