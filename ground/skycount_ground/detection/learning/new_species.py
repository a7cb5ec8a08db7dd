"""The verifier's head for species that it has never seen."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skycount_core.heads import Head
from skycount_ground.detection.learning.accuracy import Accuracy, Finds, counting_heat, measure
from skycount_ground.detection.learning.features import Network
from skycount_ground.detection.learning.fitting import ALL_BUT_OWN_FOLD, NEXT_FOLD_ONLY, averaged
from skycount_ground.detection.learning.heat_maps import HeatLearner
from skycount_ground.detection.learning.practice import view_side_px
from skycount_ground.detection.learning.scenes import FOLDS, Scene, sample


@dataclass(frozen=True)
class Effort:
    """In pixels at the working scale, so that the time taken does not grow with the pictures."""

    first_views_px: float
    searched_for_mistakes_px: float  # none means one round only
    second_views_px: float
    tested_px: float
    steps: int
    hidden: int

    def scaled(self, share: float) -> "Effort":
        *pixels, steps, hidden = astuple(self)
        first, searched, second, tested = (share * count for count in pixels)
        return Effort(first, searched, second, tested, round(steps * share**0.5), hidden)


THRESHOLD = 0.5
SCORE_SLOPE = 5.0  # of the logit against the log heat; logistic regressions on three species gave 4.6 to 6.2
FULL = Effort(3.5e6, 8e6, 7.5e6, 14e6, 500, 48)
QUICK = Effort(2.5e6, 0, 0, 1.5e6, 200, 24)


@dataclass(frozen=True, eq=False)
class SpeciesHead:
    head: Head
    lengths_px: NDArray[np.float64]
    counting_heats: list[float]
    accuracy: Accuracy

    def scores(self, heats: NDArray[np.floating], species: NDArray[np.intp]) -> NDArray[np.float64]:
        """`THRESHOLD` at the counting heat, and roughly the chance that a find is right."""
        return np.asarray(expit(SCORE_SLOPE * np.log(heats / np.take(self.counting_heats, species))))


def learn_species(
    network: Network,
    scenes: Sequence[Scene],
    outputs: NDArray[np.intp],
    lengths_px: NDArray[np.float64],
    marks: int,
    effort: Effort,
    alarms: Sequence[float] | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> SpeciesHead:
    """`alarms` says how much in each scene a screener took for animals, so that such scenes are searched first."""
    rng, view_px = np.random.default_rng(0), view_side_px(lengths_px.max()) ** 2
    learner = HeatLearner(network, scenes, outputs, lengths_px, effort.hidden, rng)
    learner.look(round(effort.first_views_px / view_px))
    if pixels := effort.searched_for_mistakes_px:
        learner.fit(effort.steps // 3)
        report(0.15)
        mistakes = learner.mistakes(sample(scenes, pixels, rng, alarms), 0)
        report(0.3)
        learner.look(round(effort.second_views_px / view_px), mistakes)
        report(0.5)
    learner.fit(effort.steps, np.vstack([ALL_BUT_OWN_FOLD, NEXT_FOLD_ONLY]))
    report(0.7)
    tested = sample(scenes, effort.tested_px, rng, alarms)
    (heats, accuracy), (_, with_a_third) = (
        _held_out(finds, learner.marks_in(tested), marks) for finds in learner.test(tested, effort.tested_px)
    )
    accuracy = replace(accuracy, f1_with_a_third=with_a_third.f1)
    return SpeciesHead(averaged(learner.heads[:FOLDS]), lengths_px, heats, accuracy)


def _held_out(finds: Finds, marks_in: NDArray[np.float64], marks: int) -> tuple[list[float], Accuracy]:
    heats = [counting_heat(finds[finds.species == kind], marked.sum()) for kind, marked in enumerate(marks_in.T)]
    return heats, measure(finds.over(heats), marks_in.sum(1), marks)
