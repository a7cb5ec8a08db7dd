"""`skycount import`: bring in what people already have."""

from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir

app = typer.Typer()


@app.command("import")
def import_file(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Without one, the imports in force are listed.")
    ] = None,
    kind: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="totals: past counts of sites, with site, year or date, and count. "
            "points: a person's count of a survey, as CSV, DotDotGoose or a GIS layer. marks: the same, to learn from. "
            "boxes: another model's, as MegaDetector or COCO JSON.",
        ),
    ] = "totals",
    survey: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The survey that points, marks or boxes are of. The default is the latest."),
    ] = None,
    species: Annotated[
        str | None,
        typer.Option(metavar="NAME", help='The species, if the file does not say; or pairs like "pup=seal,rock=".'),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help='How they were counted, such as "ground", if the file does not say.'),
    ] = None,
    searched: Annotated[
        str | None, typer.Option(metavar="all", help="The person searched the whole survey, also where no point lies.")
    ] = None,
    layer: Annotated[str | None, typer.Option(metavar="NAME", help="The layer, in a GIS file with several.")] = None,
    length_px: Annotated[
        float | None, typer.Option(metavar="N", help="For marks: an animal's length in the pictures.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="For boxes: the score from which one counts.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do it without asking.")] = False,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Take back this import.")] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Bring in past totals, a person's points or a model's boxes. It shows what it will do, and can be undone."""
    from skycount.workflows import importing
    from skycount_core.errors import SkycountError
    from skycount_ground.base.settings import load_settings
    from skycount_ground.intake.imports.service import options_of

    settings = load_settings(data_dir=data_dir, database_url=database_url)
    if file and undo:
        raise SkycountError("give a file to import or --undo, not both")
    if undo:
        importing.take_back(settings, undo, as_json)
    elif file:
        options = options_of(searched=searched, layer=layer, length_px=length_px, threshold=threshold)
        offer = importing.offer_of(file, species=species, method=method, options=options)
        importing.bring_in(settings, kind, offer, survey, yes, as_json)
    else:
        importing.show_imports(settings, as_json)
