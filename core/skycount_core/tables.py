"""CSV files as people and spreadsheets save them. What is ambiguous is refused, with its line and its value."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

from skycount_core.errors import SkycountError
from skycount_core.text import decode_text

MAX_TABLE_BYTES = 100 << 20
MAX_TITLE_ROWS = 50
SEPARATORS = (",", ";", "\t", "|")
MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "-", "#n/a"})
TOTALS = frozenset({"total", "totals", "grand_total", "sum"})
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:\{mark}\d*)?|\{mark}\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_UNGROUPED = {mark: str.maketrans(mark, ".", f"{group} '") for mark, group in (".,", ",.")}
_TIME = re.compile(
    r"(?P<date>\w{1,9}[-/.: ]\w{1,9}[-/.:, ]{1,2}\d{1,4})[T ,]{1,3}"
    r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[AP]M)? ?(?:(?P<utc>Z|UTC|GMT)|(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?",
    re.IGNORECASE,
)

Aliases = Mapping[str, Sequence[str]]
_Header = tuple[str, int, list[str], list[str]]  # the separator, the header's line, its columns and their titles


class TableError(SkycountError):
    pass


def column_key(name: str) -> str:
    """`Total area`, `total_area` and `Total-Area ` are one name."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]  # each as `column_key` gives it
    rows: list[list[str]]
    lines: list[int]  # each row's line in the file
    separator: str
    titles: Sequence[str] = ()  # the columns' keys before any alias was applied; none without a header

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, column: str) -> bool:
        return column_key(column) in self.columns

    def error(self, row: int, problem: str) -> TableError:
        return TableError(f"{self.name}, line {self.lines[row]}: {problem}")

    def texts(self, column: str) -> list[str]:
        if (found := self.columns.count(column_key(column))) != 1:
            raise TableError(f"{self.name}: {'more than one' if found else 'no'} column is named {column!r}")
        index = self.columns.index(column_key(column))
        return [unicodedata.normalize("NFC", row[index]) if index < len(row) else "" for row in self.rows]

    def numbers(self, column: str) -> list[float]:
        """Every row must have one."""
        numbers = self.optional_numbers(column)
        if None in numbers:
            raise self.error(numbers.index(None), f"{column} has no number")
        return [number for number in numbers if number is not None]

    def optional_numbers(self, column: str) -> list[float | None]:
        """None for a blank or `NA`."""
        cells = [_plain(cell) for cell in self.texts(column)]
        mark = _decimal_mark(cells) or self._mark_elsewhere(column, cells)
        numbers = {cell: _number(cell, mark) for cell in dict.fromkeys(cells)}
        for cell, number in numbers.items():
            if number is None and cell.lower() not in MISSING:
                problem = f"{column} is {cell[:40]!r}, which is not a number like 1234{mark}5"
                raise self.error(cells.index(cell), problem)
        return [numbers[cell] for cell in cells]

    def _mark_elsewhere(self, column: str, cells: list[str]) -> str:
        """For a column whose cells, like 1,234, do not show whether the comma or the point is the decimal mark."""
        doubtful = [cell for cell in filter(_has_mark, cells) if _number(cell, ".") != _number(cell, ",")]
        if not doubtful:
            return "."
        if mark := _decimal_mark([_plain(cell) for row in self.rows for cell in row]):
            return mark
        if self.separator != ";" and not any("," in cell for cell in doubtful):
            return "."
        raise self.error(
            cells.index(doubtful[0]),
            f"{column} is {doubtful[0]!r}, where the mark may be for decimals or for thousands; "
            "remove thousands marks, or show another decimal place",
        )

    def times(self, column: str, date_column: str | None = None) -> list[datetime]:
        """Dates with a time of day, with a zone only where one is written. The date may have a column of its own."""
        cells = self.texts(column)
        if date_column:
            dates = (re.sub(r"[T ]0?0:00(:00)?$", "", day) for day in self.texts(date_column))
            cells = [f"{day} {time}" for day, time in zip(dates, cells, strict=True)]
        return self._times(column, cells, "time like 2026-04-12 09:30:00")

    def optional_dates(self, column: str) -> list[date | None]:
        """None for a blank or `NA`. A time of day is dropped."""
        cells = self.texts(column)
        rows = [row for row, cell in enumerate(cells) if cell.lower() not in MISSING]
        dated = replace(self, lines=[self.lines[row] for row in rows])
        times = dated._times(column, [cells[row] for row in rows], "date like 2026-04-12", " 00:00")
        dates = {row: time.date() for row, time in zip(rows, times, strict=True)}
        return [dates.get(row) for row in range(len(cells))]

    def _times(self, column: str, cells: list[str], example: str, midnight: str = "") -> list[datetime]:
        whole = [_plain(cell) + ("" if re.search(r"[T ]\d\d?:\d\d", cell) else midnight) for cell in cells]
        day_first, month_first = ([_time(cell, first) for cell in whole] for first in (True, False))
        times = min(day_first, month_first, key=lambda times: times.count(None))
        if None in times:
            row = times.index(None)
            raise self.error(row, f"{column} is {cells[row][:40]!r}, which is not a {example}")
        if None not in day_first + month_first and day_first != month_first:
            row = next(row for row in range(len(cells)) if day_first[row] != month_first[row])
            raise self.error(row, f"{column} is {cells[row]!r}, day or month first; write it like 2026-04-12")
        return [time for time in times if time]


def read_table(
    path: Path, required: Sequence[str], aliases: Aliases | None = None, unnamed: Sequence[str] = ()
) -> Table:
    with Path(path).open("rb") as file:
        return parse_table(file.read(MAX_TABLE_BYTES + 1), str(path), required, aliases, unnamed)


def parse_table(
    data: bytes, name: str, required: Sequence[str], aliases: Aliases | None = None, unnamed: Sequence[str] = ()
) -> Table:
    """The header is the first row that names every `required` column. `aliases` lists a column's other names.

    With `unnamed`, a file whose first row is a name and then only numbers has no header, and starts with those columns.
    """
    if len(data) > MAX_TABLE_BYTES:
        raise TableError(f"{name}: a table may be at most {MAX_TABLE_BYTES >> 20} MiB")
    text = decode_text(data, name, TableError)
    header = _no_header(text, unnamed) or _find_header(text, name, list(map(column_key, required)), aliases or {})
    separator, header_line, columns, titles = header
    lines = itertools.islice(io.StringIO(text, newline=None), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    table = Table(name, columns, [], [], separator, titles)
    line = header_line + 1
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if any(row) and not row[0].startswith("```"):
                table.rows.append(row)
                table.lines.append(line)
                if any(row[len(columns) :]):
                    raise table.error(-1, f"more values than columns; is there a {separator!r} inside one?")
                if any("\n" in cell and cell.count(separator) >= max(1, len(columns) - 1) for cell in row):
                    raise table.error(-1, "a quotation mark is not closed")
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"{name}, line {line}: {error}") from None
    if table.rows and column_key(next(cell for cell in table.rows[-1] if cell)) in TOTALS:
        del table.rows[-1], table.lines[-1]
    if not table.rows:
        raise TableError(f"{name}: no rows below the column names")
    return table


def _no_header(text: str, unnamed: Sequence[str]) -> _Header | None:
    """By the first row that has enough cells; shorter ones above it are titles."""
    for line, content in enumerate(itertools.islice(io.StringIO(text[:100_000], newline=None), MAX_TITLE_ROWS)):
        rows = {one: next(csv.reader([content], delimiter=one, skipinitialspace=True), []) for one in SEPARATORS}
        filled = {one: [_plain(cell.strip()) for cell in cells if cell.strip()] for one, cells in rows.items()}
        wide = [one for one, cells in filled.items() if len(cells) >= len(unnamed)]
        for separator in wide if unnamed else ():
            numeric = [any(_number(cell, mark) is not None for mark in ".,") for cell in filled[separator]]
            if not numeric[0] and all(numeric[1:]):
                return separator, line, [*unnamed, *[""] * (len(rows[separator]) - len(unnamed))], []
        if wide:
            break
    return None


def _find_header(text: str, name: str, required: list[str], aliases: Aliases) -> _Header:
    keys = {column_key(wanted): list(map(column_key, (wanted, *others))) for wanted, others in aliases.items()}
    headers = []
    for line, content in enumerate(itertools.islice(io.StringIO(text, newline=None), MAX_TITLE_ROWS + 1), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([content[:100_000]], delimiter=separator, skipinitialspace=True), [])
            columns = titles = [column_key(cell) for cell in cells]
            for wanted, others in keys.items():
                found = next((key for key in others if key in columns), None)
                columns = [wanted if key == found else key for key in columns]
            rank = sum(key in columns for key in required), len(columns) > 1, -line, len(columns)
            headers.append((rank, (separator, line, columns, titles)))
    if not text.strip():
        raise TableError(f"{name}: the file is empty")
    separator, line, columns, titles = max(headers, key=lambda found: found[0])[1]
    if missing := [key for key in required if key not in columns]:
        has = ", ".join(filter(None, columns))[:200]
        raise TableError(f"{name}: no column named {' or '.join(missing)}; it has {has}")
    return separator, line, columns, titles


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


def _number(cell: str, mark: str) -> float | None:
    if len(cell) > 64 or not _NUMBER[mark].fullmatch(cell):
        return None
    number = float(cell.translate(_UNGROUPED[mark]))
    return number if math.isfinite(number) else None


def _has_mark(cell: str) -> bool:
    return "." in cell or "," in cell


def _decimal_mark(cells: list[str]) -> str | None:
    """By the first cell that is a number under one mark only."""
    for cell in filter(_has_mark, cells):
        marks = [mark for mark in ".," if _number(cell, mark) is not None]
        if len(marks) == 1:
            return marks[0]
    return None


def _time(cell: str, day_first: bool) -> datetime | None:
    if not (match := _TIME.fullmatch(cell)):
        return None
    a, b, c = re.split(r"[-/.:, ]+", match["date"].lower())
    if a.isdigit() and len(a) == 4:
        year, month, day = a, b, c
    elif b.isalpha() or (a.isdigit() and (day_first or "." in match["date"])):
        day, month, year = a, b, c
    else:
        month, day, year = a, b, c
    hour = int(match["h"]) % 12 + 12 * (match["half"].upper() == "PM") if match["half"] else int(match["h"])
    try:
        zone = timezone.utc if match["utc"] else None
        if sign := match["sign"]:
            zone = timezone(timedelta(hours=int(sign + match["zh"]), minutes=int(sign + (match["zm"] or "0"))))
        month_number = MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        time = datetime(int(year), month_number, int(day), hour, int(match["m"]), tzinfo=zone)
    except ValueError:
        return None
    return time + timedelta(seconds=float((match["s"] or "0").replace(",", "."))) if 1900 < time.year < 2200 else None
