from typing import Annotated, Literal

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir

app = typer.Typer()


@app.command()
def token(
    name: Annotated[str, typer.Argument(help="The account that it acts as; made if there is none.")] = "admin",
    role: Annotated[
        Literal["viewer", "operator", "admin"] | None, typer.Option(help="The default is the account's own.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Revoke all the account's API tokens instead.")] = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Let a script in: print a new token for the REST API."""
    from skycount.workflows import accounts

    with accounts.writing(data_dir, database_url) as session:
        if revoke:
            accounts.revoke_tokens(session, name)
            return
        secret = accounts.new_token(session, name, role)
    accounts.show_secret("token", secret, as_json)
