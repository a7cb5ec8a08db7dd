from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import select

from skycount_core import pictures
from skycount_core.frames import WindowKind
from skycount_core.widening import MAX_WIDENING
from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.errors import ConflictError, StationError
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.rest.responses import PICTURE, picture_response, stored_picture
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow, Sighting, Survey, WindowRow, WindowState
from skycount_ground.surveys.blur import survey_blur
from skycount_ground.surveys.frames.cutting import cut
from skycount_ground.surveys.frames.views import FrameView, SightingView, WindowView
from skycount_ground.surveys.service import edit_survey

router = APIRouter(tags=["frames"])

Edge = Annotated[
    int | None, Query(ge=-(1 << 16), le=1 << 17, description="In frame pixels; the frame's edge if left out")
]


class FrameDetail(FrameView):
    windows: list[WindowView]
    sightings: list[SightingView]


@router.get("/surveys/{survey_id}/frames")
def list_frames(
    station: StationDep,
    caller: Viewer,
    survey_id: Id,
    paging: PagingDep,
    flight_id: Id | None = None,
    gap: bool | None = None,
    placed: bool | None = None,
) -> Page[FrameView]:
    """By name, which for a camera's files is the order of the flight."""
    query = select(FrameRow).where(FrameRow.survey_id == survey_id)
    if flight_id:
        query = query.where(FrameRow.flight_id == flight_id)
    if gap is not None:
        query = query.where(FrameRow.gap.is_not(None) if gap else FrameRow.gap.is_(None))
    if placed is not None:
        query = query.where(FrameRow.footprint.is_not(None) if placed else FrameRow.footprint.is_(None))
    with station.read() as session:
        fetch(session, Survey, survey_id)
        rows, cursor = paging.rows(session, query, FrameRow.name, FrameRow.id)
        blur = survey_blur(session, survey_id, caller.blurred)
    return Page(items=[FrameView.of(frame, blur) for frame in rows], next_cursor=cursor)


@router.get("/frames/{frame_id}")
def get_frame(station: StationDep, caller: Viewer, frame_id: Id) -> FrameDetail:
    with station.read() as session:
        frame = fetch(session, FrameRow, frame_id)
        view = FrameView.of(frame, survey_blur(session, frame.survey_id, caller.blurred))
        windows = session.scalars(select(WindowRow).where(WindowRow.frame_id == frame_id).order_by(WindowRow.id))
        sightings = session.scalars(select(Sighting).where(Sighting.frame_id == frame_id).order_by(Sighting.id))
        return FrameDetail.model_validate({**dict(view), "windows": windows.all(), "sightings": sightings.all()})


@router.get("/frames/{frame_id}/overview", **PICTURE)
def get_overview(station: StationDep, _: Operator, frame_id: Id) -> Response:
    """Not for viewers, since the ground gives the place away."""
    with station.read() as session:
        key = fetch(session, FrameRow, frame_id).overview
    return stored_picture(station, key)


@router.get("/frames/{frame_id}/picture", **PICTURE)
def get_frame_picture(
    station: StationDep,
    _: Operator,
    frame_id: Id,
    x1: Edge = None,
    y1: Edge = None,
    x2: Edge = None,
    y2: Edge = None,
    size_px: Annotated[int, Query(ge=16, le=4096, description="The longer side")] = 2000,
) -> Response:
    """The frame, or a rectangle of it, as sharp as the station has it: its windows laid over its overview."""
    with station.read() as session:
        frame = fetch(session, FrameRow, frame_id)
        right, bottom = (frame.width_px or 1) if x2 is None else x2, (frame.height_px or 1) if y2 is None else y2
        if right <= (x1 or 0) or bottom <= (y1 or 0):
            raise StationError("the rectangle must have an area")
        pixels = cut(session, station.pictures, frame, (x1 or 0, y1 or 0, right, bottom), size_px)
    return picture_response(pictures.encode(pixels))


@router.post("/frames/{frame_id}/whole", status_code=202)
def request_whole_frame(station: StationDep, caller: Operator, frame_id: Id) -> FrameView:
    """Ask the aircraft for all of this frame. It comes as windows, which are verified like any others."""
    with station.write() as session:
        frame = fetch(session, FrameRow, frame_id)
        edit_survey(session, frame.survey_id)
        if frame.gap is not None:
            raise ConflictError(f"{frame.name} is a gap, which only the camera's card can fill")
        frame.whole_wanted = frame.widening < MAX_WIDENING
        blur = survey_blur(session, frame.survey_id, caller.blurred)
    station.changes.publish(frame.survey_id, "frames")
    return FrameView.of(frame, blur)


@router.get("/surveys/{survey_id}/windows")
def list_windows(
    station: StationDep,
    _: Viewer,
    survey_id: Id,
    paging: PagingDep,
    state: WindowState | None = None,
    kind: WindowKind | None = None,
) -> Page[WindowView]:
    """With `state=set_aside`, those that the verifier failed on, and why."""
    query = select(WindowRow).where(WindowRow.survey_id == survey_id)
    if state:
        query = query.where(WindowRow.state == state)
    if kind:
        query = query.where(WindowRow.kind == kind)
    with station.read() as session:
        fetch(session, Survey, survey_id)
        rows, cursor = paging.rows(session, query, WindowRow.id)
    return Page(items=list(map(WindowView.model_validate, rows)), next_cursor=cursor)


@router.get("/windows/{window_id}")
def get_window(station: StationDep, _: Viewer, window_id: Id) -> WindowView:
    with station.read() as session:
        return WindowView.model_validate(fetch(session, WindowRow, window_id))


@router.get("/windows/{window_id}/picture", **PICTURE)
def get_window_picture(station: StationDep, _: Operator, window_id: Id) -> Response:
    with station.read() as session:
        key = fetch(session, WindowRow, window_id).picture
    return stored_picture(station, key)
