import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount.options.survey import Exact, OutFile, SurveyName

app = typer.Typer()


@app.command()
def report(
    survey: SurveyName = None,
    out: OutFile = None,
    exact: Exact = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Write a survey's report: one page with its estimate, map, effort and methods."""
    from skycount.workflows.writing_out import write_survey
    from skycount_ground.base.settings import load_settings
    from skycount_ground.publishing.exports.formats import REPORT

    write_survey(load_settings(data_dir=data_dir, database_url=database_url), survey, REPORT, out, exact, as_json)
