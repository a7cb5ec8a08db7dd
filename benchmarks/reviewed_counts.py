"""`colony` and `sparse`, ten seeds each, counted and then reviewed over REST by a scripted operator."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import Figure, flight, scratch, skycount
from benchmarks.scripted_operator import operator_of

SEEDS = 10
PRECISION = 0.05
MOST_REVIEWED = {"colony": 1 / 3, "sparse": 10.0}  # animals, over the true number
# At the default 0.1, one miss on ground that one frame shows stands for ten animals, which alone is ±5% of a colony.
DEFAULT_AUDIT_SHARE = 0.1
AUDIT_SHARE = {"colony": 1.0, "sparse": DEFAULT_AUDIT_SHARE}


@dataclass(frozen=True)
class Outcome:
    true: int
    estimate: dict[str, Any]
    animals_reviewed: int

    @property
    def span(self) -> dict[str, float]:
        return self.estimate["total"]["in_sight"]

    @property
    def precision(self) -> float:
        """An estimate of zero has none."""
        return self.span["precision"] or math.inf

    @property
    def covered(self) -> bool:
        return self.span["low"] <= self.true <= self.span["high"]

    @property
    def reviewed(self) -> float:
        return self.animals_reviewed / self.true

    @property
    def reviewed_or_added(self) -> float:
        return (self.animals_reviewed + self.estimate["reviews"]["animals_added"]) / self.true

    def __str__(self) -> str:
        span, reviews = self.span, self.estimate["reviews"]
        return (
            f"true {self.true}, machine {self.estimate['total']['steps'][0]['total']:.0f}, "
            f"estimate {span['estimate']:.0f} ({span['low']:.0f} to {span['high']:.0f}); "
            f"{self.animals_reviewed} animals reviewed, {reviews['animals_added']} added, "
            f"{reviews['windows_searched']} windows, "
            f"{reviews['ground_audited']:.0%} of the ground"
        )


def measure(seed: int) -> Iterator[Figure]:
    outcomes: dict[str, list[Outcome]] = {"colony": [], "sparse": []}
    for number in range(seed, seed + SEEDS):
        for plan, done in outcomes.items():
            done.append(count_and_review(plan, number, AUDIT_SHARE[plan]))
            yield Figure(f"{plan} {number}: precision", 100 * done[-1].precision, "%", note=str(done[-1]))
    colony = outcomes["colony"]
    covered = sum(outcome.covered for done in outcomes.values() for outcome in done)
    yield Figure("runs with the truth inside the interval", covered, f"of {2 * SEEDS}", at_least=17)
    yield Figure("colony: runs that reach ±5%", sum(one.precision <= PRECISION for one in colony), f"of {SEEDS}")
    yield Figure("colony: widest precision", 100 * max(one.precision for one in colony), "%", at_most=5)
    yield Figure("colony: most animals reviewed", 100 * max(one.reviewed for one in colony), "%", at_most=100 / 3)
    yield Figure("colony: the same, with those added", 100 * max(one.reviewed_or_added for one in colony), "%")
    for plan, done in outcomes.items():
        windows = mean(outcome.estimate["reviews"]["windows_searched"] for outcome in done)
        yield Figure(f"{plan}: mean windows searched", windows)
        audited = mean(outcome.estimate["reviews"]["ground_audited"] for outcome in done)
        note = f"searched by a person, with --audit-share {AUDIT_SHARE[plan]:g}"
        yield Figure(f"{plan}: mean share of the ground audited", 100 * audited, "%", note=note)
    yield from by_default(seed)


def by_default(seed: int) -> Iterator[Figure]:
    """`colony` as `count` audits it unless told otherwise."""
    done = [count_and_review("colony", number, DEFAULT_AUDIT_SHARE) for number in range(seed, seed + SEEDS)]
    precisions = sorted(round(100 * one.precision, 1) for one in done)
    name = f"colony at an audit share of {DEFAULT_AUDIT_SHARE:g}"
    yield Figure(f"{name}: truth inside the interval", sum(one.covered for one in done), f"of {SEEDS}")
    reached = sum(one.precision <= PRECISION for one in done)
    yield Figure(f"{name}: runs that reach ±5%", reached, f"of {SEEDS}", note=f"{precisions} %")


def count_and_review(plan: str, seed: int, audit_share: float) -> Outcome:
    with scratch() as data_dir:
        run = skycount("count", flight(plan, seed), "--data-dir", data_dir, "--audit-share", audit_share, "--json")
        return review(flight(plan, seed), data_dir, run.json()["survey_id"], MOST_REVIEWED[plan])


def review(stills: Path, data_dir: Path, survey_id: str, most_reviewed: float) -> Outcome:
    with operator_of(stills, data_dir, survey_id) as operator:
        true = sum(operator.truth["counts"].values())
        return Outcome(true, operator.review(PRECISION, int(true * most_reviewed)), operator.animals_reviewed)
