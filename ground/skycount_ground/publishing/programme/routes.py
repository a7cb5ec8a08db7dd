from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import StationDep
from skycount_ground.estimates.programme.routes import ChoiceDep
from skycount_ground.estimates.programme.service import read_programme
from skycount_ground.publishing.exports.routes import Exact, download, may_be_exact
from skycount_ground.publishing.programme.export import write_programme_tables
from skycount_ground.publishing.programme.report import write_programme_report

router = APIRouter(tags=["programme"])


@router.get("/programme/report", response_class=FileResponse, responses={200: {"content": {"text/html": {}}}})
def get_programme_report(station: StationDep, caller: Viewer, choice: ChoiceDep, exact: Exact = None) -> FileResponse:
    """One page with the table, the map and the trends, which prints well."""
    programme = read_programme(station, choice, blurred=not may_be_exact(caller, exact))

    def write(path: Path) -> str:
        write_programme_report(programme, path)
        return "programme.html"

    return download(write, "text/html")


@router.get("/programme/export", response_class=FileResponse, responses={200: {"content": {"application/zip": {}}}})
def get_programme_export(station: StationDep, caller: Viewer, exact: Exact = None) -> FileResponse:
    """Every survey's CSV tables in one zip, each row with its site, date and survey."""

    def write(path: Path) -> str:
        write_programme_tables(station, path, blurred=may_be_exact(caller, exact) is False)
        return "programme.csv.zip"

    return download(write, "application/zip")
