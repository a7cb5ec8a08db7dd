"""A simulated shore with pups: 40 animals are given a class, and drawn reviews then bound each class."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, scratch, simulated, skycount
from benchmarks.scripted_operator import operator_of
from skycount.simulator.flight import Plan

PLAN = Plan(lines=3, stills_per_line=6, seals=300, pups=100)
MARKS = 40
PRECISION = 0.1  # of the species
MORE_DRAWN = 50  # animals, for the classes' sake
DRAWS = 20  # a 95% interval is meant to miss now and then, so one draw would show little


def measure(seed: int) -> Iterator[Figure]:
    stills, held = simulated(PLAN, seed), 0
    with scratch() as work:
        count = skycount("count", stills, "--species", "seal", "--data-dir", work / "counted", "--json").json()
        for number in range(DRAWS):
            figure = review(stills, shutil.copytree(work / "counted", work / str(number)), count["survey_id"])
            held += figure.value == 2
            yield figure
    yield Figure("draws whose intervals hold both classes' truths", held, f"of {DRAWS}", at_least=17)


def review(stills: Path, data_dir: Path, survey_id: str) -> Figure:
    with operator_of(stills, data_dir, survey_id) as operator:
        seals, pups = operator.truth["counts"]["seal"], len(operator.truth["pups"])
        operator.give_classes()
        operator.answer_page("counted", MARKS)
        operator.review(PRECISION, seals // 3)
        operator.review_animals(MORE_DRAWN)
        operator.answer_page("unclassed", seals)
        classes = list(zip((seals - pups, pups), operator.figures()["classes"], strict=True))
    note = "; ".join(
        "{name}: true {true}, count {count}, estimate {estimate:.0f} ({low:.0f} to {high:.0f})".format(
            true=true, **one, **one["in_sight"]
        )
        for true, one in classes
    )
    held = sum(one["in_sight"]["low"] <= true <= one["in_sight"]["high"] for true, one in classes)
    return Figure("classes with the truth inside", held, "of 2", note=f"{note}; {operator.animals_reviewed} reviewed")
