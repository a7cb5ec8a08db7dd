"""Options that several commands share, so that each has one name, one variable and one description."""

from pathlib import Path
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        metavar="DIR",
        file_okay=False,
        help="Where the station keeps its data. The default is ~/.skycount.",
    ),
]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--database-url", metavar="URL", help="A postgresql:// URL. The default is SQLite in the data folder."
    ),
]
RedisUrl = Annotated[
    str | None,
    typer.Option("--redis-url", metavar="URL", help="A redis:// URL, through which a station calls its workers."),
]
Out = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")]
SpeciesNames = Annotated[
    str | None, typer.Option("--species", metavar="A,B", help="Count only these. The default is all the model knows.")
]
LinkKbps = Annotated[
    float | None, typer.Option("--link-kbps", metavar="N", min=0.001, help="The radio's rate, in kilobits a second.")
]


def split_names(names: str | None) -> list[str] | None:
    """The names in a list such as "seal, gull"; None if there are none."""
    return [name.strip() for name in (names or "").split(",") if name.strip()] or None
