"""A spreadsheet of counts: a row for each visit, or a row for each site with a column for each year."""

import re
from dataclasses import dataclass, replace
from datetime import date

from skycount_core.tables import TOTALS, Table, TableError, column_key, parse_table
from skycount_ground.surveys.sites.names import name_key, tidy_name

MAX_BYTES, MAX_ROWS = 16 << 20, 200_000
FIRST_YEAR, LAST_YEAR = 0, 2200  # years may also be numbered from the first of the study
MAX_COUNT = 1e9
PARTS = "age", "age_class", "sex", "stage", "stratum", "sector", "block", "transect", "subsite", "sub_site"
ALIASES = {
    "site": ("site name", "site id", "colony", "location", "haul out", "haulout"),
    "year": ("season",),
    "count": ("counts", "total", "number", "estimate", "animals"),
    "class": ("class name", "age class", "age", "stage"),
    "se": ("standard error",),
    "lat": ("latitude",),
    "lon": ("longitude", "long", "lng"),
}


@dataclass(frozen=True)
class CountRow:
    """Each name is spelt as the table first spells it. One of `year` and `day` is known."""

    site: str
    year: int | None
    day: date | None
    count: float
    se: float | None
    species: str
    class_name: str  # empty for a count of the whole species
    method: str
    lat: float | None
    lon: float | None


def parse_counts(data: bytes, name: str) -> list[CountRow]:
    """A blank count is a site that was not counted, and gives no row."""
    if len(data) > MAX_BYTES:
        raise TableError(f"{name}: a table of counts may be at most {MAX_BYTES >> 20} MiB")
    table = _long(parse_table(data, name, ["site"], ALIASES))
    if len(table) > MAX_ROWS:
        raise TableError(f"{name}: a table may have at most {MAX_ROWS:,} counts")
    counts = _numbers(table, "count", 0, MAX_COUNT)
    days = table.optional_dates("date") if table.has("date") else [None] * len(table)
    columns = _names(table, "site"), _years(table), days, counts, _numbers(table, "se", 0, MAX_COUNT)
    classes = ["" if column_key(name) in (*TOTALS, "all") else name.lower() for name in _names(table, "class")]
    others = _names(table, "species"), classes, _names(table, "method")
    position = _numbers(table, "lat", -90, 90), _numbers(table, "lon", -180, 180)
    sums = {name for name in set(columns[0]) if column_key(name) in TOTALS}
    parts = {column: _names(table, column) for column in PARTS if table.has(column)}
    rows: list[CountRow] = []
    first_row: dict[tuple, int] = {}
    for row, cells in enumerate(zip(*columns, *others, *position, strict=True)):
        if counts[row] is None or cells[0] in sums:
            continue
        rows.append(one := CountRow(*cells))
        if not one.site:
            raise table.error(row, "the site has no name; repeat it on each of its rows")
        if one.year is None and one.day is None:
            raise table.error(row, "the count has no year or date")
        if (one.lat is None) != (one.lon is None):
            raise table.error(row, "give both lat and lon, or neither")
        first = first_row.setdefault((one.site, one.year, one.day, one.species, one.class_name), row)
        if column := next((column for column, part in parts.items() if part[row] != part[first]), None):
            advice = "add the parts up, or keep one; rows of one site and year are taken as repeat visits"
            raise table.error(row, f"this differs from line {table.lines[first]} by its {column}; {advice}")
    if not rows:
        raise TableError(f"{name}: no row has a count")
    return rows


def _long(table: Table) -> Table:
    """With a row for each count. A column of row totals beside the years is no count."""
    years = [at for at, column in enumerate(table.columns) if re.fullmatch(r"(1[89]|2[01])\d\d(_\d\d(\d\d)?)?", column)]
    dated = table.has("year") or table.has("date")
    if dated and table.has("count"):
        return table
    if dated or not years:
        lacking, has = "count" if dated else "year or date", ", ".join(filter(None, table.columns))[:200]
        raise TableError(f"{table.name}: no column named {lacking}; it has {has}")
    if len(years) * len(table) > 10 * MAX_ROWS:
        raise TableError(f"{table.name}: a table may have at most {MAX_ROWS:,} counts")
    of_rows = "site", "species", "class", "method", "lat", "lon", *PARTS
    kept = [at for at, name in enumerate(table.columns) if name in of_rows]
    padded = [row + [""] * (len(table.columns) - len(row)) for row in table.rows]
    rows = [[*(row[at] for at in kept), table.columns[year][:4], row[year]] for row in padded for year in years]
    columns = [*(table.columns[at] for at in kept), "year", "count"]
    return replace(table, columns=columns, rows=rows, lines=[line for line in table.lines for _ in years])


def _names(table: Table, column: str) -> list[str]:
    cells = table.texts(column) if table.has(column) else [""] * len(table)
    first: dict[str, str] = {}
    spelt = {cell: first.setdefault(name_key(cell), tidy_name(cell)) for cell in dict.fromkeys(cells)}
    return [spelt[cell] for cell in cells]


def _numbers(table: Table, column: str, least: float, most: float) -> list[float | None]:
    if not table.has(column):
        return [None] * len(table)
    numbers = table.optional_numbers(column)
    for row, number in enumerate(numbers):
        if number is not None and not least <= number <= most:
            hint = "; leave a missing count blank" if column == "count" else ""
            raise table.error(row, f"{column} is {number:g}, which is not from {least:,.0f} to {most:,.0f}{hint}")
    return numbers


def _years(table: Table) -> list[int | None]:
    """A season such as 2019/20 goes by the year in which it began."""
    if table.has("year"):
        begun = [[re.sub(r"^(\d{4}) ?[-/\u2013] ?\d\d(\d\d)?$", r"\1", cell)] for cell in table.texts("year")]
        table = replace(table, columns=["year"], rows=begun)
    years = _numbers(table, "year", FIRST_YEAR, LAST_YEAR)
    for row, year in enumerate(years):
        if year is not None and not year.is_integer():
            raise table.error(row, f"year is {year:g}, which is not a whole year")
    known = [year for year in years if year is not None]
    if known and max(known) - min(known) > 300:
        raise table.error(years.index(min(known)), f"year is {min(known):g}; write all years with four digits")
    return [None if year is None else int(year) for year in years]
