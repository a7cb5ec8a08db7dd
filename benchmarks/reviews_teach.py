"""The count on `sparse` and at the new site: with no review, and after three pages of ten verdicts."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, flight, reef_flight, scratch, skycount
from benchmarks.scripted_operator import operator_of
from benchmarks.truth import Match, match

PAGE = 10


def measure(seed: int) -> Iterator[Figure]:
    before, after, stills, totals = count_and_teach(flight("sparse", seed))
    yield Figure("sparse, no review: false animals a still", before.false / stills, at_most=0.6, note=_told(before))
    yield _error("sparse", after, totals)
    before, after, _, totals = count_and_teach(reef_flight(seed))
    found = len(before.found) / before.true
    yield Figure("new site, no review: share of the seals found", found, at_least=60 / 96, note=_told(before))
    yield _error("new site", after, totals)


def count_and_teach(stills: Path) -> tuple[Match, Match, int, list[int]]:
    """A page of Counted, a page of Faint, and another of the queue in which the machine was wrong more often."""
    with scratch() as data_dir:
        count = skycount("count", stills, "--data-dir", data_dir, "--json").json()
        before = match(stills, data_dir, count["survey_id"])
        with operator_of(stills, data_dir, count["survey_id"]) as operator:
            pages = {queue: operator.answer_page(queue, PAGE) for queue in ("counted", "faint")}
            last = operator.answer_page(max(pages, key=lambda queue: pages[queue][0]), PAGE)
        totals = [total for _, total in (*pages.values(), last)]
        return before, match(stills, data_dir, count["survey_id"]), count["frames"], totals


def _error(name: str, after: Match, totals: list[int]) -> Figure:
    note = f"{_told(after)}; page by page {totals}"
    return Figure(f"{name}, 30 reviews: error of the count", 100 * (after.counted / after.true - 1), "%", -15, 15, note)


def _told(found: Match) -> str:
    real = f"{len(found.found)} real ({found.wrong_species} as another species)"
    return f"{found.counted} for {found.true}: {real}, {found.false} false"
