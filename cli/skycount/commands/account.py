from typing import Annotated, Literal

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir

app = typer.Typer()


@app.command()
def account(
    name: Annotated[str | None, typer.Argument(help="Made if there is none. Without a name, list them all.")] = None,
    role: Annotated[
        Literal["viewer", "operator", "admin"] | None,
        typer.Option(help="Give it this role. A new account is an operator, or the first admin."),
    ] = None,
    url: Annotated[str, typer.Option(metavar="URL", help="Where the console is reached.")] = "http://127.0.0.1:8000",
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Let a person in: print a one-time link to the console, where they choose a password."""
    from skycount.workflows import accounts

    with accounts.writing(data_dir, database_url) as session:
        if name is None:
            accounts.show_accounts(session, as_json)
            return
        link = accounts.invite(session, name, role, url)
    accounts.show_secret("link", link, as_json)
