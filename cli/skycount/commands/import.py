"""`skycount import`: bring in what people already have."""

from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount.options.programme import OneSpecies

app = typer.Typer()


@app.command("import")
def import_file(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Without one, the imports in force are listed.")
    ] = None,
    kind: Annotated[
        str, typer.Option(metavar="NAME", help="totals: past counts of sites, with site, year or date, and count.")
    ] = "totals",
    species: OneSpecies = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help='How they were counted, such as "ground", if the file does not say.'),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do it without asking.")] = False,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Take back this import.")] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Bring in past totals from a spreadsheet. It shows what it will do first, and can be repeated or undone."""
    from skycount.workflows import importing
    from skycount_core.errors import SkycountError
    from skycount_ground.base.settings import load_settings

    settings = load_settings(data_dir=data_dir, database_url=database_url)
    if file and undo:
        raise SkycountError("give a file to import or --undo, not both")
    if undo:
        importing.take_back(settings, undo, as_json)
    elif file:
        importing.bring_in(settings, kind, importing.offer_of(file, species=species, method=method), yes, as_json)
    else:
        importing.show_imports(settings, as_json)
