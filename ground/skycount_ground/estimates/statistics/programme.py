"""From the counts of a monitoring programme to its table of sites by years, with totals and trends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from skycount_core.errors import SkycountError
from skycount_ground.estimates.statistics import trim
from skycount_ground.estimates.statistics.intervals import Quantity, interval
from skycount_ground.estimates.statistics.seasons import Seasons, Summary, Visits, summarise
from skycount_ground.estimates.statistics.slopes import Slope, method_steps, slope_of_site, slope_of_totals

MAX_CELLS = 2_000_000
MAX_METHODS = 20


@dataclass(frozen=True)
class SiteCount:
    """One visit's. Sites and methods are told apart by these very texts."""

    site: str
    year: int
    count: float
    se: float = 0.0
    method: str = ""
    provisional: bool = False


@dataclass(frozen=True)
class YearTotal:
    year: int
    total: float
    se: float | None
    low: float | None
    high: float | None
    counted: float  # the rest is filled in
    sites: int  # that were counted
    method: str  # by which most of it was counted


@dataclass(frozen=True)
class SiteSeries:
    """Each list has one item for each year. A count with no visits is filled in."""

    site: str
    counts: list[float | None]
    lows: list[float | None]
    highs: list[float | None]
    visits: list[int]
    methods: list[str | None]
    provisional: list[bool]
    slope: Slope | None


@dataclass(frozen=True)
class ProgrammeTrend:
    years: list[int]
    sites: list[SiteSeries]
    totals: list[YearTotal]  # none if the years are not linked
    slope: Slope | None  # of the totals as they were counted
    slope_within_methods: Slope | None  # with a step for each change of method, if there was one
    methods: list[str]  # oldest first
    overdispersion: float | None
    day_cv: float | None
    refusal: str | None  # why there is no slope
    notes: list[str]


def programme_trend(counts: Sequence[SiteCount], summary: Summary = "mean") -> ProgrammeTrend:
    """Sites keep the order in which they first appear."""
    if not counts:
        return ProgrammeTrend([], [], [], None, None, [], None, None, "There are no counts.", [])
    sites = {name: n for n, name in enumerate(dict.fromkeys(one.site for one in counts))}
    methods = list(dict.fromkeys(one.method for one in sorted(counts, key=lambda one: (one.year, one.method))))
    if len(methods) > MAX_METHODS:
        raise SkycountError(f"a programme may have at most {MAX_METHODS} methods, and this has {len(methods):,}")
    rank = {name: n for n, name in enumerate(methods)}
    columns = zip(*((sites[one.site], one.year, one.count, one.se, rank[one.method]) for one in counts), strict=True)
    seasons = summarise(Visits(*map(np.array, columns)), summary)
    years, column = np.unique(seasons.year, return_inverse=True)
    if len(sites) * len(years) > MAX_CELLS:
        raise SkycountError(f"a programme may have at most {MAX_CELLS:,} cells of sites by years")
    cells = seasons.site, column

    def table(values: np.ndarray, missing: float = 0) -> np.ndarray:
        spread = np.full((len(sites), len(years)), missing, values.dtype)
        spread[cells] = values
        return spread

    counted, method = table(seasons.count.astype(float), np.nan), table(seasons.method, -1)
    refusal = _unlinked(years, trim.linked_years(counted))
    fit = None if refusal else trim.fit(counted, lambda fitted: table(seasons.known_variance(fitted[cells])))
    own = table(seasons.count + seasons.known_variance(seasons.count))
    doubted = seasons.of_visit[[one.provisional for one in counts]]
    parts = counted, own, table(seasons.visits), method, table(np.isin(np.arange(len(column)), doubted))
    series = [_series(name, years, methods, fit, n, *(part[n] for part in parts)) for name, n in sites.items()]
    if fit is None:
        return ProgrammeTrend(years.tolist(), series, [], None, None, methods, None, seasons.day_cv, refusal, [])

    by_method = np.stack([(fit.fitted + 1e-9) * (method == n) for n in range(len(methods))], 2)
    steps, shares = method_steps(by_method), by_method.sum(0)
    changed = steps.size > 0
    slope = _slope(years, fit)
    within = _slope(years, fit, steps) if changed else None
    totals = [
        _total(year, fit, at, counted[:, at], methods[shares[at].argmax()]) for at, year in enumerate(years.tolist())
    ]
    notes = _notes(seasons, summary, fit, bool(len(doubted)))
    if any(len(set(row) - {-1}) > 1 for row in method.tolist()):
        notes.insert(0, _method_note(totals, methods, changed))
    refusal = _no_slope(totals) if slope is None else None
    if slope and changed and not within:
        slope, refusal = None, "The method changed between the only years counted, so a change may be the method's."
    return ProgrammeTrend(
        years.tolist(), series, totals, slope, within, methods, fit.overdispersion, seasons.day_cv, refusal, notes
    )


def _slope(years: np.ndarray, fit: trim.Fit, steps: np.ndarray | None = None) -> Slope | None:
    own, wide = (slope_of_totals(years, fit.totals, one.covariance, one.df, steps) for one in (fit.errors, fit.widened))
    return replace(wide, se=own.se) if own and wide else None


def _series(
    name: str,
    years: np.ndarray,
    methods: list[str],
    fit: trim.Fit | None,
    row: int,
    counts: np.ndarray,
    own_variances: np.ndarray,
    visits: np.ndarray,
    method: np.ndarray,
    provisional: np.ndarray,
) -> SiteSeries:
    seen = visits > 0
    spans = [
        interval(Quantity(count, variance or 1.0)) if visited else None
        for count, variance, visited in zip(counts.tolist(), own_variances.tolist(), seen.tolist(), strict=True)
    ]
    filled = fit.fitted[row].tolist() if fit else [None] * len(years)
    variances = fit.variance[row] if fit else own_variances
    return SiteSeries(
        site=name,
        counts=[span.estimate if span else value for span, value in zip(spans, filled, strict=True)],
        lows=[span.low if span else None for span in spans],
        highs=[span.high if span else None for span in spans],
        visits=visits.tolist(),
        methods=[methods[one] if one >= 0 else None for one in method.tolist()],
        provisional=provisional.tolist(),
        slope=slope_of_site(years[seen], counts[seen], variances[seen], method[seen]),
    )


def _total(year: int, fit: trim.Fit, at: int, counts: np.ndarray, method: str) -> YearTotal:
    own, span = (
        interval(Quantity(float(fit.totals[at]), float(one.covariance[at, at]) or None, one.df or np.inf))
        for one in (fit.errors, fit.widened)
    )
    counted, sites = float(np.nansum(counts)), int((counts >= 0).sum())
    return YearTotal(year, span.estimate, own.se, span.low, span.high, counted, sites, method)


def _unlinked(years: np.ndarray, labels: np.ndarray) -> str | None:
    linked = labels[labels >= 0]
    if len(set(linked.tolist())) < 2:
        return None
    first, rest = (", ".join(map(str, years[labels >= 0][part])) for part in (linked == linked[0], linked != linked[0]))
    return (
        f"The counts of {first} share no site with those of {rest} at which animals were counted in both, "
        "so a change between the years cannot be told from a difference between the sites."
    )


def _no_slope(totals: list[YearTotal]) -> str:
    if len(totals) < 2:
        return f"All the counts are of one season, {totals[0].year}, and a trend needs two years."
    empty = ", ".join(str(one.year) for one in totals if not one.total)
    return f"No animal was counted in {empty}, and a total of zero has no logarithm to take a slope of."


def _method_note(totals: list[YearTotal], methods: list[str], in_total: bool) -> str:
    spells = [(method or "not stated", next(own).year) for method, own in groupby(totals, lambda one: one.method)]
    named = [f"{method} from {year}" for method, year in spells]
    listed = ", ".join(named if len(spells) > 1 else [method or "not stated" for method in methods])
    if not in_total:
        return f"The method changed at sites that hold few of the animals ({listed}). Their own trends allow a step."
    return f"The method changed ({listed}). The totals are as counted, and the trends allow a step at each change."


def _notes(seasons: Seasons, summary: Summary, fit: trim.Fit, provisional: bool) -> list[str]:
    aside, uneven = int((seasons.of_visit < 0).sum()), summary == "peak" and np.ptp(seasons.visits) > 0
    notes = {
        "Some counts are provisional, and the error of an unreviewed machine count is not known.": provisional,
        f"A season counted by two methods takes the newer, which sets aside {aside:,} of the counts.": aside,
        "Seasons have unequal numbers of visits, and the peak of more visits tends to be higher.": uneven,
        "No site was visited twice in a season, so day-to-day variation shows only as overdispersion.": (
            seasons.day_cv is None and fit.errors.df
        ),
        "The larger counts scatter more than TRIM's model allows, so the intervals are wider than its standard errors "
        "imply.": fit.widened is not fit.errors,
        "Too few sites were counted in the same years to measure overdispersion, so the totals' errors are the least "
        "that they can be.": not fit.errors.df,
    }
    return [note for note, holds in notes.items() if holds]
