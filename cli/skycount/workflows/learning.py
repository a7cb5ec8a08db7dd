"""From a survey's reviews to a better verifier, and a count made with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from skycount_core.detector import Detector
from skycount_core.errors import SkycountError
from skycount_core.model_file import ModelFile
from skycount_core.reviewed import ReviewedWindow
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.station import Station
from skycount_ground.detection.verification.models import add_model, open_model, verify_with
from skycount_ground.operations.serving import counting
from skycount_ground.review.verdicts.windows import reviewed_windows
from skycount_ground.surveys.service import find_survey, require_open
from skycount_training.learn.compare import Standing, standing
from skycount_training.learn.lessons import gather_lessons
from skycount_training.learn.successor import successor
from skycount_training.train.process_group import join_process_group


@dataclass(frozen=True)
class Learnt:
    survey_id: str
    model: Path
    model_id: str
    trained_on: dict[str, int]  # animals, by verdict
    look_alikes: int  # the views of rejected things that it remembers
    tuned: bool  # whether it has new weights too
    old: Standing
    new: Standing
    applied: bool
    counts_before: dict[str, int]
    counts: dict[str, int]


def learn(
    station: Station,
    survey_name: str,
    out: Path,
    minutes: float,
    apply: bool | None = None,
    report: Callable[[str, float | None], None] = lambda stage, share: None,
) -> Learnt:
    """Unless `apply` says otherwise, the survey is verified again only if the new model does better."""
    if out.suffix.lower() != ".onnx" or out.exists():
        raise SkycountError(f"{out}: {'already exists; ' * out.exists()}--out must name a new .onnx file")
    with station.read() as session:
        survey = find_survey(session, survey_name)
        if survey is None:
            raise SkycountError(f"no survey has the name or id {survey_name!r}")
        if survey.model_id is None:
            raise SkycountError(f"the survey {survey.name!r} has no flight yet")
        if apply is not False:
            require_open(survey)
        before = count_survey(session, survey.id).counts
    old = open_model(station, survey.model_id)

    def windows() -> Iterator[ReviewedWindow]:
        return reviewed_windows(station, survey.id, old.info)

    def judge(model: ModelFile) -> Standing:
        report("Comparing on held-back reviews", None)
        return standing(Detector(model, station.settings.runtime), windows())

    report("Reading the reviews", None)
    lessons = gather_lessons(windows(), [kind.name for kind in old.info.species], survey.name)
    report("Remembering what was rejected", None)
    with join_process_group() as process_group:
        new, now = successor(
            old, lessons, out, judge, minutes, process_group, lambda state: report("Training", state.progress)
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(new.onnx.SerializeToString())
    was = judge(old)
    model_id = add_model(station, new)
    apply = now.improves_on(was) if apply is None else apply
    if apply:
        report("Verifying the survey again", None)
        verify_with(station, survey.id, model_id)
        with counting(station) as ground:
            ground.finish(survey.id)
    with station.read() as session:
        after = count_survey(session, survey.id).counts
    trained_on = {verdict: len(animals) for verdict, animals in lessons.animals.items()}
    look_alikes, tuned = new.info.provenance["look_alikes"], new.info.provenance["recipe"] is not None
    return Learnt(survey.id, out, model_id, trained_on, look_alikes, tuned, was, now, apply, before, after)
