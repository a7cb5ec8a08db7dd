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
    from skycount.display.accounts import show_secret
    from skycount_ground.base.accounts import local
    from skycount_ground.base.settings import load_settings
    from skycount_ground.operations.opening import open_station

    settings = load_settings(data_dir=data_dir, database_url=database_url)
    with open_station(settings) as station, station.write() as session:
        if revoke:
            local.revoke_tokens(session, name)
            return
        secret = local.new_token(session, name, role)
    show_secret("token", secret, as_json)
