from pathlib import Path
from typing import Annotated

import typer

from skycount.options.area import AreaLayer, AreaNameField
from skycount.options.common import AsJson, DatabaseUrl, DataDir, LinkKbps, SpeciesNames
from skycount.options.model import PicturesPath, RuntimeName, ScaleFactor
from skycount.options.source import SourceOptions, with_source_options

app = typer.Typer()


@app.command()
@with_source_options()
def count(
    path: PicturesPath,
    species: SpeciesNames = None,
    survey: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Add the flight to this survey, new or not. The default is one of its own."),
    ] = None,
    site: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The site that was visited, new or not. The default is found by position."),
    ] = None,
    area: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Count inside these polygons, each by itself: a GIS file, KML or a mission."),
    ] = None,
    layer: AreaLayer = None,
    name_field: AreaNameField = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    link_kbps: LinkKbps = None,
    audit_share: Annotated[
        float | None,
        typer.Option(
            metavar="P",
            help="The share of the ground that is sent at random, to check the screener. "
            "The default is 0.1, or less with --link-kbps.",
        ),
    ] = None,
    screener: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The default is the one that a learnt model carries, or else the gate."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="The verifier: a shipped model, a file, or the name of one that the station holds."
        ),
    ] = None,
    runtime: RuntimeName = None,
    scale: ScaleFactor = None,
    as_json: AsJson = False,
    *,
    source_options: SourceOptions,
) -> None:
    """Count the animals in a flight's stills or video, or in an orthomosaic, on this machine."""
    import time

    started_s = time.monotonic()

    from skycount import api
    from skycount.display import terminal
    from skycount.display.count import count_bars, none_found, show_summary, show_warnings

    with count_bars() as on_progress:
        result = api.count(
            path,
            species=species,
            survey=survey,
            site=site,
            area=area,
            layer=layer,
            name_field=name_field,
            data_dir=data_dir,
            database_url=database_url,
            link_kbps=link_kbps,
            audit_share=audit_share,
            screener=screener,
            model=model,
            runtime=runtime,
            scale=scale,
            source_options=source_options,
            on_progress=on_progress,
        )
    show_warnings(result)
    where = ["--data-dir", str(data_dir)] if data_dir else []
    where += ["--database-url", "URL"] if database_url else []
    serve = terminal.typed("skycount", "serve", *where)
    if as_json:
        terminal.print_json(result.to_json())
        if not result.animals:
            terminal.note(f"{none_found(result)}: {serve}")
        return
    show_summary(result, time.monotonic() - started_s)
    terminal.say()
    terminal.say(
        "To see each animal, review the count or teach it another species, open the console:"
        if result.animals
        else f"{none_found(result)}:"
    )
    terminal.say(f"  {serve}", "bold cyan")
