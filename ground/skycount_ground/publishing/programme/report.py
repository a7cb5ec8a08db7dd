"""A programme's report: one page with its table, map and trends."""

import math
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import numpy as np

from skycount_ground.estimates.programme.service import Programme
from skycount_ground.estimates.statistics.slopes import Slope
from skycount_ground.estimates.statistics.wording import slope_text, trend_text
from skycount_ground.publishing.report.page import TEMPLATES
from skycount_ground.surveys.areas.shapes import unwrapped
from skycount_ground.surveys.sites.cells import BLUR_DEG
from skycount_ground.surveys.sites.finding import KM_PER_DEGREE

WIDTH, CHART_HEIGHT, MAP_HEIGHT, MARGIN = 780, 260, 340, 50
YEARS_ACROSS = 10
MOST_TICKS = 10
FILLS = {"Increase": "#0b50e0", "Decline": "#f0352b", "No clear trend": "#ffffff"}


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    radius: float
    fill: str
    label: str


def write_programme_report(programme: Programme, path: Path) -> None:
    trend, names = programme.trend, {site.id: site.name for site in programme.sites}
    across_new_year = programme.first_month + programme.months > 13
    page = TEMPLATES.get_template("programme.html").render(
        programme=programme,
        trend=trend,
        names=names,
        season=lambda year: f"{year}/{(year + 1) % 100:02}" if across_new_year else year,
        blocks=np.array_split(np.arange(len(trend.years)), math.ceil(len(trend.years) / YEARS_ACROSS) or 1),
        chart=_chart(programme),
        map=_map(programme),
        fills=FILLS,
        provisional=any(any(site.provisional) for site in trend.sites),
        blur_deg=BLUR_DEG,
        slope_text=slope_text,
        trend_text=trend_text,
        version=version("skycount"),
    )
    path.write_text(page, encoding="utf-8")


def _chart(programme: Programme) -> dict | None:
    """Pixels of each total and its interval, of the axes' marks, and of each change of method."""
    if len(totals := programme.trend.totals) < 2:
        return None
    most = max(2.0, min(3 * max(one.total for one in totals), max(one.high or one.total for one in totals)))
    step = 10 ** math.floor(math.log10(most / 2))
    top, first, last = 2 * step * math.ceil(most / 2 / step), totals[0].year, totals[-1].year

    def x(year: float) -> float:
        return round(90 + (WIDTH - 130) * (year - first) / (last - first), 1)

    def y(value: float) -> float:
        return round(CHART_HEIGHT - 30 - (CHART_HEIGHT - 60) * min(value / top, 1.08), 1)

    changes = [(a.year + b.year, b.method) for a, b in pairwise(totals) if a.method != b.method]
    return {
        "points": [(x(one.year), y(one.total), y(one.low or one.total), y(one.high or one.total)) for one in totals],
        "levels": [(y(value), value) for value in (0, top / 2, top)],
        "years": [(x(year), year) for year in range(last, first - 1, -math.ceil((last - first + 1) / MOST_TICKS))],
        "changes": [(x(years / 2), method if len(changes) < 4 else "") for years, method in changes],
    }


def _map(programme: Programme) -> dict | None:
    """Each site is numbered as in the table of trends. Sites in one blurred cell share a label."""
    where = {site.id: (site.lon, site.lat) for site in programme.sites if site.lat is not None}
    placed = [(number, one) for number, one in enumerate(programme.trend.sites, 1) if one.site in where]
    if not placed:
        return None
    lon_lat = np.array([where[one.site] for _, one in placed], float)
    lon_lat = unwrapped(lon_lat, lon_lat[0, 0])
    km = lon_lat * KM_PER_DEGREE * (math.cos(math.radians(lon_lat[:, 1].mean())), -1)
    km -= (km.min(0) + km.max(0)) / 2
    px_per_km = min(np.array([WIDTH - 2 * MARGIN, MAP_HEIGHT - 2 * MARGIN]) / np.maximum(np.ptp(km, axis=0), 2.0))
    sizes = np.array([one.counts[-1] or 0.0 for _, one in placed])
    radii = 4 + (8 if len(placed) > 50 else 14) * np.sqrt(sizes / max(sizes.max(), 1))
    spots = [tuple(spot) for spot in (km * px_per_km + (WIDTH / 2, MAP_HEIGHT / 2)).round(1).tolist()]
    labels: dict[tuple, list[str]] = {}
    for spot, (number, _) in zip(spots, placed, strict=True):
        labels.setdefault(spot, []).append(str(number))
    dots = [
        Dot(
            spots[n][0], spots[n][1], round(radii[n], 1), _fill(placed[n][1].slope), ", ".join(labels.pop(spots[n], []))
        )
        for n in np.argsort(-sizes, kind="stable").tolist()
    ]
    bar_km = 10 ** math.floor(math.log10(200 / px_per_km))
    return {"dots": dots, "bar_km": bar_km, "bar_px": round(bar_km * px_per_km, 1)}


def _fill(slope: Slope | None) -> str:
    return FILLS["No clear trend" if not (slope and slope.detected) else "Increase" if slope.rate > 0 else "Decline"]
