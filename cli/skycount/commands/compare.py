"""`skycount compare`: a person's count against the machine's."""

from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount.options.survey import SurveyName

app = typer.Typer()


@app.command()
def compare(
    survey: SurveyName = None,
    import_id: Annotated[
        str | None, typer.Option("--import", metavar="ID", help="Of the person's points. The default is the latest.")
    ] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Set a person's imported points against the machine's count, and estimate what both missed."""
    from skycount.workflows.importing import show_comparison
    from skycount_ground.base.settings import load_settings

    show_comparison(load_settings(data_dir=data_dir, database_url=database_url), survey, import_id, as_json)
