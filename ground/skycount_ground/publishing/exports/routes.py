import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from skycount_ground.base.accounts.roles import Caller, ForbiddenError, Viewer
from skycount_ground.base.rest.fields import Id, Name, StationDep
from skycount_ground.base.station import Station
from skycount_ground.publishing.exports.formats import FORMATS, REPORT, Format, export_survey, file_name

router = APIRouter(tags=["exports"])

Exact = Annotated[bool | None, Query(description="Exact positions. Reports and Darwin Core blur them unless asked")]
MEDIA_TYPES: dict[str, dict] = {form.media_type: {} for form in FORMATS.values()}


@router.get("/surveys/{survey_id}/report", response_class=FileResponse, responses={200: {"content": {"text/html": {}}}})
def get_report(station: StationDep, caller: Viewer, survey_id: Id, exact: Exact = None) -> FileResponse:
    """One page with everything in it, which prints well."""
    return _download(station, caller, survey_id, REPORT, exact, [])


@router.get(
    "/surveys/{survey_id}/export/{format}", response_class=FileResponse, responses={200: {"content": MEDIA_TYPES}}
)
def get_export(
    station: StationDep,
    caller: Viewer,
    survey_id: Id,
    format: Literal["csv", "gpkg", "geojson", "kml", "dwca", "megadetector", "coco", "yolo"],
    exact: Exact = None,
    taxon: Annotated[list[Name] | None, Query(max_length=200, description="For dwca: seal=Phoca vitulina")] = None,
) -> FileResponse:
    """A viewer's positions are always blurred."""
    return _download(station, caller, survey_id, FORMATS[format], exact, taxon or [])


def _download(
    station: Station, caller: Caller, survey_id: str, form: Format, exact: bool | None, taxa: list[str]
) -> FileResponse:
    def write(path: Path) -> str:
        source = export_survey(station, survey_id, form, path, may_be_exact(caller, exact), taxa, not caller.blurred)
        return file_name(source.survey, form)

    return download(write, form.media_type)


def may_be_exact(caller: Caller, exact: bool | None) -> bool | None:
    if exact and caller.blurred:
        raise ForbiddenError("exact positions need the role operator")
    return False if caller.blurred else exact


def download(write: Callable[[Path], str], media_type: str) -> FileResponse:
    """`write` gives the file's name. If writing or sending fails, the folder goes when its object does."""
    folder = tempfile.TemporaryDirectory(prefix="skycount-")
    path = Path(folder.name) / "export"
    return FileResponse(
        path,
        headers={"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"},
        media_type=media_type,
        filename=write(path),
        background=BackgroundTask(folder.cleanup),
    )
