"""From lessons to one model file that serves both tiers."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skycount_core.model_file import (
    ModelFile,
    ModelFileError,
)
from skycount_ground.detection.learning.accuracy import Accuracy
from skycount_ground.detection.learning.assembly import assemble
from skycount_ground.detection.learning.courses import check_course, read_lessons
from skycount_ground.detection.learning.features import base_verifier, kept_verifier
from skycount_ground.detection.learning.known_species import learn_site
from skycount_ground.detection.learning.lessons import (
    LearningError,
    Lengths,
    Lesson,
    length_of,
)
from skycount_ground.detection.learning.new_species import FULL, learn_species
from skycount_ground.detection.learning.packaging import package, screener_for, with_species
from skycount_ground.detection.learning.screening import learn_gate

MIN_MARKS = 10
MIN_EFFORT, MAX_EFFORT = 0.1, 1.0
KEEPING_LENGTHS_PX = (10, 100)  # what a new species may measure at a kept model's scale
MIN_GATE_LENGTH_PX = 6.5
MAX_LOST_SHARE = 0.02
MIN_GAIN_IN_F1 = 0.01  # less is chance

Report = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Learnt:
    model: ModelFile  # in memory only
    marks: dict[str, int]
    rejected: int
    new_species: list[str]
    accuracy: Accuracy  # on the new species; if there are none, on the kept ones
    kept: tuple[Accuracy, Accuracy] | None  # on the kept species, before and after, if their scores were corrected
    screening: tuple[float, float] | None  # the learnt gate's recall, and the share of empty ground that it sends

    @property
    def is_worse(self) -> bool:
        """Than the kept model, on held-out marks: it makes more mistakes, or loses animals."""
        if self.kept is None:
            return False
        before, after = self.kept
        return after.f1 < before.f1 or after.recall < (1 - MAX_LOST_SHARE) * before.recall

    @property
    def is_better(self) -> bool:
        gains = self.kept is None or self.kept[1].f1 >= self.kept[0].f1 + MIN_GAIN_IN_F1
        return not self.is_worse and (gains or bool(self.new_species))


def unreported(stage: str, share: float | None) -> None:
    pass


def learn(
    lessons: Iterable[Lesson],
    length_px: Lengths | None,
    keep: ModelFile | None = None,
    report: Report = unreported,
    effort: float = 1.0,
) -> Learnt:
    """`length_px` is in the first lesson's pixels. Only species that `keep` does not know need one.

    The model that is kept goes on finding its species, at its own scale. Marks of those correct its scores.
    An `effort` under 1 learns more roughly, in about that share of the time.
    """
    effort = min(max(effort, MIN_EFFORT), MAX_EFFORT)
    if keep and keep.info.kind != "detector":
        raise ModelFileError(f"{keep.path}: a gate only screens; name a verifier whose species to keep")
    report("Reading the pictures", None)
    course, base, zoom = read_lessons(lessons, length_px, keep.info if keep else None)
    kept_names = {kind.name.casefold() for kind in base.species}
    known = np.array([name.casefold() in kept_names for name in course.species], bool)
    names = [name for name, is_known in zip(course.species, known, strict=True) if not is_known]
    check_course(course, names, MIN_MARKS)
    new_marks = sum(course.marks[name] for name in names)
    lengths_px = _working_lengths_px(names, length_px, zoom, keeps=keep is not None)
    network = kept_verifier(keep) if keep else base_verifier()
    gate = new = site = None
    if names:
        report("Teaching the screener", 0.05)
        factors = (
            [base.cm_per_px / screener_for(keep)[1].info.cm_per_px] if keep else _gate_factors(lengths_px.min(), zoom)
        )
        gate = learn_gate(course.scenes, ~known, lengths_px.max(), factors, effort)
        new = learn_species(
            network,
            course.scenes,
            np.where(known, -1, np.cumsum(~known) - 1),
            lengths_px,
            new_marks,
            FULL.scaled(effort),
            gate.alarms,
            lambda share: report("Teaching the verifier", 0.2 + 0.8 * share),
        )
    if (known_marks := course.marks.total() - new_marks) >= MIN_MARKS:
        report("Learning this site", None)
        usual_px = 100 * max(kind.length_m for kind in base.species) / base.cm_per_px
        site = learn_site(network, course.scenes, known, usual_px, known_marks, effort)
    [accuracy, *_] = (head.accuracy for head in (new, site) if head)
    provenance = {
        "learnt_on": network.model.info.architecture,
        "pictures": len(course.sources),
        "marks": dict(course.marks),
        "rejected": course.rejected,
        "held_out": asdict(accuracy),
        "counting_heat": dict(zip(names, new.counting_heats if new else (), strict=True)),
    }
    onnx = assemble(network, len(base.species), site.head if site else None, new)
    info = with_species(base, names, lengths_px) if names or keep is None else keep.info
    model = package(onnx, replace(info, provenance=provenance), keep, gate)
    kept = (site.before, site.accuracy) if site else None
    screening = (gate.recall, gate.empty_share) if gate else None
    return Learnt(model, dict(course.marks), course.rejected, names, accuracy, kept, screening)


def _working_lengths_px(
    names: Sequence[str], length_px: Lengths | None, zoom: float, keeps: bool
) -> NDArray[np.float64]:
    if names and length_px is None:
        raise LearningError(f"the model does not know {names[0]!r}, so it needs that animal's length in pixels")
    lengths_px = np.array([zoom * length_of(length_px or 0, name) for name in names])
    shortest, longest = KEEPING_LENGTHS_PX
    if keeps and not all(shortest <= length <= longest for length in lengths_px):
        raise LearningError(
            f"at the kept model's scale an animal must be {shortest} to {longest} px long, and "
            f"these are {', '.join(f'{length:.0f}' for length in lengths_px)} px; teach them a model of their own"
        )
    return lengths_px


def _gate_factors(length_px: float, zoom: float) -> list[float]:
    """From the verifier's scale. They halve the taught pictures' sides, which a JPEG decodes to at little cost."""
    coarse = 2.0 ** -math.floor(math.log2(length_px / zoom / MIN_GATE_LENGTH_PX)) / zoom
    return [coarse, min(2 * coarse, 1.0)]
