"""`skycount trend`: the programme's model on a plain table."""

from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson
from skycount.options.programme import FirstMonth, OneSpecies, Peak

app = typer.Typer()


@app.command()
def trend(
    counts: Annotated[
        Path,
        typer.Argument(
            metavar="COUNTS.csv", help="One row for each visit: site, year (or date) and count; se and method if known."
        ),
    ],
    species: OneSpecies = None,
    peak: Peak = False,
    first_month: FirstMonth = None,
    as_json: AsJson = False,
) -> None:
    """Find the trend in a table of counts over sites and years, by TRIM's model 3."""
    from dataclasses import asdict

    from skycount.display import terminal
    from skycount.display.trends import show_totals
    from skycount_ground.estimates.trends.table import table_trend

    result, slope = table_trend(counts, species, "peak" if peak else "mean", first_month)
    for note in result.notes:
        terminal.warn(note)
    if as_json:
        flat = {"slope": slope.rate, "slope_se": slope.se, "slope_low": slope.low, "slope_high": slope.high}
        terminal.print_json(asdict(result) | flat | {"detected": (result.slope_within_methods or slope).detected})
    else:
        show_totals(result)
