import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import select

from skycount_core.detector import Detector
from skycount_core.errors import SkycountError
from skycount_core.model_file import MAX_FILE_BYTES
from skycount_ground.base.accounts.roles import Admin, Operator, Viewer
from skycount_ground.base.errors import ConflictError, NotFoundError, StationError
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.rest.limits import FILE_BODY, allow_body
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Model, Survey, WindowState
from skycount_ground.detection.verification.models import add_model
from skycount_ground.detection.verification.names import unused_model_name
from skycount_ground.detection.verification.recounting import use_model
from skycount_ground.detection.verification.verifier import try_on_blank
from skycount_ground.surveys.frames.windows import count_windows

router = APIRouter(tags=["verification"])

BYTES = "application/octet-stream"


class ModelView(View):
    id: str
    name: str
    info: dict[str, Any] = Field(description="What the model file says of itself")
    created_at: datetime


class ModelChange(Body):
    name: Name


class Verification(BaseModel):
    model_id: str | None
    windows: dict[WindowState, int]


class NewVerification(Body):
    model_id: Id


@router.get("/models")
def list_models(station: StationDep, _: Viewer, paging: PagingDep) -> Page[ModelView]:
    """The verifiers that the station holds."""
    with station.read() as session:
        rows, cursor = paging.rows(session, select(Model), Model.created_at, Model.id)
    return Page(items=list(map(ModelView.model_validate, rows)), next_cursor=cursor)


@router.post("/models", status_code=201, openapi_extra=FILE_BODY)
async def upload_model(station: StationDep, _: Admin, request: Request, name: Name) -> ModelView:
    """The body is a verifier's model file, as `skycount train` writes it."""
    allow_body(request, MAX_FILE_BYTES)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload.onnx")
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        return await run_in_threadpool(_add_upload, station, path, name)


def _add_upload(station: Station, path: Path, name: str) -> ModelView:
    try:
        try_on_blank(Detector(path, station.settings.runtime))
    except SkycountError as error:
        raise StationError(str(error).replace(str(path), name)) from None
    except Exception as error:  # each runtime has errors of its own
        raise StationError(f"{name}: its graph does not run as a verifier's should") from error
    model_id = add_model(station, path, name)
    with station.read() as session:
        return ModelView.model_validate(fetch(session, Model, model_id))


@router.patch("/models/{model_id}")
def rename_model(station: StationDep, _: Operator, model_id: Id, body: ModelChange) -> ModelView:
    with station.write() as session:
        model = fetch(session, Model, model_id)
        if unused_model_name(session, body.name, model_id) != body.name:
            raise ConflictError(f"another model is named {body.name!r}")
        model.name = body.name
    return ModelView.model_validate(model)


@router.get("/models/{model_id}/file", response_class=Response, responses={200: {"content": {BYTES: {}}}})
def get_model_file(station: StationDep, _: Operator, model_id: Id) -> Response:
    """For another station, or for an aircraft's `--screener`."""
    with station.read() as session:
        key = fetch(session, Model, model_id).file
    try:
        return Response(station.pictures.get(key), media_type=BYTES)
    except FileNotFoundError:
        raise NotFoundError("the model's file is missing from the store") from None


@router.get("/surveys/{survey_id}/verification")
def get_verification(station: StationDep, _: Viewer, survey_id: Id) -> Verification:
    """The survey's verifier, and how far it has come."""
    with station.read() as session:
        return Verification(
            model_id=fetch(session, Survey, survey_id).model_id, windows=count_windows(session, survey_id)
        )


@router.put("/surveys/{survey_id}/verification", status_code=202)
def verify_again(station: StationDep, caller: Operator, survey_id: Id, body: NewVerification) -> Verification:
    """Count with this model from now on, and count again through both tiers what the station has the originals of.

    Every review is kept. With the model that the survey has already, the windows that were set aside are tried again.
    """
    use_model(station, survey_id, body.model_id)
    return get_verification(station, caller, survey_id)
