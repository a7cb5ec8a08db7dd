"""Accounts from the station's own machine, where the database stands in for a password."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount.display import terminal
from skycount_core.errors import SkycountError
from skycount_core.wire import clean_text
from skycount_ground.base.accounts import service
from skycount_ground.base.accounts.tables import Account, Role, TokenKind
from skycount_ground.base.settings import load_settings
from skycount_ground.operations.opening import open_station


@contextmanager
def writing(data_dir: Path | None, database_url: str | None) -> Iterator[Session]:
    with (
        open_station(load_settings(data_dir=data_dir, database_url=database_url)) as station,
        station.write() as session,
    ):
        yield session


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


def show_secret(label: str, secret: str, as_json: bool) -> None:
    if as_json:
        terminal.print_json({label: secret})
    else:
        terminal.say(secret)


def show_accounts(session: Session, as_json: bool) -> None:
    accounts = session.scalars(select(Account).order_by(Account.folded_name)).all()
    if as_json:
        terminal.print_json([{"name": one.name, "role": one.role.value, "disabled": one.disabled} for one in accounts])
    else:
        rows = [(one.name, "disabled" if one.disabled else one.role.value) for one in accounts]
        terminal.print_table(["Account", "Role"], rows, text_columns=2)


def _find_or_create(session: Session, name: str, role: str | None) -> Account:
    if not (name := clean_text(name).strip()):
        raise SkycountError("an account needs a name")
    usual = Role.ADMIN if service.folded(name) == service.FIRST_ADMIN else Role.OPERATOR
    return service.find_account(session, name) or service.create_account(session, name, Role(role) if role else usual)
