"""Choose the scale at which lessons are learnt, and refuse those that are too few to learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from skycount_core.model_file import ModelInfo
from skycount_ground.detection.learning.lessons import LearningError, Lengths, Lesson, typical_length_px, working_zoom
from skycount_ground.detection.learning.scenes import Course, gather

NOMINAL_CM_PER_PX = 4.0  # of pictures that have no tags
ARCHITECTURE = "Learnt head on the verifier"


def read_lessons(
    lessons: Iterable[Lesson], length_px: Lengths | None, kept: ModelInfo | None
) -> tuple[Course, ModelInfo, float]:
    """The course, what the model will say of itself but for new species, and the first lesson's zoom to its scale.

    A lesson without a scale is taken at the first one's, and that at the kept model's training scale.
    """
    rest = iter(lessons)
    if (first := next(rest, None)) is None:
        raise LearningError("there is nothing to learn from: mark or review some animals first")
    typical_px = None if length_px is None else typical_length_px(length_px)
    if kept:
        measured = first.cm_per_px if kept.scale_known else None
        info = replace(kept, training_cm_per_px=measured or kept.training_cm_per_px)
    elif typical_px is None:
        raise LearningError("learning needs the animals' length in pixels")
    else:
        taught = first.cm_per_px or NOMINAL_CM_PER_PX
        info = ModelInfo(ARCHITECTURE, "detector", (), taught / working_zoom(typical_px), taught, 0.5, 0.05)
        info = replace(info, band=first.band, taught=True, scale_known=first.cm_per_px is not None)

    def zoom_of(lesson: Lesson) -> float:
        return ((info.scale_known and lesson.cm_per_px) or info.training_cm_per_px) / info.cm_per_px

    zoom = zoom_of(first)
    course = gather(chain([first], rest), zoom_of)
    if course.band != info.band:
        raise LearningError(f"the pictures are {course.band.value}, and the model to keep knows {info.band.value} ones")
    return course, info, zoom


def check_course(course: Course, new_species: Sequence[str], min_marks: int) -> None:
    for name in new_species:
        if course.marks[name] < min_marks:
            raise LearningError(f"learning needs at least {min_marks} marks of {name!r}, and has {course.marks[name]}")
    if course.marks.total() < min_marks:
        raise LearningError(
            f"learning needs at least {min_marks} marked or confirmed animals, and has {course.marks.total()}"
        )
    if new_species and not any(len(scene.searched) for scene in course.scenes):
        raise LearningError(f"to learn {new_species[0]!r}, every animal must be marked in at least one window")
    if len({scene.fold for scene in course.scenes if scene.own_marks.any()}) < 2:
        raise LearningError("the marks all lie on one spot; mark different animals")
