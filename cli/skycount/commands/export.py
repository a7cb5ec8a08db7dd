from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount.options.survey import Exact, OutFile, SurveyName

app = typer.Typer()


@app.command()
def export(
    survey: SurveyName = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="csv, gpkg (GeoPackage), geojson, kml, dwca (Darwin Core), megadetector, coco or yolo. "
            "The default is what the file's name says, or else csv.",
        ),
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every survey's CSV tables, each row with its site, date and survey.")
    ] = False,
    out: OutFile = None,
    exact: Exact = None,
    taxon: Annotated[
        list[str] | None, typer.Option(metavar="SPECIES=NAME", help='For dwca, such as "seal=Phoca vitulina".')
    ] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Write a survey's data for a spreadsheet, a map, a data portal or another tool."""
    from skycount.workflows.writing_out import write_all_surveys, write_survey
    from skycount_core.errors import SkycountError
    from skycount_ground.base.settings import load_settings
    from skycount_ground.publishing.exports.formats import choose_format

    form = choose_format(format_name, None if out and out.suffix.lower() == ".csv" else out)
    settings = load_settings(data_dir=data_dir, database_url=database_url)
    if every and survey:
        raise SkycountError("name a survey or give --all, not both")
    if every:
        write_all_surveys(settings, form, out, exact is False, as_json)
    else:
        write_survey(settings, survey, form, out, exact, as_json, taxon or ())
