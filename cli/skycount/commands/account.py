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
    from skycount.display.accounts import show_accounts, show_secret
    from skycount_ground.base.accounts import local
    from skycount_ground.base.settings import load_settings
    from skycount_ground.operations.opening import open_station

    settings = load_settings(data_dir=data_dir, database_url=database_url)
    with open_station(settings) as station, station.write() as session:
        if name is None:
            show_accounts(local.all_accounts(session), as_json)
            return
        link = local.invite(session, name, role, url)
    show_secret("link", link, as_json)
