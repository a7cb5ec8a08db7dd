from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Id, Name, StationDep
from skycount_ground.base.rest.limits import FILE_BODY, allow_body
from skycount_ground.intake.imports import service
from skycount_ground.intake.imports.service import ImportOutcome, ImportView, Kinds, Offer

router = APIRouter(tags=["imports"])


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
    kind: Annotated[Name, Query(description="totals: past counts of sites, from a spreadsheet")] = "totals",
    name: Annotated[Name, Query(description="The file's")] = "the file",
    confirm: Annotated[bool, Query(description="Without it, this only tells what it would do")] = False,
    survey_id: Id | None = None,
    species: Annotated[Name | None, Query(description="For what does not say its own")] = None,
    method: Annotated[Name | None, Query(description="Likewise")] = None,
) -> ImportOutcome:
    """The body is the file. Sending it again changes nothing."""
    allow_body(request, service.MAX_FILE_BYTES)
    offer = Offer(name, await request.body(), survey_id, species, method)
    return await run_in_threadpool(service.run_import, station, kinds, kind, offer, caller.name if confirm else None)


@router.delete("/imports/{import_id}", status_code=204)
def undo_import(station: StationDep, _: Operator, kinds: KindsDep, import_id: Id) -> None:
    """What it replaced is in force again."""
    service.undo_import(station, kinds, import_id)
