"""None of it is for viewers, since the ground gives the place away."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from skycount_core import pictures
from skycount_ground.base.accounts.roles import Operator
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep
from skycount_ground.base.rest.responses import PICTURE, picture_response, stored_picture
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.detection.teaching import service
from skycount_ground.detection.teaching.frames import promising_frames
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.tables import MarkingState, Teaching, TeachingTask, TeachingWindow
from skycount_ground.detection.teaching.views import (
    TaughtSpecies,
    TeachingFrame,
    TeachingMark,
    TeachingView,
    TeachingWindowView,
)
from skycount_ground.intake.uploads.originals import original_pixels

router = APIRouter(tags=["teaching"])

MAX_FRAMES_OFFERED = 200
MAX_SIDE_PX = 8192


class SpeciesToTeach(Body):
    species: list[TaughtSpecies] = Field(min_length=1, max_length=9)


class FoundAnimal(TeachingMark):
    frame_id: Id


class Marking(Body):
    marks: list[TeachingMark] = Field(max_length=1000, description="All of them; they replace those that it has")
    state: MarkingState = Field(description="Only a window that is `searched` is learnt from")
    revision: int = Field(description="The window's, as it was last read")


class ModelRequest(Body):
    name: Name | None = Field(None, description="The species' own unless given")
    keep: bool = Field(False, description="Whether it should go on finding the species of the survey's model")


@router.get("/surveys/{survey_id}/teaching")
def get_teaching(station: StationDep, _: Operator, survey_id: Id) -> TeachingView:
    with station.read() as session:
        return TeachingView.of(session, fetch(session, Survey, survey_id).id)


@router.get("/surveys/{survey_id}/teaching/frames")
def list_teaching_frames(station: StationDep, _: Operator, survey_id: Id) -> list[TeachingFrame]:
    """The 200 frames that are likeliest to show an animal."""
    with station.read() as session:
        frames = promising_frames(session, fetch(session, Survey, survey_id).id, MAX_FRAMES_OFFERED)
    return list(map(TeachingFrame.model_validate, frames))


@router.get("/frames/{frame_id}/original/whole", **PICTURE)
def get_original(
    station: StationDep,
    _: Operator,
    frame_id: Id,
    size_px: Annotated[int, Query(ge=16, le=MAX_SIDE_PX, description="The most for its longer side")] = MAX_SIDE_PX,
) -> Response:
    """The whole frame, from its upload or its card, as an upright JPEG without tags."""
    with station.read() as session:
        frame = fetch(session, FrameRow, frame_id)
    if not (frame.width_px and frame.height_px):
        raise NotFoundError(f"{frame.name} is a gap")
    factor = min(1.0, size_px / max(frame.width_px, frame.height_px))
    return picture_response(pictures.encode(original_pixels(station, frame, factor, quickly=True), 92))


@router.put("/surveys/{survey_id}/teaching")
def set_taught_species(station: StationDep, _: Operator, survey_id: Id, body: SpeciesToTeach) -> TeachingView:
    """A species keeps its marks by its place in the list. Adding one opens the searched windows again."""
    with station.write() as session:
        service.set_species(session, survey_id, [kind.model_dump() for kind in body.species])
    return _changed(station, survey_id)


@router.post("/surveys/{survey_id}/teaching/windows", status_code=201)
def open_teaching_window(station: StationDep, caller: Operator, survey_id: Id, body: FoundAnimal) -> TeachingWindowView:
    """A window round an animal that you found. If one holds that spot already, it is given as it is."""
    animal = body.x_px, body.y_px, body.species
    return _window(station, service.open_window(station, survey_id, body.frame_id, animal, caller.name))


@router.put("/teaching-windows/{teaching_window_id}")
def mark_teaching_window(
    station: StationDep, caller: Operator, teaching_window_id: Id, body: Marking
) -> TeachingWindowView:
    """When few open windows are left, the station chooses more."""
    points = [(mark.x_px, mark.y_px, mark.species) for mark in body.marks]
    with station.write() as session:
        window = service.mark_window(session, teaching_window_id, points, body.state, body.revision, caller.name)
    if body.state != MarkingState.OPEN:
        station.changes.publish(window.survey_id, "survey")
    return _window(station, window.id)


@router.get("/teaching-windows/{teaching_window_id}/picture", **PICTURE)
def get_teaching_picture(station: StationDep, _: Operator, teaching_window_id: Id) -> Response:
    with station.read() as session:
        key = fetch(session, TeachingWindow, teaching_window_id).picture
    return stored_picture(station, key)


@router.post("/surveys/{survey_id}/teaching/rounds", status_code=202)
def choose_teaching_windows(station: StationDep, _: Operator, survey_id: Id) -> TeachingView:
    """Ask for more windows now."""
    with station.write() as session:
        if (teaching := service.edit_teaching(session, survey_id)).task is None:
            service.begin(teaching, TeachingTask.CHOOSING)
    return _changed(station, survey_id)


@router.post("/surveys/{survey_id}/teaching/model", status_code=202)
def learn_from_marks(station: StationDep, _: Operator, survey_id: Id, body: ModelRequest) -> TeachingView:
    """Learn a model and keep it. Unless it does worse than the present one, count the survey again with it."""
    with station.write() as session:
        service.ask_for_model(session, survey_id, body.name, body.keep)
    return _changed(station, survey_id)


def _changed(station: Station, survey_id: str) -> TeachingView:
    with station.read() as session:
        view = TeachingView.of(session, survey_id)
    station.changes.publish(survey_id, "survey")
    return view


def _window(station: Station, window_id: str) -> TeachingWindowView:
    with station.read() as session:
        window = fetch(session, TeachingWindow, window_id)
        ruler = Ruler.of(session, session.get_one(Teaching, window.survey_id))
        return TeachingWindowView.of(window, fetch(session, FrameRow, window.frame_id), ruler)
