"""Options of the commands that write a survey out."""

from pathlib import Path
from typing import Annotated

import typer

SurveyName = Annotated[
    str | None, typer.Argument(metavar="[SURVEY]", help="Its name or id. The default is the latest.")
]
OutFile = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="The file to write. The default is named after the survey.")
]
Exact = Annotated[
    bool | None,
    typer.Option(
        "--exact/--blur", help="Positions. Reports and Darwin Core blur them by default, and other formats do not."
    ),
]
