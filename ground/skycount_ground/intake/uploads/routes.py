from collections.abc import Sequence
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
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.tables import Survey
from skycount_ground.intake.uploads import files
from skycount_ground.intake.uploads.corrections import Corrections, correct, shown
from skycount_ground.intake.uploads.counting import queue
from skycount_ground.intake.uploads.holding import holding_of
from skycount_ground.intake.uploads.originals import absence, at_hand, feeding, open_survey_of
from skycount_ground.intake.uploads.tables import Upload, UploadState
from skycount_ground.surveys.service import edit_survey

router = APIRouter(tags=["uploads"])

FileName = Annotated[str, Query(min_length=1, max_length=1000, description="Such as DCIM/0001.jpg")]


class NewUpload(Body):
    name: Name = Field(description="Of the flight")
    corrections: Corrections = Corrections.model_validate({})


class UploadView(View):
    id: str
    survey_id: str
    name: str
    state: UploadState
    files: int
    size_bytes: int
    kept: bool = Field(description="Whether its originals are at hand, to teach from and to count again")
    on_card: bool = Field(description="It was not uploaded: `skycount count` read it where it lay")
    corrections: Corrections
    frames: int = Field(description="Screened so far, gaps included")
    total_frames: int | None
    gaps: int = Field(description="The frames that could not be searched")
    windows: int = Field(description="Verified so far")
    total_windows: int
    notes: list[str] = Field(description="Why it failed, or what was assumed and left out")
    created_at: datetime

    @classmethod
    def of(cls, station: Station, uploads: Sequence[Upload]) -> list["UploadView"]:
        kept = at_hand(station, uploads)
        return [
            cls.model_validate(
                {name: getattr(one, name, None) for name in cls.model_fields}
                | {"kept": one.id in kept, "on_card": one.path is not None, "corrections": shown(one)}
            )
            for one in uploads
        ]


@router.get("/surveys/{survey_id}/uploads")
def list_uploads(station: StationDep, _: Operator, survey_id: Id, paging: PagingDep) -> Page[UploadView]:
    """The newest first."""
    with station.read() as session:
        query = select(Upload).where(feeding(session, fetch(session, Survey, survey_id).id))
        rows, cursor = paging.rows(session, query, Upload.created_at, Upload.id, descending=True)
    return Page(items=UploadView.of(station, rows), next_cursor=cursor)


@router.post("/surveys/{survey_id}/uploads", status_code=201)
def create_upload(station: StationDep, _: Operator, survey_id: Id, body: NewUpload) -> UploadView:
    """Begin one flight's upload. Send its files, and then have it counted."""
    with station.write() as session:
        upload = Upload(id=edit_survey(session, survey_id).id + random_id(), survey_id=survey_id, name=body.name)
        correct(upload, body.corrections)
        session.add(upload)
    return UploadView.of(station, [upload])[0]


@router.get("/uploads/{upload_id}")
def get_upload(station: StationDep, _: Operator, upload_id: Id) -> UploadView:
    with station.read() as session:
        return UploadView.of(station, [fetch(session, Upload, upload_id)])[0]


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
        upload = await run_in_threadpool(files.keep_file, station, upload_id, part, name)
        return (await run_in_threadpool(UploadView.of, station, [upload]))[0]
    except ClientDisconnect:
        raise StationError(f"{name} did not arrive whole") from None
    except OSError as error:
        raise ConflictError(f"{name} cannot be stored: {error.strerror}") from None
    finally:
        part.unlink(missing_ok=True)


@router.post("/uploads/{upload_id}/count", status_code=202)
def count_upload(station: StationDep, _: Operator, upload_id: Id, body: Corrections | None = None) -> UploadView:
    """Its `state` becomes `done` or `failed`. One that is done is counted again only if corrections are given."""
    with station.write() as session:
        lock(session, upload_id)
        upload = fetch(session, Upload, upload_id)
        if not upload.files and upload.path is None and upload.state == UploadState.RECEIVING:
            raise ConflictError(f"the upload {upload.name!r} has no files yet")
        if body or upload.state not in (UploadState.COUNTING, UploadState.DONE):
            survey = open_survey_of(session, upload)
            if not at_hand(station, [upload]):
                raise ConflictError(absence(upload))
            if body:
                correct(upload, body)
            queue(upload, None if survey.id == upload.survey_id else survey.id)
    station.changes.publish(upload.survey_id, "survey")
    return UploadView.of(station, [upload])[0]


@router.post("/uploads/{upload_id}/stop")
def stop_upload(station: StationDep, _: Operator, upload_id: Id) -> UploadView:
    """Its files are kept, and so are the frames that were counted. Counting it again searches the rest."""
    with station.write() as session:
        lock(session, upload_id)
        upload = fetch(session, Upload, upload_id)
        if upload.state == UploadState.COUNTING:
            upload.state = UploadState.STOPPED
    station.changes.publish(upload.survey_id, "survey")
    return UploadView.of(station, [upload])[0]


@router.delete("/uploads/{upload_id}", status_code=204)
def delete_upload(station: StationDep, _: Operator, upload_id: Id) -> None:
    """Stop it, and delete its files; a card is only forgotten. The frames that were counted stay in the survey.

    If only a part of it was counted, its record stays to say so, until it is deleted a second time.
    """
    with station.write() as session:
        lock(session, upload_id)
        upload = fetch(session, Upload, upload_id)
        is_being_read = upload.state == UploadState.COUNTING
        if upload.state != UploadState.DONE and upload.frames > upload.gaps and not upload.removed:
            upload.state, upload.removed = UploadState.STOPPED, True
        else:
            session.delete(upload)
    if not is_being_read:
        holding_of(station).remove(upload_id)
    station.changes.publish(upload.survey_id, "survey")
