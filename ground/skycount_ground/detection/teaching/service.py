"""What a person does in teaching: names species, opens windows, marks them, and asks for more or for a model."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import Session

from skycount_ground.base.errors import ConflictError, StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.detection.teaching import windows as shapes
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.tables import MarkingState, Teaching, TeachingTask, TeachingWindow
from skycount_ground.surveys.service import edit_survey

REDRAFT_GROWTH = 1.5

Point = tuple[float, float, str]  # in frame pixels, with a species


def edit_teaching(session: Session, survey_id: str) -> Teaching:
    edit_survey(session, survey_id)
    if teaching := session.get(Teaching, survey_id):
        return teaching
    raise ConflictError("name the species, and measure one of its animals, first")


def set_species(session: Session, survey_id: str, species: list[dict[str, Any]]) -> None:
    """A species keeps its marks by its place in the list. One that is added opens every window again."""
    from skycount_ground.detection.learning.lessons import typical_length_px

    edit_survey(session, survey_id)
    if len({kind["name"].casefold() for kind in species}) < len(species):
        raise StationError("two species have the same name")
    for kind in species:
        _searched_frame(session, survey_id, kind["frame_id"])
    teaching = session.get(Teaching, survey_id) or Teaching(survey_id=survey_id, species=[])
    before = [kind["name"] for kind in teaching.species]
    if any(kind["name"] in before and before.index(kind["name"]) != place for place, kind in enumerate(species)):
        raise ConflictError("the species must keep their order; add a new one at the end")
    for window, _ in shapes.windows_of(session, survey_id):
        if dropped := [before[kind] for _, _, kind in window.marks if kind >= len(species)]:
            raise ConflictError(f"{dropped[0]!r} still has marks; take them away first")
        if len(species) > len(before) and window.state == MarkingState.SEARCHED:
            window.state, window.revision = MarkingState.OPEN, window.revision + 1
    teaching.species = species
    typical_length_px(Ruler.of(session, teaching).lengths_px)
    session.add(teaching)


def open_window(station: Station, survey_id: str, frame_id: str, animal: Point, operator: str) -> str:
    """The id of a window round an animal that a person found, which is marked in it."""
    with station.write() as session:
        teaching, frame = edit_teaching(session, survey_id), _searched_frame(session, survey_id, frame_id)
        ruler, windows = Ruler.of(session, teaching), shapes.windows_of(session, survey_id)
    marks = _stored(teaching, [animal], (0, 0, frame.width_px or 0, frame.height_px or 0), "its picture")
    for window, _ in windows:
        if window.frame_id == frame_id and shapes.holds(window.xyxy_px, *animal[:2]):
            return window.id
    shapes.require_room(windows)
    core = shapes.around(frame, animal[:2], shapes.size_px(frame, ruler, shapes.height_in_lengths(windows, ruler)))
    made = shapes.cut_window(station, frame, ruler, core, marks)
    made.operator = operator
    with station.write() as session:
        teaching = edit_teaching(session, survey_id)
        if session.get(TeachingWindow, made.id) is None:
            session.add(made)
        keep_supplied(session, teaching)
    station.changes.publish(survey_id, "survey")
    return made.id


def mark_window(
    session: Session, window_id: str, points: Sequence[Point], state: MarkingState, revision: int, operator: str
) -> TeachingWindow:
    """`revision` is the one that the person saw. Saying the same thing twice changes nothing."""
    window = fetch(session, TeachingWindow, window_id)
    teaching = edit_teaching(session, window.survey_id)
    session.refresh(window)
    marks = _stored(teaching, points, window.context_xyxy_px, "the window")
    if (marks, state) == (window.marks, window.state):
        return window
    if revision != window.revision:
        raise ConflictError(f"{window.operator or 'someone'} has changed this window meanwhile; read it again")
    finishes = window.state == MarkingState.OPEN and state != MarkingState.OPEN
    window.marks, window.state, window.proposed = marks, state, False
    window.revision, window.operator = revision + 1, operator
    if finishes:
        keep_supplied(session, teaching)
    return window


def begin(teaching: Teaching, task: TeachingTask) -> None:
    teaching.task, teaching.run = task, teaching.run + 1
    teaching.stage = teaching.share = teaching.fault = None


def ask_for_model(session: Session, survey_id: str, name: str | None, keep: bool) -> None:
    from skycount_ground.detection.learning.learner import MIN_MARKS

    teaching = edit_teaching(session, survey_id)
    kinds = [kind for one, _ in shapes.searched(shapes.windows_of(session, survey_id)) for _, _, kind in one.marks]
    for place, kind in enumerate(teaching.species):
        if (marks := kinds.count(place)) < MIN_MARKS:
            raise ConflictError(
                f"learning needs at least {MIN_MARKS} marks of {kind['name']!r} in searched windows, and has {marks}"
            )
    if teaching.task != TeachingTask.LEARNING:
        teaching.request = {"name": name, "keep": keep}
        begin(teaching, TeachingTask.LEARNING)


def keep_supplied(session: Session, teaching: Teaching) -> None:
    """With windows, and with proposals from a draft that is not far behind the marks."""
    windows = shapes.windows_of(session, teaching.survey_id)
    is_behind = shapes.count_marks(windows) >= REDRAFT_GROWTH * max(teaching.drafted_marks, 2)
    if teaching.task is None and (is_behind or shapes.runs_low(windows)):
        teaching.drafted_marks = shapes.count_marks(windows)
        begin(teaching, TeachingTask.CHOOSING)


def _searched_frame(session: Session, survey_id: str, frame_id: str) -> FrameRow:
    frame = fetch(session, FrameRow, frame_id)
    if frame.survey_id != survey_id or frame.gap is not None:
        raise StationError(f"{frame.name} is not among this survey's searched frames")
    return frame


def _stored(teaching: Teaching, points: Sequence[Point], within: Sequence[float], what: str) -> list[Any]:
    places = {kind["name"].casefold(): place for place, kind in enumerate(teaching.species)}
    for x, y, name in points:
        if name.casefold() not in places:
            raise StationError(f"{name!r} is not being taught; name and measure it first")
        if not shapes.holds(within, x, y):
            raise StationError(f"the mark at {x:g}, {y:g} lies outside {what}")
    return [[round(x, 1), round(y, 1), places[name.casefold()]] for x, y, name in points]
