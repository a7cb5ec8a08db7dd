"""From marked pictures, or from a survey's reviews, to a model file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skycount.workflows.marked_pictures import marked_lessons
from skycount_core.errors import SkycountError
from skycount_core.model_file import read_model, write_model
from skycount_ground.detection.learning import Accuracy, Learnt, learn
from skycount_ground.detection.learning.learner import Report, unreported

if TYPE_CHECKING:
    from skycount_ground.base.station import Station

USUAL_MINUTES = 1.0


@dataclass(frozen=True)
class LearnResult:
    model: Path
    species: list[str]  # all that the model finds
    marks: dict[str, int]  # that it learnt from, by species; from a survey, each view of a confirmed animal is one
    rejected: int
    accuracy: Accuracy  # on held-out marks
    kept_before: Accuracy | None  # on those of the kept species, if their scores were corrected
    kept_after: Accuracy | None
    screener_recall: float | None
    screener_empty_share: float | None
    cm_per_px: float | None  # of the taught pictures, if it is known
    is_worse: bool  # than the kept model
    survey_id: str | None = None
    model_id: str | None = None
    applied: bool = False
    counts_before: dict[str, int] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"more_marks_help": self.accuracy.more_marks_help, "advice": self.accuracy.advice}


def learn_pictures(
    pictures: Path,
    points: Path,
    length_px: float | Mapping[str, float] | None,
    out: Path,
    keep: str | Path | None = None,
    cm_per_px: float | None = None,
    minutes: float = USUAL_MINUTES,
    report: Report = unreported,
) -> LearnResult:
    _check_out(out)
    kept = read_model(keep) if keep else None
    if length_px is None and kept is None:
        raise SkycountError("--points needs --length-px: how long one animal is in these pictures, in pixels")
    lessons = marked_lessons(pictures, points, cm_per_px, kept.info if kept else None)
    return _written(learn(lessons, length_px, kept, report, _effort(minutes)), out)


def learn_survey(
    station: "Station",
    survey_name: str,
    out: Path,
    minutes: float = USUAL_MINUTES,
    apply: bool | None = None,
    report: Report = unreported,
) -> LearnResult:
    """Unless `apply` says otherwise, the survey is counted again only if the new model does better."""
    from skycount.workflows.uploads import count_again
    from skycount_ground.animals.counts.service import count_survey
    from skycount_ground.detection.teaching.lessons import stored_lessons
    from skycount_ground.detection.verification.models import add_model, open_model
    from skycount_ground.operations.serving import counting
    from skycount_ground.review.verdicts.lessons import review_lessons
    from skycount_ground.surveys.service import add_species, find_survey, require_open

    _check_out(out)
    with station.read() as session:
        survey = find_survey(session, survey_name)
        if survey is None:
            raise SkycountError(f"no survey has the name or id {survey_name!r}; to learn from pictures, add --points")
        if survey.model_id is None:
            raise SkycountError(f"the survey {survey.name!r} has no flight yet")
        if apply is not False:
            require_open(survey)
        before = count_survey(session, survey.id).counts
    old = open_model(station, survey.model_id)
    marked, lengths_px = stored_lessons(station, survey.id)
    reviewed = review_lessons(station, survey.id, old.info)
    if set(map(str.casefold, lengths_px)) <= {kind.name.casefold() for kind in old.info.species}:
        learnt = learn(chain(reviewed, marked), None, old, report, _effort(minutes))
    else:  # reviewers were not looking for the new species, so the ground that they searched says nothing of it
        keep = old if any(lesson.marks for lesson in reviewed) else None
        learnt = learn(marked, lengths_px, keep, report, _effort(minutes))
    result = _written(learnt, out)
    model_id, apply = add_model(station, out), learnt.is_better if apply is None else apply
    if apply:
        report("Counting the survey again", None)
        with station.write() as session:
            add_species(session, survey.id, learnt.new_species)
        count_again(station, survey.id, model_id)
        with counting(station) as ground:
            ground.finish(survey.id)
    with station.read() as session:
        after = count_survey(session, survey.id).counts
    return replace(result, survey_id=survey.id, model_id=model_id, applied=apply, counts_before=before, counts=after)


def _effort(minutes: float) -> float:
    if not minutes > 0:
        raise SkycountError(f"--minutes must be above 0, not {minutes:g}")
    return minutes / USUAL_MINUTES


def _check_out(out: Path) -> None:
    """Before the work, so that none is wasted."""
    if out.is_dir() or any(parent.is_file() for parent in out.parents):
        raise SkycountError(f"{out}: --out must name a file, in a folder")
    if out.exists() and out.stat().st_size:
        raise SkycountError(f"{out}: already exists; --out must name a new file")


def _written(learnt: Learnt, out: Path) -> LearnResult:
    info = write_model(learnt.model, out).info
    before, after = learnt.kept or (None, None)
    recall, empty_share = learnt.screening or (None, None)
    return LearnResult(
        out,
        [kind.name for kind in info.species],
        learnt.marks,
        learnt.rejected,
        learnt.accuracy,
        before,
        after,
        recall,
        empty_share,
        info.training_cm_per_px if info.scale_known else None,
        learnt.is_worse,
    )
