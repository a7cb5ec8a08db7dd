"""The trend in a plain table of counts."""

from pathlib import Path

from skycount_core.tables import TableError
from skycount_ground.estimates.statistics import seasons
from skycount_ground.estimates.statistics.programme import ProgrammeTrend, SiteCount, programme_trend
from skycount_ground.estimates.statistics.slopes import Slope
from skycount_ground.intake.imports.count_table import MAX_BYTES, parse_counts
from skycount_ground.surveys.sites.names import name_key, series_name


def table_trend(
    path: Path, species: str | None, summary: seasons.Summary, first_month: int | None
) -> tuple[ProgrammeTrend, Slope]:
    """A table that gives no slope is refused, with the reason."""
    with path.open("rb") as file:
        rows = parse_counts(file.read(MAX_BYTES + 1), str(path))
    has_classes = any(row.class_name for row in rows)
    names = [series_name(row.species, row.class_name) or "all" * has_classes for row in rows]
    held = list(dict.fromkeys(names))
    is_only = len(held) == 1 and name_key(rows[0].species) in ("", name_key(species or ""))
    wanted = [one for one in held if species is None or is_only or name_key(one) == name_key(species)]
    if len(wanted) != 1:
        raise TableError(f"{path}: choose one of its species with --species: {', '.join(map(repr, held))[:200]}")
    rows = [row for row, name in zip(rows, names, strict=True) if name == wanted[0]]
    first = first_month or seasons.first_month([row.day for row in rows if row.day])
    result = programme_trend(
        [
            SiteCount(row.site, seasons.season_year(row.year, row.day, first), row.count, row.se or 0.0, row.method)
            for row in rows
        ],
        summary,
    )
    if result.slope is None:
        raise TableError(f"{path}: {result.refusal}")
    return result, result.slope
