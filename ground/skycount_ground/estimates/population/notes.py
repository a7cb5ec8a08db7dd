"""What an estimate rests on, in words."""

import numpy as np

from skycount_ground.animals.classes.tallies import ClassCount
from skycount_ground.animals.counts.service import UncheckedCount, left_out
from skycount_ground.base.store.tables import Survey, SurveyKind
from skycount_ground.estimates.population.results import ReviewEffort
from skycount_ground.estimates.sampling.review_sample import ReviewSample
from skycount_ground.estimates.statistics.wording import counted, lone_transect_note
from skycount_ground.geometry.effort.summary import EffortSummary
from skycount_ground.review.samples.draws import Kind
from skycount_ground.review.samples.sufficiency import unaudited_flights

WHOLE_COVERAGE = 0.99
KIND_NOUNS = {Kind.ANIMAL: "animal", Kind.CANDIDATE: "candidate window", Kind.AUDIT: "audit window"}


def as_sentences(caveats: list[str]) -> list[str]:
    return [f"{line[:1].upper()}{line[1:]}." for line in caveats]


def doubts(survey: Survey, sample: ReviewSample, effort: EffortSummary, reviews: ReviewEffort) -> list[str]:
    """Reasons to call the estimate provisional."""
    inventory = sample.inventory
    if not inventory.ground.chosen.any():
        return ["No frame has been searched."]
    if not inventory.ground.effort.transects:
        return [f"No {'transect crosses' if effort.sampled else 'frame lies in'} the area."]
    unaudited = unaudited_flights(inventory)
    unplaced = "are left out" if effort.sampled else "are counted, wherever they lie"
    found = _true(
        (
            survey.kind == SurveyKind.SAMPLE and not effort.has_area,
            "This sample has no area, so the figures are for the searched ground alone. Give the survey its area.",
        ),
        (
            unaudited,
            f"{counted(unaudited, 'flight')} sent no audit window, so what the screener missed there is unknown "
            "and is not in the interval.",
        ),
        (
            inventory.windows.audits_missing,
            f"{counted(inventory.windows.audits_missing, 'audit window')} not here yet; the others stand in for them.",
        ),
        (effort.frames_unplaced, f"{counted(effort.frames_unplaced, 'frame')} not placed: their animals {unplaced}."),
    )
    for stratum in effort.strata:
        if stratum.transects == 0:
            found.append(f"The stratum {stratum.name!r} has no transect, so its animals are left out of the total.")
        elif stratum.transects == 1 and stratum.coverage < WHOLE_COVERAGE:
            found.append(lone_transect_note(stratum.name))
    return found + _review_doubts(sample, effort, reviews)


def _review_doubts(sample: ReviewSample, effort: EffortSummary, reviews: ReviewEffort) -> list[str]:
    outcome = "the interval leaves out" if effort.sampled else "there is no interval for"
    if sample.frozen.lapsed:
        return [
            "The verifier or the scale changed after the last draw, so the sample starts afresh. The reviews so far "
            f"count only for themselves, and {outcome} the machine's errors. Draw again."
        ]
    if not reviews.rounds:
        return [f"No reviews have been drawn, so {outcome} the machine's errors."]
    animals, windows = len(sample.unfrozen_animals), len(sample.unfrozen_windows)
    found = _true(
        (
            animals or windows,
            f"{counted(animals, 'animal')} and {counted(windows, 'window')} came after the last draw, and their "
            "errors are not in the interval. Draw again.",
        )
    )
    if not sample.has_interval:
        found.append(f"Too few of the drawn reviews are answered, so {outcome} the machine's errors.")
    if owed := int(np.count_nonzero(sample.owed)):
        found.append(f"The sample lacks {counted(owed, 'answer')}. Draw again, and answer the queue.")
    lacking = [
        f"{counted(needed, KIND_NOUNS[kind])} ({given} so far)" for kind, (needed, given) in sample.too_few().items()
    ]
    if lacking:
        found.append(f"The drawn sample needs answers for at least {', '.join(lacking)}.")
    return found


def remarks(sample: ReviewSample, count: UncheckedCount, effort: EffortSummary, reviews: ReviewEffort) -> list[str]:
    """What a reader should know, even of a final estimate."""
    pool = sample.observations.pool
    waiting = int(np.count_nonzero(pool.answered & ~pool.used))
    return _true(
        (count.gaps, f"{counted(count.gaps, 'frame')} could not be searched."),
        (
            not effort.sampled and effort.has_area and 0 < effort.coverage < WHOLE_COVERAGE,
            f"{1 - effort.coverage:.0%} of the area was not searched. A total count is of the searched ground alone.",
        ),
        (effort.lines_unflown, f"{counted(effort.lines_unflown, 'planned line')} not flown."),
        *((True, f"{line}.") for line in left_out(count)),
        (reviews.unsure, f"{counted(reviews.unsure, 'unsure animal')} taken as half each, which widens the interval."),
        (
            waiting,
            f"{counted(waiting, 'review')} made out of turn: not a random sample, so not used until drawn.",
        ),
        (
            sample.is_census and not effort.sampled,
            "A person has reviewed every animal and searched all the ground, so the count has no random error.",
        ),
    )


def _true(*cases: tuple[object, str]) -> list[str]:
    return [text for holds, text in cases if holds]


def on_classes(by_species: dict[str, ClassCount]) -> list[str]:
    lines = []
    for species, tally in by_species.items():
        if tally.unclassed:
            lines.append(f"Too few animals have been given a class to estimate the classes of {species}.")
        elif tally.waiting:
            lines.append(
                f"A person confirmed {tally.waiting:,} of the {species} count without giving a class, which widens "
                "the classes' intervals. They wait under Review, in No class."
            )
    return lines
