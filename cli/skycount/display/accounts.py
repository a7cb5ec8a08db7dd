"""What `account` and `token` show."""

from collections.abc import Sequence

from skycount.display import terminal
from skycount_ground.base.accounts.tables import Account


def show_secret(label: str, secret: str, as_json: bool) -> None:
    if as_json:
        terminal.print_json({label: secret})
    else:
        terminal.say(secret)


def show_accounts(accounts: Sequence[Account], as_json: bool) -> None:
    if as_json:
        terminal.print_json([{"name": one.name, "role": one.role.value, "disabled": one.disabled} for one in accounts])
    else:
        rows = [(one.name, "disabled" if one.disabled else one.role.value) for one in accounts]
        terminal.print_table(["Account", "Role"], rows, text_columns=2)
