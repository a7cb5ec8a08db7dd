"""Totals and trends at the terminal."""

from typing import TYPE_CHECKING

from skycount.display import terminal
from skycount_ground.estimates.statistics.programme import ProgrammeTrend
from skycount_ground.estimates.statistics.wording import number_text, slope_text, trend_text

if TYPE_CHECKING:
    from skycount_ground.estimates.programme.service import Programme


def show_totals(trend: ProgrammeTrend) -> None:
    rows = [
        (str(one.year), one.sites, *map(number_text, (one.counted, filled, one.total, one.se)))
        for one in trend.totals
        for filled in [round(one.total - one.counted, 1) + 0.0]
    ]
    if rows:
        terminal.print_table(["Year", "Sites counted", "Counted", "Filled in", "Total", "SE"], rows)
    headline = trend.slope_within_methods or trend.slope
    terminal.say(trend_text(headline) if headline else trend.refusal, "bold")
    if trend.slope_within_methods:
        terminal.say(f"With no allowance for the change of method it would be {slope_text(trend.slope)}.")


def show_programme(programme: "Programme") -> None:
    names = {site.id: site.name for site in programme.sites}
    rows = [
        (names[one.site], sum(map(bool, one.visits)), sum(one.visits), slope_text(one.slope))
        for one in programme.trend.sites
    ]
    if rows:
        terminal.print_table(["Site", "Seasons", "Visits", "Trend"], rows, title=programme.species)
        terminal.say()
    show_totals(programme.trend)
