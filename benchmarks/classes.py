"""A simulated shore with pups: 40 animals are given a class, and drawn reviews then bound each class."""

from collections.abc import Iterator

from benchmarks.harness import Figure, scratch, simulated, skycount
from benchmarks.scripted_operator import operator_of
from skycount.simulator.flight import Plan

PLAN = Plan(lines=3, stills_per_line=6, seals=300, pups=100)
MARKS = 40
PRECISION = 0.1  # of the species
MORE_DRAWN = 50  # animals, for the classes' sake


def measure(seed: int) -> Iterator[Figure]:
    stills = simulated(PLAN, seed)
    with scratch() as data_dir:
        survey_id = skycount("count", stills, "--species", "seal", "--data-dir", data_dir, "--json").json()["survey_id"]
        with operator_of(stills, data_dir, survey_id) as operator:
            seals, pups = operator.truth["counts"]["seal"], len(operator.truth["pups"])
            operator.give_classes()
            operator.answer_page("counted", MARKS)
            proposed = operator.figures()["classes"]
            operator.review(PRECISION, seals // 3)
            operator.review_animals(MORE_DRAWN)
            reviewed = operator.animals_reviewed
            operator.answer_page("unclassed", seals)
            figures = operator.figures()["classes"]
    yield Figure("animals reviewed, the marks included", reviewed, f"of {seals}")
    yield Figure("missed animals that were added and then given a class", operator.animals_reviewed - reviewed)
    for true, before, after in zip((seals - pups, pups), proposed, figures, strict=True):
        span = after["in_sight"]
        note = (
            f"true {true}, {before['count']} after the marks, "
            f"estimate {span['estimate']:.0f} ({span['low']:.0f} to {span['high']:.0f})"
        )
        held = span["low"] <= true <= span["high"]
        yield Figure(f"{after['name']}: truth inside the interval", held, at_least=1, note=note)
