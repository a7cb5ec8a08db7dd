"""Learn a model from a survey's marks, keep it by name, and count with it unless the present one does better."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from skycount_core.detector import Detector
from skycount_core.model_file import ModelFile, described, write_model
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Model, Survey
from skycount_ground.detection.learning import Accuracy, Learnt, Lesson, learn
from skycount_ground.detection.learning.accuracy import MATCH_LENGTHS, matched_marks
from skycount_ground.detection.learning.learner import Report
from skycount_ground.detection.teaching.lessons import stored_lessons
from skycount_ground.detection.teaching.tables import Teaching
from skycount_ground.detection.teaching.windows import holds
from skycount_ground.detection.verification.models import add_model, open_model
from skycount_ground.detection.verification.names import unused_model_name
from skycount_ground.detection.verification.recounting import use_model
from skycount_ground.surveys.service import add_species

# Later windows are chosen for being hard, so a better model may score a little less on them.
MAX_FALL_IN_F1 = 0.1


def learn_and_apply(station: Station, teaching: Teaching, report: Report) -> tuple[str, Accuracy, str | None]:
    """The new model's id and accuracy, and why it was not applied, if it was not."""
    survey_id, request = teaching.survey_id, teaching.request or {}
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
    present = open_model(station, str(survey.model_id))
    # A model from this survey's earlier marks is learnt afresh, on the one that came before it.
    origin = present.info.provenance.get("teaching", {})
    is_own = origin.get("survey_id") == survey_id
    before_id = origin["replaces"] if is_own else str(survey.model_id)
    lessons, lengths_px = stored_lessons(station, survey_id)
    learnt = learn(lessons, lengths_px, open_model(station, before_id) if request["keep"] else None, report)

    report("Comparing it with the present model", None)
    refusal = _refusal(station, learnt, present, is_own, lessons, lengths_px)
    provenance = learnt.model.info.provenance | {"teaching": {"survey_id": survey_id, "replaces": before_id}}
    model = described(learnt.model.onnx, replace(learnt.model.info, provenance=provenance), learnt.model.path)
    with tempfile.TemporaryDirectory(dir=station.owner.scratch()) as folder:
        model_id = add_model(station, write_model(model, Path(folder, "taught.onnx")), "taught")
    name = request["name"] or ", ".join(lengths_px)[:200]
    with station.write() as session:
        row, old = fetch(session, Model, model_id), fetch(session, Model, str(survey.model_id))
        if is_own and not refusal and old.name == name and old is not row:
            old.name = unused_model_name(session, f"{name}, earlier")
        row.name = unused_model_name(session, name, row.id)
        add_species(session, survey_id, lengths_px)
    if not refusal:
        use_model(station, survey_id, model_id)
    return model_id, learnt.accuracy, refusal


def _refusal(
    station: Station,
    learnt: Learnt,
    present: ModelFile,
    is_own: bool,
    lessons: Sequence[Lesson],
    lengths_px: Mapping[str, float],
) -> str | None:
    """The new model is judged on held-out marks. So was a present one that has learnt from some of them."""
    new = learnt.accuracy
    if learnt.kept and learnt.is_worse:
        old, new = learnt.kept
        return (
            f"it does worse than the survey's present model: it finds {new.recall:.1%} of the animals with an F1 of "
            f"{new.f1:.3f}, against {old.recall:.1%} and {old.f1:.3f}"
        )
    if is_own:
        old = Accuracy(**present.info.provenance["held_out"])
        old_f1 = old.f1
        if new.f1_high >= old.f1_low or new.f1 >= old.f1 - MAX_FALL_IN_F1:
            return None
    elif learnt.kept or (old_f1 := _f1(station, present, lessons, lengths_px)) <= new.f1:
        return None
    return f"it does worse than the survey's present model: its F1 is {new.f1:.2f}, against {old_f1:.2f}"


def _f1(station: Station, model: ModelFile, lessons: Sequence[Lesson], lengths_px: Mapping[str, float]) -> float:
    """Over the searched ground, for the species that are being taught."""
    info, taught = model.info, set(map(str.casefold, lengths_px))
    thresholds = np.array([kind.threshold if kind.name.casefold() in taught else np.inf for kind in info.species])
    if np.isinf(thresholds).all():
        return 0.0
    found = Detector(model, station.settings.runtime).detect_in_frames(
        [lesson.pixels for lesson in lessons],
        [(0, 0, lesson.pixels.shape[1], lesson.pixels.shape[0]) for lesson in lessons],
        [((info.scale_known and one.cm_per_px) or info.training_cm_per_px) / info.cm_per_px for one in lessons],
        thresholds.min(),
    )
    right = finds = marked = 0
    for lesson, boxes in zip(lessons, found, strict=True):
        [core] = lesson.searched or ()
        points = boxes[boxes.scores >= thresholds[boxes.species]].centres_px
        marks = np.reshape([(mark.x_px, mark.y_px) for mark in lesson.marks], (-1, 2))
        reach_px = MATCH_LENGTHS * max(lengths_px.values()) * (lessons[0].cm_per_px or 1) / (lesson.cm_per_px or 1)
        inside = np.array([holds(core, *point) for point in points], bool)
        right += int((matched_marks(points.astype(float), marks, np.array(reach_px))[inside] >= 0).sum())
        finds, marked = finds + int(inside.sum()), marked + sum(holds(core, *mark) for mark in marks)
    return min(1.0, 2 * right / max(finds + marked, 1))
