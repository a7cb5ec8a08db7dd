from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Id, Name, StationDep
from skycount_ground.base.rest.limits import FILE_BODY, allow_body
from skycount_ground.intake.imports import service
from skycount_ground.intake.imports.service import ImportOutcome, ImportView, Kinds, Offer

router = APIRouter(tags=["imports"])

KINDS_TOLD = (
    "totals: past counts of sites. points: a person's count of a survey. marks: the same, to learn from. "
    "boxes: another model's, as MegaDetector or COCO JSON"
)


async def _kinds(request: Request) -> Kinds:
    return request.app.state.import_kinds


KindsDep = Annotated[Kinds, Depends(_kinds)]


@router.get("/imports")
def list_imports(station: StationDep, _: Viewer) -> list[ImportView]:
    """Those in force, the newest first."""
    with station.read() as session:
        return list(map(ImportView.model_validate, service.imports_in_force(session)))


@router.post("/imports", openapi_extra=FILE_BODY)
async def create_import(
    request: Request,
    station: StationDep,
    caller: Operator,
    kinds: KindsDep,
    kind: Annotated[Name, Query(description=KINDS_TOLD)] = "totals",
    name: Annotated[Name, Query(description="The file's")] = "the file",
    confirm: Annotated[bool, Query(description="Without it, this only tells what it would do")] = False,
    survey_id: Id | None = None,
    species: Annotated[Name | None, Query(description="For what does not say its own, or pairs like pup=seal")] = None,
    method: Annotated[Name | None, Query(description="For totals that do not say their own")] = None,
    searched: Annotated[Name | None, Query(description="all, if pictures without points were searched too")] = None,
    layer: Annotated[Name | None, Query(description="Of a GIS file with several")] = None,
    length_px: Annotated[float | None, Query(gt=0, lt=1e4, description="Of an animal, for marks")] = None,
    threshold: Annotated[float | None, Query(gt=0, lt=1, description="The score from which a box counts")] = None,
) -> ImportOutcome:
    """The body is the file. Sending it again changes nothing."""
    allow_body(request, service.MAX_FILE_BYTES)
    options = service.options_of(searched=searched, layer=layer, length_px=length_px, threshold=threshold)
    offer = Offer(name, await request.body(), survey_id, species, method, options)
    return await run_in_threadpool(service.run_import, station, kinds, kind, offer, caller.name if confirm else None)


@router.delete("/imports/{import_id}", status_code=204)
def undo_import(station: StationDep, _: Operator, kinds: KindsDep, import_id: Id) -> None:
    """What it replaced is in force again."""
    service.undo_import(station, kinds, import_id)
