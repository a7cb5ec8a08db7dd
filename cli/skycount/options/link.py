"""Options of the commands that send to a station."""

from typing import Annotated

import typer

AuditShare = Annotated[
    float,
    typer.Option(
        "--audit-share", metavar="P", help="The share of the ground to send at random, to check the screener."
    ),
]
Ground = Annotated[
    str, typer.Option("--ground", metavar="URL", help="The skycount:// string that `skycount enrol` printed.")
]
SurveyName = Annotated[
    str | None,
    typer.Option(
        "--survey",
        metavar="NAME",
        help="A survey's name or id; a new name makes one. An aircraft enrolled for a survey sends only there.",
    ),
]
