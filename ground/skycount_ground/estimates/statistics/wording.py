"""Figures as the terminal and the report write them."""

from skycount_ground.estimates.statistics.intervals import Interval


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
