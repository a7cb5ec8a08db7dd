from datetime import datetime
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from sqlalchemy import select
from starlette.requests import ClientDisconnect

from skycount_ground.base.accounts.roles import Operator
from skycount_ground.base.errors import ConflictError, StationError
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.rest.limits import FILE_BODY, allow_body
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Survey
from skycount_ground.intake.uploads import files
from skycount_ground.intake.uploads.holding import holding_of
from skycount_ground.intake.uploads.tables import Upload, UploadState
from skycount_ground.surveys.service import edit_survey

router = APIRouter(tags=["uploads"])

FileName = Annotated[str, Query(min_length=1, max_length=1000, description="Such as DCIM/0001.jpg")]


class NewUpload(Body):
    name: Name = Field(description="Of the flight")


class UploadView(View):
    id: str
    survey_id: str
    name: str
    state: UploadState
    files: int
    size_bytes: int
    frames: int = Field(description="Screened so far")
    total_frames: int | None
    notes: list[str] = Field(description="Why it failed, or what was assumed and left out")
    created_at: datetime


@router.get("/surveys/{survey_id}/uploads")
def list_uploads(station: StationDep, _: Operator, survey_id: Id, paging: PagingDep) -> Page[UploadView]:
    """The newest first."""
    with station.read() as session:
        query = select(Upload).where(Upload.survey_id == fetch(session, Survey, survey_id).id)
        rows, cursor = paging.rows(session, query, Upload.created_at, Upload.id, descending=True)
    return Page(items=list(map(UploadView.model_validate, rows)), next_cursor=cursor)


@router.post("/surveys/{survey_id}/uploads", status_code=201)
def create_upload(station: StationDep, _: Operator, survey_id: Id, body: NewUpload) -> UploadView:
    """Begin one flight's upload. Send its files, and then have it counted."""
    with station.write() as session:
        upload = Upload(id=edit_survey(session, survey_id).id + random_id(), survey_id=survey_id, name=body.name)
        session.add(upload)
    return UploadView.model_validate(upload)


@router.get("/uploads/{upload_id}")
def get_upload(station: StationDep, _: Operator, upload_id: Id) -> UploadView:
    with station.read() as session:
        return UploadView.model_validate(fetch(session, Upload, upload_id))


@router.put("/uploads/{upload_id}/files", openapi_extra=FILE_BODY)
async def put_file(station: StationDep, _: Operator, request: Request, upload_id: Id, name: FileName) -> UploadView:
    """The body is a still, a video, or its telemetry. A file that does not arrive whole is not kept."""
    name = files.plain_name(name)
    allow_body(request, await run_in_threadpool(files.room_bytes, station, upload_id))
    part = holding_of(station).folder(upload_id) / f".{random_id()}.part"
    try:
        async with await anyio.open_file(part, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        return UploadView.model_validate(await run_in_threadpool(files.keep_file, station, upload_id, part, name))
    except ClientDisconnect:
        raise StationError(f"{name} did not arrive whole") from None
    except OSError as error:
        raise ConflictError(f"{name} cannot be stored: {error.strerror}") from None
    finally:
        part.unlink(missing_ok=True)


@router.post("/uploads/{upload_id}/count", status_code=202)
def count_upload(station: StationDep, _: Operator, upload_id: Id) -> UploadView:
    """Its `state` becomes `done` or `failed`, and its files are then deleted."""
    with station.write() as session:
        lock(session, upload_id)
        upload = fetch(session, Upload, upload_id)
        if not upload.files:
            raise ConflictError(f"the upload {upload.name!r} has no files yet")
        if upload.state == UploadState.RECEIVING:
            upload.state = UploadState.COUNTING
    station.changes.publish(upload.survey_id, "survey")
    return UploadView.model_validate(upload)


@router.delete("/uploads/{upload_id}", status_code=204)
def delete_upload(station: StationDep, _: Operator, upload_id: Id) -> None:
    """Stop it, and delete its files. The frames that were counted stay in the survey."""
    with station.write() as session:
        upload = fetch(session, Upload, upload_id)
        session.delete(upload)
    station.changes.publish(upload.survey_id, "survey")
