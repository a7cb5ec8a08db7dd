"""Options of the commands that read an area."""

from typing import Annotated

import typer

AreaLayer = Annotated[
    str | None, typer.Option("--layer", metavar="NAME", help="The area's layer, where its file has several.")
]
AreaNameField = Annotated[
    str | None,
    typer.Option(
        "--name-field", metavar="NAME", help="The field that names its polygons. The default is stratum or name."
    ),
]
