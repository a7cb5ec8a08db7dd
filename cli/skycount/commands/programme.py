"""`skycount programme`: the station's sites by years, and their trend."""

from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount.options.programme import FirstMonth, OneSpecies, Peak
from skycount.options.survey import Exact

app = typer.Typer()


@app.command()
def programme(
    species: OneSpecies = None,
    peak: Peak = False,
    first_month: FirstMonth = None,
    months: Annotated[
        int, typer.Option(metavar="1-12", min=1, max=12, help="A season's length. Visits outside it are passed over.")
    ] = 12,
    out: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write its report to this file too.")] = None,
    exact: Exact = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Show the trend over all the station's sites and years, and write its report."""
    from skycount.display import terminal
    from skycount.display.trends import show_programme
    from skycount.workflows.writing_out import writing
    from skycount_ground.base.settings import load_settings
    from skycount_ground.estimates.programme.service import Choice, read_programme
    from skycount_ground.operations.opening import existing_station
    from skycount_ground.publishing.exports.formats import REPORT
    from skycount_ground.publishing.programme.report import write_programme_report

    with existing_station(load_settings(data_dir=data_dir, database_url=database_url)) as station:
        result = read_programme(station, Choice(species, "peak" if peak else "mean", first_month, months), not exact)
    if out:
        with writing(out, "programme.html", REPORT) as (scratch, out):
            write_programme_report(result, scratch)
        terminal.note(f"Wrote the report to {out}{', with positions blurred' * (not exact)}")
    for line in (*result.trend.notes, *(f"{one.name} is left out. {one.reason}" for one in result.left_out)):
        terminal.warn(line)
    if as_json:
        terminal.print_json(result.model_dump(mode="json"))
    else:
        show_programme(result)
