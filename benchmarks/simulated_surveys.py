"""The bias, coverage and width of the interval over 1,000 simulated surveys in each of several settings."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.harness import Figure
from tests.simulated_survey import MOSTLY_FALSE, SETTINGS, summarise

RUNS = 1000


def measure(seed: int) -> Iterator[Figure]:
    for name, setting in SETTINGS.items():
        found = summarise(setting, RUNS, seed * RUNS)
        note = f"uncorrected: {found['uncorrected_bias']:+.1%}"
        yield Figure(f"{name}: bias", 100 * found["bias"], "%", -2, 2, note)
        note = f"uncorrected: {found['uncorrected_coverage']:.0%}"
        yield Figure(f"{name}: coverage", 100 * found["coverage"], "%", at_least=93, note=note)
        note = f"{found['width']:.1%} of the truth; {found['reviews']:.0f} reviews"
        yield Figure(f"{name}: width over spread", found["width_over_spread"], "times", at_most=1.3, note=note)
    # These are so wide that 1,000 runs fix their bias only to within 2 to 4%. They show how the estimator degrades.
    for reviews in (100, 40):
        found = summarise(replace(MOSTLY_FALSE, reviews=reviews), RUNS, seed * RUNS)
        note = f"coverage {found['coverage']:.1%}; {found['width']:.0%} of the truth wide"
        yield Figure(f"three false to one real, {reviews} reviews: bias", 100 * found["bias"], "%", note=note)
