"""Options of the commands that deal with many sites and years."""

from typing import Annotated

import typer

OneSpecies = Annotated[
    str | None,
    typer.Option(
        "--species", metavar="NAME", help="The species that the counts are of, or a class of it: 'seal (pup)'."
    ),
]
Peak = Annotated[bool, typer.Option("--peak", help="Take each season's highest count, not its mean.")]
FirstMonth = Annotated[
    int | None,
    typer.Option(
        "--first-month",
        metavar="1-12",
        min=1,
        max=12,
        help="The month in which a season begins. The default is January, unless the visits run across New Year.",
    ),
]
