"""Figures as the terminal and the report write them."""

import math

from skycount_ground.estimates.statistics.intervals import MAX_LOG_SPREAD, Interval
from skycount_ground.estimates.statistics.slopes import Slope


def number_text(value: float | None) -> str:
    """Whole animals, but one decimal below ten, where rounding would hide most of an error."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 9.95 or value == round(value) else f"{value:.1f}"


def interval_text(span: Interval, symmetric: bool = False) -> str:
    low, high = (span.symmetric_low, span.symmetric_high) if symmetric else (span.low, span.high)
    if low is None or high is None:
        return "none"
    return f"{low:,.1f} to {high:,.1f}" if high - low < 3 else f"{low:,.0f} to {high:,.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def lone_transect_note(stratum: str, noun: str = "transect") -> str:
    return (
        f"The stratum {stratum!r} has one {noun}, which gives no variance and so no interval. "
        "Search another, or join the stratum to a similar one."
    )


def area_text(km2: float) -> str:
    return f"{km2:,.2f} km²" if km2 >= 1 else f"{100 * km2:.2f} ha"


def slope_text(slope: Slope | None) -> str:
    """As a percentage a year, with its 95% interval."""

    def percent(rate: float) -> str:
        return f"{math.expm1(min(rate, MAX_LOG_SPREAD)):+,.1%}".replace("-", "\N{MINUS SIGN}")

    if slope is None:
        return "-"
    span = (
        "no interval" if slope.low is None or slope.high is None else f"{percent(slope.low)} to {percent(slope.high)}"
    )
    return f"{percent(slope.rate)} a year ({span})"


def trend_text(slope: Slope) -> str:
    verdict = ("An increase" if slope.rate > 0 else "A decline") if slope.detected else "No clear trend"
    return f"{verdict}: {slope_text(slope)}."
