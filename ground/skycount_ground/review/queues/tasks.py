"""What an operator is shown of each item."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.classes.service import animal_classes
from skycount_ground.animals.counts.verdicts import standing_verdicts
from skycount_ground.animals.records.neighbours import Box, Neighbour
from skycount_ground.base.store.tables import Animal, Drawn, FrameRow, Sighting, Survey, WindowRow
from skycount_ground.review.queues.contents import Queue
from skycount_ground.review.queues.doubles import Subject, possible_doubles
from skycount_ground.review.samples.queue import describe, marks_in, pending
from skycount_ground.surveys.frames.cutting import CROP_SIDE_PER_LENGTH, crop_area

WIDE_SIDE_PER_LENGTH = 3.0  # room for the neighbour that it may be a double of


class Task(BaseModel):
    id: str = Field(description="A sighting, answered by a review, or a window, answered by a look")
    frame_id: str
    xyxy_px: Box = Field(description="The animal's box, or the ground that the window answers for")
    context_xyxy_px: Box = Field(description="What to show, from /frames/{id}/picture")
    cm_per_px: float | None
    animal_id: str | None = Field(None, description="Null in the blind queue, as are the species and the score")
    species: str | None = None
    score: float | None = None
    class_name: str | None = Field(None, description="As a person gave it, or else as learning proposes it")
    review_ids: list[str] = Field([], description="The animal's standing reviews, to pass in a review's `shown`")
    marks: list[Neighbour] = Field([], description="The animals that this one may be a double of, or those in a window")


def tasks_of(session: Session, survey: Survey, queue: Queue, ids: Sequence[str]) -> list[Task]:
    """In the order of `ids`, less any that have gone since."""
    if not ids:
        return []
    tasks = _windows(session, ids) if queue.is_of_windows else _animals(session, survey, queue, ids)
    if queue.is_drawn:
        drawn = session.scalars(pending(session, survey.id).where(Drawn.subject_id.in_(tasks))).all()
        for row, item in zip(drawn, describe(session, survey, drawn), strict=True):
            tasks[row.subject_id].marks = item.marks
    elif queue.is_of_windows:
        for task in tasks.values():
            task.marks = marks_in(session, survey, task.frame_id, task.context_xyxy_px)
    return [tasks[subject_id] for subject_id in ids if subject_id in tasks]


def _windows(session: Session, ids: Sequence[str]) -> dict[str, Task]:
    rows = session.execute(select(WindowRow, FrameRow.cm_per_px).join(FrameRow).where(WindowRow.id.in_(ids)))
    return {window.id: _task(window, window.context_xyxy_px, cm_per_px) for window, cm_per_px in rows}


def _animals(session: Session, survey: Survey, queue: Queue, ids: Sequence[str]) -> dict[str, Task]:
    query = select(Sighting, Animal, FrameRow).join(Animal, Animal.id == Sighting.animal_id)
    query = query.join(FrameRow, FrameRow.id == Sighting.frame_id).where(Sighting.id.in_(ids))
    subjects = [Subject(*row) for row in session.execute(query)]
    is_plain = not queue.is_drawn and queue != Queue.BLIND  # the draw has its own ranks, and marks would tell opinions
    doubles = possible_doubles(session, survey, subjects) if is_plain else [[] for _ in subjects]
    tasks, verdicts = {}, standing_verdicts(session, [one.animal.id for one in subjects])
    classes = animal_classes(session, survey, [one.animal.id for one in subjects])
    for one, marks, (class_name, _) in zip(subjects, doubles, classes, strict=True):
        side_per_length = WIDE_SIDE_PER_LENGTH if marks or queue.is_drawn else CROP_SIDE_PER_LENGTH
        task = _task(one.sighting, crop_area(one.sighting, side_per_length), one.frame.cm_per_px)
        if queue != Queue.BLIND:
            task.animal_id, task.species, task.score = one.animal.id, one.animal.species, one.animal.score
            task.review_ids, task.class_name = [review.id for review in verdicts[one.animal.id]], class_name
        task.marks, tasks[one.sighting.id] = marks, task
    return tasks


def _task(row: Sighting | WindowRow, context_xyxy_px: Box, cm_per_px: float | None) -> Task:
    boxes = {"xyxy_px": row.xyxy_px, "context_xyxy_px": context_xyxy_px}
    return Task.model_validate({"id": row.id, "frame_id": row.frame_id, "cm_per_px": cm_per_px, **boxes})
