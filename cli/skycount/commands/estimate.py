"""`skycount estimate`: the estimator on a plain table."""

from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson

app = typer.Typer()


@app.command()
def estimate(
    units: Annotated[
        Path, typer.Argument(metavar="UNITS.csv", help="One row for each searched unit: stratum, area and a count.")
    ],
    strata: Annotated[Path, typer.Option(metavar="STRATA.csv", help="One row for each stratum: stratum, total_area.")],
    count: Annotated[str, typer.Option(metavar="COLUMN", help="The column of UNITS.csv that holds the animals.")],
    availability: Annotated[
        float | None, typer.Option(metavar="SHARE", min=0.001, max=1, help="The share of animals that were in sight.")
    ] = None,
    availability_se: Annotated[
        float | None, typer.Option(metavar="SE", min=0, max=1, help="The standard error of that share.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate a population from a table of searched blocks or transects, by Jolly's method II."""
    from skycount.display import terminal
    from skycount_core.errors import SkycountError
    from skycount_ground.estimates.statistics.unit_table import estimate_table
    from skycount_ground.estimates.statistics.wording import interval_text, number_text

    if (availability is None) != (availability_se is None):
        raise SkycountError("give --availability and --availability-se together: the share's error widens the interval")
    result = estimate_table(units, strata, count, availability or 1.0, availability_se or 0.0)
    for note in result.notes:
        terminal.warn(note)
    if as_json:
        terminal.print_json(result.to_json())
        return
    rows = [
        (part.stratum, part.units, f"{part.counted:,g}", f"{part.sampled_area / part.total_area:.1%}", part.interval)
        for part in (*result.strata, result.in_sight)
    ]
    if availability:
        rows.append(("With those out of sight", None, None, None, result.population))  # type: ignore[arg-type]
    terminal.print_table(
        ["Stratum", "Units", "Counted", "Searched", "Estimate", "SE", "95% interval", "Symmetric"],
        [
            (*cells, number_text(span.estimate), number_text(span.se), interval_text(span), interval_text(span, True))
            for *cells, span in rows
        ],
    )
